#include "base/poll_set.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace starling::base {

void PollSet::until(const OptionalDeadline& deadline) { wake_ = std::min(wake_, deadline.value_or(wake_)); }

void PollSet::sleep() {
  const std::chrono::nanoseconds left = std::max(wake_ - Clock::now(), Clock::duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  const timespec timeout{seconds.count(), (left - seconds).count()};
  if (::ppoll(watched_.data(), watched_.size(), &timeout, nullptr) < 0 && errno != EINTR) {
    fail_system("wait for events");
  }
  std::erase_if(watched_, [](const pollfd& entry) { return entry.revents == 0; });
}

bool PollSet::ready(int descriptor) const {
  return std::ranges::find(watched_, descriptor, &pollfd::fd) != watched_.end();
}

bool PollSet::any_ready(const std::vector<pollfd>& events) const {
  return std::ranges::any_of(events, [&](const pollfd& event) { return ready(event.fd); });
}

}  // namespace starling::base
