// The I/O thread, which makes the system calls of nonblocking independent accesses while the program computes. A
// process has at most one. It takes its jobs in order, and exists only while it has some, since the deadlock detector
// can prove nothing about a rank that has a thread outside MPI.
//
// The thread does not turn the library's locks on. So a job is in two parts: `perform` runs on the thread and touches
// nothing shared, and `complete` runs later from the progress loop.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "request/request.hpp"

namespace starling::io {

class BackgroundRequest : public request::Request {
 public:
  /// This must not use base::Lock, base::Pool, a reference count, a GPU or a user's function.
  virtual void perform() noexcept = 0;
  virtual void complete() = 0;

 protected:
  using Request::Request;
};

/// One file's jobs. It costs a load until the first is started. Any thread may call any method.
class BackgroundJobs {
 public:
  /// Returns false, and leaves the request alone, if the system refuses a thread.
  [[nodiscard]] bool start(BackgroundRequest& request);

  [[nodiscard]] bool any() const;

  /// Makes progress until the jobs that have been started so far are complete.
  void wait() const;

  void note_failed_write(const base::Error& error);
  /// Throws the first error that has been noted since the last call, if there is one.
  void throw_failed_write();

 private:
  /// The process's jobs are numbered from 1.
  std::atomic<std::uint64_t> last_job_ = 0;
  std::mutex mutex_;  ///< Guards what follows.
  std::unique_ptr<base::Error> failed_write_;
};

/// Waits for the jobs of all files, so that finalisation loses no write to a file that was left open.
void finish_background_jobs();

}  // namespace starling::io
