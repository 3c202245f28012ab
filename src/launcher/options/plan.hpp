// What the user asked mpiexec for, as plain data.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "job/command_settings.hpp"
#include "job/starter.hpp"
#include "launcher/options/host_list.hpp"
#include "launcher/options/placement_policy.hpp"

namespace starling::launcher {

/// A rank's position among all the ranks of its machine, which decides its CPUs.
struct MachineSlot {
  int index = 0;
  int machine_ranks = 0;  ///< It is zero for a rank that has no slot, and so is not bound.
};

/// How many parts of a level the placement of the ranks takes every host to have.
struct PartCount {
  HardwareLevel level = HardwareLevel::machine;
  int count = 1;
};

/// Which of mpiexec's variables a program inherits. A name that ends with "*" stands for all that begin so.
struct Inheritance {
  std::optional<std::vector<std::string>> only{};
  std::vector<std::string> except{};
};

/// How other hosts are reached without a scheduler.
struct RemoteShell {
  std::vector<std::string> command{};    ///< If it is empty, ssh is used.
  std::vector<std::string> arguments{};  ///< These follow the command.
  bool replaces_scheduler = false;
};

/// The patterns are those of stdio/output_pattern.hpp.
struct OutputOptions {
  std::string prefix;  ///< The pattern for the start of each line.
  bool time_stamps = false;
  bool merges_errors = false;
  std::array<std::string, 2> files;  ///< The patterns for the files of standard output and standard error, if any.
  bool copies_files = false;         ///< Whether what goes to a file goes to mpiexec's own stream too.

  [[nodiscard]] bool has_files() const { return !files[0].empty() || !files[1].empty(); }
};

/// What mpiexec is asked to print about the job.
struct Displays {
  bool map = false;
  bool bindings = false;
  bool exit_codes = false;
};

/// One part of `a : b`. Ranks are numbered through the applications in order.
struct Application {
  int ranks = 1;
  bool counted = false;  ///< Whether the user gave the number of ranks.
  job::Program program;
  Inheritance inheritance{};
  std::optional<int> number{};  ///< MPI_APPNUM. The default is the application's position on the command line.

  // At most one of these two is set. With neither, the application shares the hosts of the one before it.
  HostList hosts;
  std::string hostfile;
};

struct Plan {
  static constexpr int max_ranks = 1'000'000;

  std::vector<Application> applications;
  std::string default_hostfile;   ///< It serves if there is neither a list of hosts nor an allocation.
  std::string hostfile_variable;  ///< The variable that has named that file, if any.
  int default_slots = 1;          ///< The slots of a host that the user has listed without a count.
  std::string rankfile;
  std::optional<int> ranks_per_host;
  PlacementPolicy policy;
  /// The variable that the policy's lists of CPUs come from, if any. A host that lacks those CPUs then only warns.
  std::string cpus_variable;
  /// The CPUs that the rankfile gives each rank, if there is one. A rank with an empty list is not bound.
  std::vector<CpuList> rank_cpus;
  std::vector<PartCount> assumed_parts;
  /// The slot that each rank takes over, if the first mpiexec of a family has spawned the job. Otherwise it is empty.
  std::vector<MachineSlot> slots;

  RemoteShell remote_shell;
  int fan_out = 32;        ///< How many daemons one host starts. With 32, two levels of logins reach 1,056 hosts.
  std::string interfaces;  ///< STARLING_INTERFACE, for the connections between daemons.

  std::optional<int> input_rank = 0;
  OutputOptions output;
  Displays displays;

  bool spawned = false;       ///< Whether MPI_Comm_spawn started this mpiexec.
  pid_t affinity_source = 0;  ///< A process whose CPUs are to be used in place of those that mpiexec has inherited.
  std::optional<std::chrono::milliseconds> timeout;
  std::chrono::milliseconds kill_after{1000};  ///< The time from asking the ranks to end until they are killed.
  job::FaultTolerance fault_tolerance = job::FaultTolerance::no;
  int host_timeout_seconds = 4;  ///< STARLING_HOST_TIMEOUT.

  [[nodiscard]] bool tolerates_failures() const { return fault_tolerance != job::FaultTolerance::no; }
  [[nodiscard]] std::chrono::milliseconds host_timeout() const { return std::chrono::seconds(host_timeout_seconds); }

  [[nodiscard]] int size() const {
    int ranks = 0;
    for (const Application& application : applications) ranks += application.ranks;
    return ranks;
  }

  /// How many ranks the machine of these ranks had in the job whose slots they take over.
  [[nodiscard]] int former_machine_ranks(const std::vector<int>& ranks) const {
    int most = 0;
    for (const int rank : ranks) most = std::max(most, slots.empty() ? 0 : slots[rank].machine_ranks);
    return most;
  }

  [[nodiscard]] int application_of(int rank) const {
    int index = 0;
    while ((rank -= applications[index].ranks) >= 0) ++index;
    return index;
  }
};

}  // namespace starling::launcher
