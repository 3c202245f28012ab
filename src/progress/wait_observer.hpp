// Lets the profile see when a waiting thread is idle. It costs one branch in each turn while there is no observer.
#pragma once

#include <atomic>

namespace starling::progress {

class Waiter;

/// Its functions are called on the thread that waits, with no lock held.
class WaitObserver {
 public:
  static inline constinit std::atomic<WaitObserver*> current = nullptr;

  /// The thread has been at work since the previous call.
  virtual void after_work() = 0;

  /// The thread has been idle since the previous call. If it `may_sleep`, the next call may be long in coming.
  virtual void after_idling(const Waiter& waiter, bool may_sleep) = 0;

 protected:
  ~WaitObserver() = default;
};

}  // namespace starling::progress
