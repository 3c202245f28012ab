#include "cli/doctor/connection.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "transport/tcp/socket.hpp"

namespace starling::cli::doctor {

bool await_events(int descriptor, short events, Deadline deadline) {
  using std::chrono::milliseconds;
  for (pollfd source{descriptor, events, 0};;) {
    const milliseconds left = std::chrono::ceil<milliseconds>(deadline - base::Clock::now());
    if (::poll(&source, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 60'000))) > 0) return true;
    if (base::Clock::now() >= deadline) return false;
  }
}

void Connection::send(const Json& message) {
  const std::string line = encoded(message) + '\n';
  const Deadline deadline = after(local_step_limit);
  // Short packets get through a path that drops long ones, which is a fault that the doctor must be able to report.
  // MSG_EOR keeps TCP from joining them.
  constexpr std::size_t packet_size = 1024;
  for (std::string_view rest = line; socket_ && !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), std::min(rest.size(), packet_size), MSG_EOR | MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(sent);
    } else if ((errno != EAGAIN && errno != EINTR) || !await_events(socket_.get(), POLLOUT, deadline)) {
      socket_ = {};
    }
  }
}

Json Connection::receive(Deadline deadline) {
  constexpr std::size_t longest_message = 64 << 20;
  std::size_t end = input_.find('\n');
  while (end == std::string::npos) {
    if (!socket_ || !await_events(socket_.get(), POLLIN, deadline)) return nullptr;
    std::array<char, 16384> block;
    const auto result = transport::tcp::receive_some(socket_.get(), std::as_writable_bytes(std::span(block)));
    if (result.error != 0 || input_.size() > longest_message) socket_ = {};
    input_.append(block.data(), result.bytes);
    end = input_.find('\n', input_.size() - result.bytes);
  }
  Json message = Json::parse(input_.substr(0, end), nullptr, false);
  input_.erase(0, end + 1);
  if (message.is_object()) return message;
  *this = {};
  return nullptr;
}

}  // namespace starling::cli::doctor
