// The jobs that are spawned where failures are tolerated. Unlike those of children.hpp, they are started by the first
// mpiexec (job/spawn_request.hpp), and owe nothing to this process once they run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace starling::spawn {

class RelativeLauncher {
 public:
  /// Asks for a job with this id. `arguments` are mpiexec's.
  RelativeLauncher(std::uint64_t job, std::vector<std::string> arguments, std::vector<std::string> environment);

  /// Throws an Error of class spawn if a rank of the job has ended.
  void require_running();

 private:
  std::uint64_t job_;
  std::uint32_t next_notice_;
};

/// Whether a dead rank's slot, and so a new rank, may be on another host than this process's.
bool family_may_span_hosts();

/// For a spawned rank that could not meet its parents. It waits for its job to be ended, since an error from MPI_Init
/// would abort the whole family.
[[noreturn]] void abandon_own_job(const base::Error& cause);

}  // namespace starling::spawn
