#include "launcher/family/relatives.hpp"

#include <algorithm>

namespace starling::launcher {

void HostsAndRelatives::send_down(const TreeMessage& message) {
  if (relatives_ && message.kind == TreeMessage::Kind::output_credit) {
    TreeMessage part = message;
    part.detail = static_cast<int>(std::min<std::int64_t>(message.detail, relatives_uncredited_[message.value]));
    relatives_uncredited_[message.value] -= part.detail;
    if (part.detail > 0) relatives_->send_down(part);
    part.detail = message.detail - part.detail;
    hosts_.send_down(part);
  } else {
    hosts_.send_down(message);
    if (relatives_) relatives_->send_down(message);
  }
  gather();
}

void HostsAndRelatives::watch(PollSet& poll_set) const {
  hosts_.watch(poll_set);
  if (relatives_) relatives_->watch(poll_set);
}

/// The relatives are served first, so that the launch loop has handled all that they have observed.
void HostsAndRelatives::serve(const PollSet& poll_set) {
  if (relatives_) relatives_->serve(poll_set);
  hosts_.serve(poll_set);
  gather();
}

void HostsAndRelatives::gather() {
  for (TreeMessage& message : hosts_.take_upward()) {
    if (relatives_) relatives_->observe(message);
    upward_.push_back(std::move(message));
  }
  if (!relatives_) return;
  for (TreeMessage& message : relatives_->take_upward()) {
    if (message.kind == TreeMessage::Kind::output) relatives_uncredited_[message.value] += std::ssize(message.bytes);
    upward_.push_back(std::move(message));
  }
}

}  // namespace starling::launcher
