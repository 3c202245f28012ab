#include "message/background.hpp"

#include <pthread.h>

#include <atomic>
#include <optional>

#include "base/blocked_signals.hpp"
#include "base/error.hpp"
#include "base/setting.hpp"
#include "message/observation.hpp"
#include "message/waiting.hpp"

namespace starling::message {
namespace {

const base::Setting<bool, 2> progress_thread_setting{
    "STARLING_PROGRESS_THREAD",
    {"0", "1"},
    "Whether a thread of the library's moves operations along while the program is outside MPI."};

constinit std::optional<pthread_t> progress_thread;
constinit std::atomic<bool> dismissed = false;

void* make_progress(void* /*nothing*/) {
  on_library_thread = true;
  wait_until([] { return dismissed.load(); });
  return nullptr;
}

}  // namespace

void start_background_progress() {
  if (!progress_thread_setting.read()) return;
  base::allow_threads();
  dismissed = false;

  const base::BlockedSignals blocked;  // It inherits this mask, and so takes none of the program's signals.
  pthread_t thread{};
  const int error = ::pthread_create(&thread, nullptr, make_progress, nullptr);
  if (error != 0) base::fail_system("start the progress thread", error);
  progress_thread = thread;
}

void stop_background_progress() {
  if (!progress_thread) return;
  dismissed = true;
  stir();
  ::pthread_join(*progress_thread, nullptr);
  progress_thread.reset();
}

}  // namespace starling::message
