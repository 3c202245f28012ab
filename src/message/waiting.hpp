// Waiting, which is making progress until something holds. While nothing moves, a waiter spins, yields and then sleeps.
//
// Only one thread sleeps on the transports: the watcher, which is the first to tire and stays so until its own wait
// ends. Later ones park, and the watcher evaluates their conditions for them, so a thread is woken only when it can go
// on, or to become the watcher in its turn.
#pragma once

#include <cstdint>
#include <string>

#include "base/call_site.hpp"
#include "base/clock.hpp"
#include "base/lock.hpp"
#include "message/progress.hpp"

namespace starling::message {

class Wants;

void stir_threads();

/// Follows any change outside the progress loop that another thread may be waiting for. Locks may be held.
inline void stir() {
  if (base::concurrent()) stir_threads();
}

class Waiter {
 public:
  template <typename Condition, typename Describer>
  Waiter(Condition& done, const Describer& describe)
      : condition_(&done),
        evaluate_([](void* condition) -> bool { return (*static_cast<Condition*>(condition))(); }),
        describer_(&describe),
        describe_([](const void* describer, Wants& wants) { (*static_cast<const Describer*>(describer))(wants); }) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (watching_) stop_watching();
  }

  /// Returns once the condition has held.
  void wait();

  // For the watcher to ask, about itself and the threads that are parked.

  struct Company {
    int threads;
    bool any_users;  ///< And not only the progress thread.
  };
  [[nodiscard]] Company company() const;

  /// A line or more for each of the user's threads. See job/account.hpp.
  [[nodiscard]] std::string account() const;

  /// Whether some thread's condition may have changed since it was last evaluated.
  [[nodiscard]] bool stirred() const;

 private:
  struct Parked;
  struct Lot;

  [[nodiscard]] bool done() const { return evaluate_(condition_); }
  [[nodiscard]] std::string account_at(const base::CallSite& site) const;
  void wait_among_threads();
  bool rest();
  bool sleep();
  bool park();
  void release_parked();
  void stop_watching();

  void* condition_;
  bool (*evaluate_)(void* condition);
  const void* describer_;
  void (*describe_)(const void* describer, Wants& wants);
  unsigned turns_ = 0;  ///< In which nothing happened.
  bool watching_ = false;
  std::uint64_t changes_seen_ = 0;
  base::Clock::time_point yielding_since_;
};

/// Only progress, or a change that is followed by `stir`, may make `done` true. Any thread may evaluate it, with no
/// lock held, but never two at once and never again once it has held. `describe(wants)` is called on the same terms.
template <typename Condition, typename Describer>
void wait_until(Condition done, Describer describe) {
  if (!done()) Waiter(done, describe).wait();
}

/// For a wait that the name of the call explains well enough.
template <typename Condition>
void wait_until(Condition done) {
  wait_until(done, [](Wants& /*wants*/) {});
}

}  // namespace starling::message
