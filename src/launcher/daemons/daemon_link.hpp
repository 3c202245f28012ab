// The link between a daemon and its parent, which carries messages over the daemon's standard input and output or
// over a control socket, on which all of it is encrypted. It never blocks.
//
// Both ends always read, and send something every second, so silence means that a host or the route to it is gone.
// Silence is counted in this end's own heartbeats, so time in which this process did not run does not count against the
// other end.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/poll_set.hpp"
#include "job/control_socket.hpp"
#include "job/control_stream.hpp"
#include "launcher/events/tree_message.hpp"
#include "launcher/stdio/stdio_pipe.hpp"

namespace starling::launcher {

inline constexpr std::chrono::seconds silence_limit{15};
/// This limit applies instead of silence_limit until the first message, since a login can be slow.
inline constexpr std::chrono::seconds login_limit{60};

/// What a daemon writes before its first frame. Whatever comes before it is from the login, and is skipped.
inline constexpr std::string_view greeting = "\n\x01starling daemon\x01\n";

/// Returns the payload of a `hello` message, on which both ends must agree.
std::string release_name();

class DaemonLink {
 public:
  enum class End { upper, lower };

  /// The caller must have blocked SIGPIPE.
  DaemonLink(End end, base::Descriptor input, base::Descriptor output)
      : DaemonLink(end, {std::move(input), std::move(output), std::nullopt}) {}
  DaemonLink(End end, const job::ControlConnection& connection)
      : DaemonLink(end, {duplicate(connection.socket.get()), {}, job::StreamCipher(connection.keys)}) {}

  void send(const TreeMessage& message);
  /// Returns the next message that has arrived, skipping heartbeats. Throws an Error if the message is garbled.
  [[nodiscard]] std::optional<TreeMessage> receive();

  void watch(PollSet& poll_set) const;
  /// Throws an Error if what arrives on a control socket has been altered.
  void serve(const PollSet& poll_set);

  /// The timeout is suspended for as long as the other end is stopped on purpose.
  void suspend_timeout(bool suspended) { timeout_suspended_ = suspended; }

  [[nodiscard]] bool flushed() const { return stream_.flushed(); }
  [[nodiscard]] bool closed() const { return stream_.closed(); }
  [[nodiscard]] bool silent() const { return silence_ > timeout(); }
  [[nodiscard]] std::chrono::seconds timeout() const { return received_any_ ? silence_limit : login_limit; }

 private:
  DaemonLink(End end, job::ControlStream stream);

  void skip_to_greeting();

  job::ControlStream stream_;
  bool greeted_;
  bool received_any_ = false;
  bool timeout_suspended_ = false;
  std::chrono::seconds silence_{0};
  base::Clock::time_point next_beat_;
};

}  // namespace starling::launcher
