#include "job/supervision/supervisor_thread.hpp"

#include <pthread.h>

#include <cstdio>

#include "base/blocked_signals.hpp"
#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "job/environment.hpp"
#include "job/launcher.hpp"
#include "job/membership.hpp"
#include "job/output.hpp"
#include "job/recordings.hpp"

namespace starling::job {
namespace {

/// If the launcher is ending the job anyway, this process is gone within this time of a death, and reports nothing.
constexpr std::chrono::seconds report_delay{1};

/// How long an exiting process waits for the exits of ranks that have left MPI. A rank that still has a session may be
/// waiting for one of them, and only its exit proves that a deadlock.
constexpr std::chrono::seconds time_for_exits{1};

SupervisorThread* started_thread = nullptr;

/// STARLING_CHECK reports leaks at exit, so every rank's exit is then waited for.
bool job_is_checked() { return !text_in(check_variable).empty() && text_in(check_variable) != "0"; }

/// The rank's own connection stands for all the descriptors here.
bool descriptors_are_intact() { return membership().supervisor.intact(); }

struct DescriptorsLost {};

/// Exit would flush the streams only after the wait for other ranks, in which the job may be killed. Another thread may
/// be reading standard input, and would then keep that locked for ever.
void flush_before_waiting() {
  flush_output();
  if (::ftrylockfile(stdin) != 0) return;
  std::fflush(nullptr);
  ::funlockfile(stdin);
}

}  // namespace

SupervisorThread::SupervisorThread(const Job& job, HostSupervisor::Connections connections, bool under_srun,
                                   EndJob end_job)
    : under_srun_(under_srun), end_job_(std::move(end_job)), supervisor_(std::in_place, job, std::move(connections)) {
  // A child must not hide the rank's death by keeping its connections open.
  started_thread = this;
  static bool closes_in_child = false;
  const auto before_fork = [] {
    started_thread->mutex_.lock();
    closes_in_child = descriptors_are_intact();
  };
  const auto in_child = [] {
    if (closes_in_child) started_thread->supervisor_.reset();
    started_thread->mutex_.unlock();
  };
  int error = ::pthread_atfork(before_fork, [] { started_thread->mutex_.unlock(); }, in_child);
  if (error != 0) base::fail_system("register a fork handler", error);

  // A program that ends with pthread_exit does not exit until this thread has ended too.
  pthread_key_t key{};
  error = ::pthread_key_create(&key, [](void* self) {
    static_cast<SupervisorThread*>(self)->outlives_creator_ = true;
    static_cast<SupervisorThread*>(self)->signal_exit();
  });
  if (error == 0) error = ::pthread_setspecific(key, this);
  if (error != 0) base::fail_system("watch for the end of a thread", error);

  const base::BlockedSignals for_the_thread;
  thread_ = std::thread([this, &supervisor = *supervisor_] {
    const base::HelperThread helper;
    std::unique_lock lock(mutex_);
    try {
      supervise(supervisor, lock);
    } catch (const DescriptorsLost&) {
      return;  // The supervisor is kept, so that nothing closes what is now the program's.
    } catch (const std::exception& failure) {
      print_reason(base::format("warning: deadlocks and deaths may go unnoticed from now on: {}", failure.what()));
    }
    if (!lock) lock.lock();
    supervisor.links().report(false);  // The neighbours are not to take this rank for dead.
    supervisor_.reset();
  });
}

void SupervisorThread::report(bool using_mpi) {
  const std::lock_guard lock(mutex_);
  if (supervisor_ && descriptors_are_intact()) supervisor_->links().report(using_mpi);
}

void SupervisorThread::signal_exit() const {
  if (descriptors_are_intact()) exit_signal_.first.stop_sending();
}

/// If this thread was the last of the process, it is the one that runs the exit handlers.
void SupervisorThread::finish() {
  if (!descriptors_are_intact() || thread_.get_id() == std::this_thread::get_id()) return;
  flush_before_waiting();
  signal_exit();
  thread_.join();
}

void SupervisorThread::supervise(HostSupervisor& supervisor, std::unique_lock<std::mutex>& lock) {
  while (!may_stop(supervisor)) {
    serve(supervisor, lock, stops_waiting_for_exits_);
    if (const std::optional<int> rank = supervisor.dead_rank()) {
      if (!under_srun_) return;
      await_recordings(supervisor, lock);
      return end_job_after_death(*rank);
    }
    if (const std::optional<std::string>& report = supervisor.deadlock()) {
      print_message(*report);
      supervisor.print_findings_summary(true);
      await_recordings(supervisor, lock);
      return end_job_();
    }
  }
  supervisor.print_findings_summary(false);
  supervisor.write_recordings();
}

void SupervisorThread::serve(HostSupervisor& supervisor, std::unique_lock<std::mutex>& lock,
                             OptionalDeadline deadline) {
  PollSet poll_set;
  supervisor.watch(poll_set);
  if (!exiting_) poll_set.for_input(exit_signal_.second.descriptor());
  poll_set.until(deadline);
  lock.unlock();
  poll_set.sleep();
  lock.lock();
  if (!descriptors_are_intact()) throw DescriptorsLost{};
  exiting_ |= poll_set.ready(exit_signal_.second.descriptor());
  supervisor.serve(poll_set);
}

void SupervisorThread::await_recordings(HostSupervisor& supervisor, std::unique_lock<std::mutex>& lock) {
  const OptionalDeadline deadline = base::Clock::now() + time_for_recordings;
  while (supervisor.has_recordings() && !supervisor.ask_for_recordings() && !due(deadline)) {
    serve(supervisor, lock, deadline);
  }
}

bool SupervisorThread::may_stop(HostSupervisor& supervisor) {
  TreeLinks& links = supervisor.links();
  const bool watches_parent = under_srun_ && links.parent_is_using_mpi();
  if (!exiting_ || watches_parent || supervisor.any_using_mpi()) {
    stops_waiting_for_exits_.reset();
    return false;
  }
  if (supervisor.finished()) {
    if (!links.has_parent()) return true;
    links.take_leave();
  }
  const bool needs_every_exit = !outlives_creator_ && (job_is_checked() || supervisor.has_unwritten_recording());
  if (!stops_waiting_for_exits_ && !needs_every_exit) stops_waiting_for_exits_ = base::Clock::now() + time_for_exits;
  return due(stops_waiting_for_exits_);
}

/// If the launcher does not end the job, this rank's own watchers notice its exit and try in their turn.
void SupervisorThread::end_job_after_death(int rank) {
  std::this_thread::sleep_for(report_delay);
  print_reason(base::format("rank {} has died without calling MPI_Finalize, so the job is ended", rank));
  end_job_();
}

}  // namespace starling::job
