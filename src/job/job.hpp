// This process's rank and job, as learnt from the launcher. A process that no launcher started is a job of one rank.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "job/connected_processes.hpp"
#include "job/host_map.hpp"

namespace starling::job {

struct Job {
  std::uint64_t id = 0;  ///< The id is random, the same on every rank, and not a secret.
  int rank = 0;
  int size = 1;
  int application = 0;  ///< Which part of `a : b` this rank runs.
  HostMap hosts{};

  /// Whether this machine has more ranks than CPUs for them, so that a rank that spins delays another.
  /// STARLING_OVERSUBSCRIBED overrides it. The ranks of a host have the same value, or else MPI_Init fails.
  bool oversubscribed = false;

  base::Descriptor memory;  ///< An anonymous file that every rank on this host holds. It starts empty.

  bool spawned = false;  ///< Whether MPI_Comm_spawn started the job.
  /// A job that tolerates failures shares this, and its notices, with the jobs that it spawns. Otherwise it is zero.
  std::uint64_t family = 0;
  pid_t launcher = 0;  ///< Starling's mpiexec or daemon on this host, if there is one.
};

/// Joins the job on the first call, which waits for the other ranks only under a launcher that is not Starling's.
/// Membership lasts as long as the process.
const Job& current();

ProcessName name_of(Process process);

/// Returns nothing unless the name is that of a rank of this job or of a connected process.
std::optional<Process> find_process(ProcessName name);

/// Whether the process belongs to another job, and one that is outside this job's family.
bool is_unrelated(Process process);

/// Publishes the card that tells the job, and nobody else, how to reach this rank. Either every rank calls it once or
/// none does. It may wait for the other ranks.
void publish(std::span<const std::byte> card);

/// Waits until the rank has published its card, and returns the card. That rank need make no MPI call after it has
/// published. For a connected process, this returns the card in its address.
std::vector<std::byte> look_up(Process process);

/// The world model needs every rank of the job, and a session does not.
enum class Model : bool { world, session };

/// These two tell the launcher when MPI is in use. The launcher treats an exit between them as a failure.
void report_initialized(Model model = Model::world);
void report_finalized();

/// Ends every rank, with this exit code for the job. Of all the ranks' reasons only the first is printed, as
/// "starling: rank R: REASON". It flushes stdio and Fortran's units, and works before current() has been called or if
/// that failed.
[[noreturn]] void abort(int exit_code, std::string_view reason);

/// The same, for a failure that the program's current MPI call is to blame for. The reason is followed by the stack.
[[noreturn]] void abort_with_stack(int exit_code, std::string_view reason);

}  // namespace starling::job
