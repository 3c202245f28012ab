// The thread in which a rank runs a HostSupervisor. It sleeps in poll, and takes none of the program's signals.
//
// The thread goes on after MPI_Finalize, since other ranks may have sessions, and ends as the process exits. If it
// meets an error, or the program has closed its descriptors, the job runs on without it.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "job/supervision/host_supervisor.hpp"

namespace starling::job {

/// A process has at most one, which is never destroyed.
class SupervisorThread {
 public:
  /// Asks the launcher to end the job, after the reason has been printed. It does not return.
  using EndJob = std::function<void()>;

  /// Of the launchers, only srun would let the other ranks wait for a dead one for ever, as it does without -K. So only
  /// there does this thread end the job when a rank dies.
  SupervisorThread(const Job& job, HostSupervisor::Connections connections, bool under_srun, EndJob end_job);

  void report(bool using_mpi);

  /// For the process's exit, after it has closed its own connection to the supervisor. This waits until the ranks of
  /// its subtree have left MPI, and then ends the thread.
  void finish();

 private:
  void signal_exit() const;
  void supervise(HostSupervisor& supervisor, std::unique_lock<std::mutex>& lock);
  void serve(HostSupervisor& supervisor, std::unique_lock<std::mutex>& lock, OptionalDeadline deadline);
  void await_recordings(HostSupervisor& supervisor, std::unique_lock<std::mutex>& lock);
  [[nodiscard]] bool may_stop(HostSupervisor& supervisor);
  void end_job_after_death(int rank);

  bool under_srun_;
  EndJob end_job_;
  std::mutex mutex_;  ///< Guards the supervisor. The thread releases it only to sleep.
  std::optional<HostSupervisor> supervisor_;
  /// The first end is shut down to tell the thread that the process is exiting.
  std::pair<base::Channel, base::Channel> exit_signal_ = base::Channel::make_pair();
  bool exiting_ = false;
  /// Whether the signal has come because the thread that joined the job has ended, and the process has not.
  std::atomic<bool> outlives_creator_ = false;
  OptionalDeadline stops_waiting_for_exits_;
  std::thread thread_;
};

}  // namespace starling::job
