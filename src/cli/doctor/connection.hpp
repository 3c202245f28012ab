// JSON messages over a stream socket, one to a line. Every call has a deadline, so that no process of the doctor waits
// for ever for another.
#pragma once

#include <string>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "cli/doctor/encoding.hpp"

namespace starling::cli::doctor {

using Deadline = base::Clock::time_point;
using Seconds = std::chrono::seconds;

inline Deadline after(base::Clock::duration time) { return base::Clock::now() + time; }

/// How long a step may take that needs no other host, such as opening an adapter or a GPU's driver.
inline constexpr Seconds local_step_limit{60};

/// Returns false if the deadline comes before any of the `poll` events.
bool await_events(int descriptor, short events, Deadline deadline);

class Connection {
 public:
  Connection() = default;
  /// The socket must be non-blocking.
  explicit Connection(base::Descriptor socket) : socket_(std::move(socket)) {}

  /// False once the other end has gone, or has sent something that is not a message.
  [[nodiscard]] bool is_open() const { return static_cast<bool>(socket_); }

  /// A failure closes the connection, and so shows at the next `receive`.
  void send(const Json& message);

  /// Returns null if the deadline passes or the connection closes. What has already arrived is never late.
  Json receive(Deadline deadline);

 private:
  base::Descriptor socket_;
  std::string input_;
};

}  // namespace starling::cli::doctor
