// The mpiexec of a spawned job, as its parent, the first mpiexec, sees it. first_mpiexec.hpp is the other end.
#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>
#include <string>

#include "launcher/daemons/daemon_link.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/stdio/output_collector.hpp"

namespace starling::launcher {

class SpawnedJob {
 public:
  /// Starts mpiexec. `number` counts the family's spawned jobs from one, and the collectors get the job's output as if
  /// from rank `source`.
  SpawnedJob(const JobDescription& description, int number, const job::InheritedState& inherited_state,
             std::deque<OutputCollector>& collectors, int source);
  SpawnedJob(const SpawnedJob&) = delete;
  SpawnedJob& operator=(const SpawnedJob&) = delete;
  /// Kills the job's mpiexec if it still runs, and reaps it.
  ~SpawnedJob();

  /// The link is closed once the job's mpiexec and its subreaper have both gone. Silence on it means nothing.
  [[nodiscard]] DaemonLink& link() { return link_; }
  [[nodiscard]] const DaemonLink& link() const { return link_; }

  void send_signal(int signal) const;

  [[nodiscard]] const std::string& host_of(int rank) const;

 private:
  SpawnedJob(const JobDescription& description, std::pair<base::Descriptor, base::Descriptor> sockets);

  RankMap rank_map_;
  DaemonLink link_;
  base::Descriptor other_end_;  ///< It is closed once the child has it.
  pid_t process_ = 0;
};

}  // namespace starling::launcher
