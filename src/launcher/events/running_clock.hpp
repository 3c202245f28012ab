// A clock that nearly stands still while this process does not run. Silence is measured with it, so that a job which a
// scheduler or a hypervisor has suspended as a whole does not take itself for dead when it is resumed.
#pragma once

#include <algorithm>
#include <utility>

#include "base/clock.hpp"
#include "base/poll_set.hpp"

namespace starling::launcher {

class RunningClock {
 public:
  /// A time on this clock, counted from its construction.
  using Time = std::chrono::milliseconds;

  /// The clock must be read about once in each `tick`. It counts a longer gap as two ticks.
  explicit RunningClock(Time tick) : tick_(tick) {}

  Time now() {
    const base::Clock::time_point before = std::exchange(last_read_, base::Clock::now());
    elapsed_ += std::min<base::Clock::duration>(last_read_ - before, 2 * tick_);
    return std::chrono::floor<Time>(elapsed_);
  }

  /// Ends the sleep at the next tick, or at `deadline` if that is sooner.
  void watch(PollSet& poll_set, Time deadline) const {
    poll_set.until(last_read_ + std::min(tick_, deadline - std::chrono::floor<Time>(elapsed_)));
  }

 private:
  Time tick_;
  base::Clock::time_point last_read_ = base::Clock::now();
  base::Clock::duration elapsed_{};
};

}  // namespace starling::launcher
