#include "launcher/stdio/input_relay.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "launcher/stdio/stdio_pipe.hpp"

namespace starling::launcher {
namespace {

/// No event reports that a job has been brought to the foreground, so a failed read is retried after this pause.
constexpr std::chrono::milliseconds background_pause{200};

}  // namespace

InputRelay::InputRelay(const std::string& socket_name) {
  if (!socket_name.empty()) listener_.emplace(socket_name);
}

void InputRelay::watch(PollSet& poll_set) const {
  if (listener_) poll_set.for_input(listener_->descriptor());
  if (wanted_ && !retry_) poll_set.for_input(STDIN_FILENO);
  poll_set.until(retry_);
}

std::optional<TreeMessage> InputRelay::serve(const PollSet& poll_set) {
  if (listener_ && poll_set.ready(listener_->descriptor())) {
    const std::optional<base::Channel> daemon = listener_->accept();
    const base::Descriptor input = duplicate(STDIN_FILENO);
    handed_over_ = daemon && daemon->trusted_peer() && daemon->send('\0', base::Channel::Wait::no, {&input, 1});
    if (handed_over_) listener_.reset();
  }
  if (due(retry_)) retry_.reset();
  if (!poll_set.ready(STDIN_FILENO)) return std::nullopt;
  std::array<char, 32768> block;
  const ssize_t size = ::read(STDIN_FILENO, block.data(), block.size());
  if (size < 0 && (errno == EAGAIN || (errno == EIO && ::isatty(STDIN_FILENO) == 1))) {
    retry_ = base::Clock::now() + background_pause;
    return std::nullopt;
  }
  wanted_ = false;
  return TreeMessage{.kind = TreeMessage::Kind::input, .bytes = std::string(block.data(), size < 0 ? 0 : size)};
}

base::Descriptor take_offered_input(const std::string& socket_name) try {
  base::Descriptor input;
  if (socket_name.empty()) return input;
  const base::Channel mpiexec = base::Channel::connect(socket_name);
  if (char ignored = 0; mpiexec.trusted_peer()) mpiexec.receive(ignored, base::Channel::Wait::yes, {&input, 1});
  return input;
} catch (const base::Error&) {
  return {};
}

}  // namespace starling::launcher
