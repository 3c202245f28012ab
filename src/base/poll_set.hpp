// One iteration of an event loop. Each component adds its descriptors and deadlines in its watch(), the loop sleeps in
// poll, and then each component asks what is ready in its serve().
#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "base/clock.hpp"

namespace starling::base {

using OptionalDeadline = std::optional<Clock::time_point>;

inline bool due(const OptionalDeadline& deadline) { return deadline && *deadline <= Clock::now(); }

class PollSet {
 public:
  /// A negative descriptor is never ready.
  void for_input(int descriptor) { watched_.push_back({descriptor, POLLIN, 0}); }
  void for_output(int descriptor) { watched_.push_back({descriptor, POLLOUT, 0}); }
  void for_events(const std::vector<pollfd>& events) { watched_.insert(watched_.end(), events.begin(), events.end()); }
  void until(const OptionalDeadline& deadline);

  void sleep();

  /// A descriptor is also ready if its other end has been closed.
  [[nodiscard]] bool ready(int descriptor) const;
  [[nodiscard]] bool any_ready(const std::vector<pollfd>& events) const;

 private:
  std::vector<pollfd> watched_;
  Clock::time_point wake_ = Clock::time_point::max();
};

}  // namespace starling::base

namespace starling {
using base::due;
using base::OptionalDeadline;
using base::PollSet;
}  // namespace starling
