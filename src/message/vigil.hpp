// What a rank that has nothing to do tells mpiexec: that it has been blocked for a while, and, when asked, in which
// call. job/supervision.hpp has the protocol. None of this runs before a waiter is ready to sleep.
#pragma once

#include <atomic>
#include <chrono>

namespace starling::message {

class Waiter;

/// While one exists, something besides the job's frames may end a wait, so the job is never called deadlocked.
class OutsideHelp {
 public:
  static inline constinit std::atomic<int> count = 0;

  OutsideHelp() { ++count; }
  OutsideHelp(const OutsideHelp&) = delete;
  OutsideHelp& operator=(const OutsideHelp&) = delete;
  ~OutsideHelp() { --count; }
};

namespace vigil {

/// Reads the settings.
void configure();

/// Has a higher layer look for mistakes of its own whenever this rank is found blocked.
void when_blocked(void (*inspect)());

/// For the thread that watches the transports, whose last look found nothing. Says how long it may sleep, which is no
/// time at all if its condition may have changed.
std::chrono::milliseconds keep(const Waiter& watcher);

/// That thread's wait has ended.
void end();

/// For a thread that has been polling in vain.
void attend_while_polling();

/// The engine has stopped.
void report_finished();

}  // namespace vigil
}  // namespace starling::message
