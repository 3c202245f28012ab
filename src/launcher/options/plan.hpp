// What the user asked mpiexec for, as plain data.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "job/command_settings.hpp"
#include "job/starter.hpp"
#include "launcher/options/host_list.hpp"

namespace starling::launcher {

/// A level of a host's hardware hierarchy. An object at such a level is a "part" in mpiexec's help. Binding to the
/// whole `machine` means no binding.
enum class HardwareLevel { hwthread, core, l1cache, l2cache, l3cache, numa, package, machine };

/// The values of --map-by and --bind-to. launcher/placement/cpu_binding.hpp says how they are applied.
struct PlacementPolicy {
  std::optional<HardwareLevel> map_by;
  std::optional<int> ranks_in_a_row;  ///< How many ranks each part takes at its turn, if not one.
  std::optional<int> cores_per_rank;  ///< If this is set, each rank gets so many cores instead of an even share.
  std::optional<HardwareLevel> bind_to;

  bool operator==(const PlacementPolicy&) const = default;
};

/// A rank's position among all the ranks of its machine, which decides its CPUs.
struct MachineSlot {
  int index = 0;
  int machine_ranks = 0;  ///< It is zero for a rank that has no slot, and so is not bound.
};

/// One part of `a : b`. Ranks are numbered through the applications in order.
struct Application {
  int ranks = 1;
  bool counted = false;  ///< Whether the user gave the number of ranks.
  job::Program program;
  std::optional<int> number{};  ///< MPI_APPNUM. The default is the application's position on the command line.

  // At most one of these two is set. With neither, the application shares the hosts of the one before it.
  HostList hosts;
  std::string hostfile;
};

struct Plan {
  static constexpr int max_ranks = 1'000'000;

  std::vector<Application> applications;
  PlacementPolicy policy;
  /// The slot that each rank takes over, if the first mpiexec of a family has spawned the job. Otherwise it is empty.
  std::vector<MachineSlot> slots;
  std::optional<int> ranks_per_host;
  std::vector<std::string> remote_shell;  ///< The command to use in place of ssh.
  int fan_out = 32;  ///< How many daemons one host starts. With 32, two levels of logins reach 1,056 hosts.
  bool tag_output = false;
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
