#include "launcher/daemons/daemon_link.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.hpp"

namespace starling::launcher {
namespace {

constexpr std::chrono::seconds beat{1};

/// This must change whenever the format of a TreeMessage or a JobDescription does.
constexpr int protocol = 5;

}  // namespace

std::string release_name() { return base::format("{} (protocol {})", base::version(), protocol); }

DaemonLink::DaemonLink(End end, base::Descriptor input, base::Descriptor output,
                       std::optional<job::StreamCipher> cipher)
    : input_(std::move(input)),
      output_(std::move(output)),
      cipher_(std::move(cipher)),
      greeted_(end == End::lower),
      next_beat_(base::Clock::now() + beat) {
  make_nonblocking(input_.get());
  make_nonblocking(output_.get());
  if (end == End::upper) return;
  send_bytes(greeting);
  send({.kind = TreeMessage::Kind::hello, .bytes = release_name()});
}

void DaemonLink::send(const TreeMessage& message) {
  std::string frame;
  put_frame(frame, message);
  send_bytes(frame);
}

void DaemonLink::send_bytes(std::string_view bytes) {
  const bool was_idle = flushed();
  if (cipher_) {
    cipher_->encrypt(bytes, outgoing_);
  } else {
    outgoing_ += bytes;
  }
  if (was_idle) write_some();
}

std::optional<TreeMessage> DaemonLink::receive() {
  while (greeted_) {
    std::string_view rest = std::string_view(incoming_).substr(taken_);
    std::optional<TreeMessage> message = take_frame(rest);
    if (!message) break;
    taken_ = incoming_.size() - rest.size();
    received_any_ = true;
    if (message->kind != TreeMessage::Kind::heartbeat) return message;
  }
  return std::nullopt;
}

void DaemonLink::watch(PollSet& poll_set) const {
  if (!closed_) poll_set.for_input(input_.get());
  if (!flushed()) poll_set.for_output(output_.get());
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
  if (poll_set.ready(input_.get())) read_some();
  if (poll_set.ready(output_.get())) write_some();
}

void DaemonLink::read_some() {
  std::array<char, 65536> block;
  const ssize_t size = ::read(input_.get(), block.data(), block.size());
  if (size <= 0) {
    closed_ = size == 0 || errno != EAGAIN;
    return;
  }
  incoming_.erase(0, std::exchange(taken_, 0));
  if (cipher_) {
    const std::size_t before = incoming_.size();
    cipher_->decrypt(std::string_view(block.data(), size), incoming_);
    // Only what is authentic shows that the other end is alive.
    if (incoming_.size() == before) return;
  } else {
    incoming_.append(block.data(), size);
  }
  if (!greeted_) {
    const std::size_t start = incoming_.find(greeting);
    greeted_ = start != std::string::npos;
    taken_ = greeted_ ? start + greeting.size() : incoming_.size() - std::min(incoming_.size(), greeting.size());
  }
  if (greeted_) silence_ = {};
}

/// If the other end has stopped reading, the output is discarded, and the input will show what happened.
void DaemonLink::write_some() {
  const ssize_t size = ::write(output_.get(), outgoing_.data(), outgoing_.size());
  if (size >= 0 || errno != EAGAIN) outgoing_.erase(0, size >= 0 ? size : outgoing_.size());
}

}  // namespace starling::launcher
