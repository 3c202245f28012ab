#include "io/worker.hpp"

#include <pthread.h>

#include <deque>
#include <optional>

#include "base/blocked_signals.hpp"
#include "base/singleton.hpp"
#include "diagnosis/watchdog.hpp"
#include "progress/wait_reasons.hpp"

namespace starling::io {
namespace {

/// A process that has never had a job does not make the worker.
constinit std::atomic<std::uint64_t> last_job_of_process = 0;

class Worker final : private progress::ProgressHook {
 public:
  static Worker& instance() { return base::singleton<Worker>(); }

  Worker() {
    const int error = ::pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                                       [] { instance().after_fork_in_child(); });
    if (error != 0) base::fail_system("register a fork handler", error);
  }

  /// Sets `number` to the job's number, and returns true, unless no thread can be started.
  bool submit(BackgroundRequest& request, std::atomic<std::uint64_t>& number) {
    std::unique_lock lock(mutex_);
    if (!running_ && !start_thread()) return false;
    running_ = true;
    jobs_.emplace_back(request);
    number = last_job_of_process = completed_ + jobs_.size();
    if (waker_) return true;
    waker_.emplace();
    lock.unlock();
    schedule_when_ready();
    return true;
  }

  [[nodiscard]] bool has_completed(std::uint64_t number) const { return completed_ >= number; }

 private:
  bool start_thread() {
    const base::BlockedSignals for_the_thread;
    pthread_t thread{};
    if (::pthread_create(&thread, nullptr, run, this) != 0) return false;
    ::pthread_detach(thread);
    return true;
  }

  static void* run(void* self) try {
    ::pthread_setname_np(::pthread_self(), "starling-io");
    Worker& worker = *static_cast<Worker*>(self);
    while (BackgroundRequest* job = worker.next_job_or_stop()) {
      job->perform();
      ++worker.performed_;
      // progress::notify would do nothing in a process whose locks are off.
      progress::engine().transports().shared_memory().notify_self();
    }
    return nullptr;
  } catch (const std::exception&) {
    progress::abort_on_exception();
  }

  BackgroundRequest* next_job_or_stop() {
    const std::lock_guard lock(mutex_);
    const std::size_t index = performed_ - completed_;
    running_ = index < jobs_.size();
    return running_ ? jobs_[index].get() : nullptr;
  }

  [[nodiscard]] bool ready(bool /*about_to_sleep*/) override { return performed_ > completed_; }

  void resume() override {
    while (performed_ > completed_) complete_oldest_job();
    progress::notify();
    std::unique_lock lock(mutex_);
    if (jobs_.empty()) return waker_.reset();
    lock.unlock();
    schedule_when_ready();
  }

  /// Completing or releasing a request may call a user's function, so neither is done under the lock.
  void complete_oldest_job() {
    std::unique_lock lock(mutex_);
    const Ref<BackgroundRequest> job = jobs_.front();
    lock.unlock();
    job->complete();
    lock.lock();
    jobs_.pop_front();
    ++completed_;
    lock.unlock();
  }

  /// The child has no such thread, and must not repeat its parent's writes.
  void after_fork_in_child() {
    running_ = false;
    performed_ = completed_ + jobs_.size();
    mutex_.unlock();
  }

  // These count all the jobs that the process has had.
  std::atomic<std::uint64_t> performed_ = 0;
  std::atomic<std::uint64_t> completed_ = 0;  ///< It changes only under the lock.

  std::mutex mutex_;                         ///< Guards what follows.
  std::deque<Ref<BackgroundRequest>> jobs_;  ///< These are not complete yet.
  bool running_ = false;
  /// This keeps the deadlock detector from ending a job that waits for the disk. It is present exactly while the hook
  /// is scheduled or running.
  std::optional<diagnosis::ExternalWaker> waker_;
};

void wait_for_job(std::uint64_t number) {
  if (number == 0) return;
  progress::wait_until([number] { return Worker::instance().has_completed(number); },
                       [](progress::WaitReasons& reasons) { reasons.add("earlier nonblocking accesses to the file"); });
}

}  // namespace

[[gnu::hot]] void finish_background_jobs() { wait_for_job(last_job_of_process); }

bool BackgroundJobs::start(BackgroundRequest& request) { return Worker::instance().submit(request, last_job_); }

bool BackgroundJobs::any() const {
  const std::uint64_t last = last_job_;
  return last != 0 && !Worker::instance().has_completed(last);
}

void BackgroundJobs::wait() const { wait_for_job(last_job_); }

void BackgroundJobs::note_failed_write(const base::Error& error) {
  const base::Lock lock(mutex_);
  if (failed_write_) return;
  failed_write_ = std::make_unique<base::Error>(error.error_class(),
                                                base::format("a nonblocking write has failed: {}", error.what()));
}

void BackgroundJobs::throw_failed_write() {
  const base::Lock lock(mutex_);
  if (const std::unique_ptr<base::Error> error = std::move(failed_write_)) throw base::Error(*error);
}

}  // namespace starling::io
