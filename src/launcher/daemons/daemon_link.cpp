#include "launcher/daemons/daemon_link.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace starling::launcher {
namespace {

constexpr std::chrono::seconds beat{1};

/// This must change whenever the format of a TreeMessage or a JobDescription does.
constexpr int protocol = 6;

}  // namespace

std::string release_name() { return base::format("{} (protocol {})", base::version(), protocol); }

DaemonLink::DaemonLink(End end, job::ControlStream stream)
    : stream_(std::move(stream)), greeted_(end == End::lower), next_beat_(base::Clock::now() + beat) {
  if (end == End::upper) return;
  stream_.send(greeting);
  send({.kind = TreeMessage::Kind::hello, .bytes = release_name()});
}

void DaemonLink::send(const TreeMessage& message) {
  std::string frame;
  put_frame(frame, message);
  stream_.send(frame);
}

std::optional<TreeMessage> DaemonLink::receive() {
  while (greeted_) {
    std::string_view rest = stream_.received();
    std::optional<TreeMessage> message = take_frame(rest);
    if (!message) break;
    stream_.consume(stream_.received().size() - rest.size());
    received_any_ = true;
    if (message->kind != TreeMessage::Kind::heartbeat) return message;
  }
  return std::nullopt;
}

void DaemonLink::watch(PollSet& poll_set) const {
  stream_.watch(poll_set);
  poll_set.until(next_beat_);
}

void DaemonLink::serve(const PollSet& poll_set) {
  if (due(next_beat_)) {
    next_beat_ = base::Clock::now() + beat;
    if (!timeout_suspended_) silence_ += beat;
    // No heartbeat is sent before the first message has come, because until the daemon runs a login script could read
    // it.
    if (received_any_ && flushed()) send({});
  }
  // Only what is authentic shows that the other end is alive.
  if (!stream_.serve(poll_set)) return;
  if (!greeted_) skip_to_greeting();
  if (greeted_) silence_ = {};
}

void DaemonLink::skip_to_greeting() {
  const std::string_view bytes = stream_.received();
  const std::size_t start = bytes.find(greeting);
  greeted_ = start != std::string::npos;
  stream_.consume(greeted_ ? start + greeting.size() : bytes.size() - std::min(bytes.size(), greeting.size()));
}

}  // namespace starling::launcher
