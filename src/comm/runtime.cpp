#include "comm/runtime.hpp"

#include <mutex>

#include "coll/sequence/registry.hpp"
#include "comm/connected_processes.hpp"
#include "diagnosis/watchdog.hpp"
#include "gpu/drivers.hpp"
#include "job/crash.hpp"
#include "progress/engine.hpp"
#include "progress/progress_thread.hpp"
#include "pt2pt/drain.hpp"
#include "pt2pt/engine.hpp"
#include "recovery/service.hpp"

namespace starling::comm {
namespace {

class Runtime {
 public:
  explicit Runtime(const job::Job& job) : progress_(job), messages_(progress_, job), recovery_(messages_) {
    progress_.attach(watchdog_);
  }

  void start() {
    recovery_.set_spreading(true);
    progress_thread_.start();
  }

  void stop(job::Model model) {
    while (progress_.advance(progress::Effort::before_sleep)) {
    }
    recovery_.set_spreading(false);
    coll::check_for_mismatches();
    messages_.send_buffer().detach();
    pt2pt::finish_cancellations();
    // After the world model's barrier, no rank of the job is going to post another receive.
    pt2pt::finish_sends(model == job::Model::world ? pt2pt::Recipients::connected_processes : pt2pt::Recipients::all);
    pt2pt::finish_matched_receives();
    progress_thread_.stop();
    progress_.quiesce();
    disconnect_unused_processes();
    gpu::drop_caches();
    diagnosis::Watchdog::report_finished();
    job::report_finalized();
  }

 private:
  progress::ProgressEngine progress_;
  pt2pt::MessageEngine messages_;
  recovery::Service recovery_;
  diagnosis::Watchdog watchdog_;
  progress::ProgressThread progress_thread_;
};

/// The last user waits for other processes with this held, which can hold up only a thread that has yet to begin.
constinit std::mutex runtime_mutex;
constinit Runtime* runtime = nullptr;

}  // namespace

void acquire_runtime(job::Model model) {
  const std::lock_guard lock(runtime_mutex);
  const gpu::LoadWatch load_watch;
  const job::Job& job = job::current();
  if (runtime_users == 0 || model == job::Model::world) job::report_initialized(model);
  if (!runtime) {
    runtime = new Runtime(job);
    gpu::watch_for_drivers(load_watch);
    job::report_crashes();
  }
  if (runtime_users == 0) runtime->start();
  ++runtime_users;
}

void release_runtime(job::Model model) {
  const std::lock_guard lock(runtime_mutex);
  if (runtime_users == 1) runtime->stop(model);
  --runtime_users;
}

}  // namespace starling::comm
