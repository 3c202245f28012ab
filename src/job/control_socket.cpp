#include "job/control_socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <system_error>

#include "base/error.hpp"
#include "base/system_file.hpp"

namespace starling::job {
namespace {

/// Beyond this many callers that have yet to prove themselves, one is dropped.
constexpr std::size_t most_callers = 32;

/// A listener that hangs up this often is taken to have another secret.
constexpr int most_calls = 8;

/// The kernel keeps a connection that has sent nothing from the listener for this long.
constexpr int silent_caller_seconds = 30;

/// An idle connection is probed this often, so that a firewall does not forget it.
constexpr int keepalive_seconds = 60;

void set_socket_option(const base::Descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

ControlConnection established(UnprovenConnection& connection) {
  set_socket_option(connection.socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_socket_option(connection.socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(connection.socket, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
  return {std::move(connection.socket), connection.exchange.keys()};
}

base::Descriptor make_tcp_socket(int family) {
  return base::Descriptor(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

/// Listening on a socket that is not bound takes a free port on every address.
base::Descriptor listen_anywhere() {
  base::Descriptor socket = make_tcp_socket(AF_INET6);
  if (socket) {
    set_socket_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  } else {
    socket = make_tcp_socket(AF_INET);
  }
  base::checked(socket ? ::listen(socket.get(), SOMAXCONN) : -1, "listen on a TCP port");
  // A real caller then has its first message waiting when it is accepted, and so is never mistaken for a stranger.
  set_socket_option(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, silent_caller_seconds);
  return socket;
}

/// The port has the same offset in the addresses of both families.
int port_of(const base::Descriptor& socket) {
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  base::checked(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "name a TCP port");
  return ntohs(address.sin6_port);
}

}  // namespace

std::string Invitation::text() const { return base::format("{} {} {}", host, port, secret); }

std::optional<Invitation> Invitation::parse(std::string_view text) {
  const std::string_view name = base::take_field(text, ' ');
  const auto number = base::parse_number<std::uint16_t>(base::take_field(text, ' '));
  if (name.empty() || !number || !is_key_text(text)) return std::nullopt;
  return Invitation{std::string(name), *number, std::string(text)};
}

/// A link-local address of IPv6 means nothing on another host. The loopback address serves if there is no other.
pollfd UnprovenConnection::awaited() const {
  return {socket.get(), static_cast<short>(exchange.sends_next() || !outgoing.empty() ? POLLOUT : POLLIN), 0};
}

UnprovenConnection::Progress UnprovenConnection::advance() {
  for (;;) {
    if (exchange.sends_next()) outgoing = exchange.send();
    if (outgoing.empty() && exchange.is_complete()) return Progress::complete;
    std::array<char, KeyExchange::message_size> block{};
    const ssize_t size = outgoing.empty() ? ::recv(socket.get(), block.data(), block.size() - incoming.size(), 0)
                                          : ::send(socket.get(), outgoing.data(), outgoing.size(), MSG_NOSIGNAL);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Progress::waiting;
    if (size < 0 && !connected && errno != ECONNRESET && errno != EPIPE) return Progress::unreachable;
    if (size <= 0) return Progress::hung_up;
    connected = true;
    if (!outgoing.empty()) {
      outgoing.erase(0, size);
    } else if (incoming.append(block.data(), size).size() == block.size()) {
      if (!exchange.receive(incoming)) return Progress::wrong;
      incoming.clear();
    }
  }
}

ControlConnection Handshake::complete(base::Clock::time_point deadline) {
  for (;;) {
    if (std::optional<ControlConnection> connection = advance()) return std::move(*connection);
    if (!await_any(awaited(), deadline)) fail(ErrorClass::other, "the other end has not answered in time");
  }
}

bool await_any(std::vector<pollfd> events, base::Clock::time_point deadline) {
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - base::Clock::now()).count();
    if (left <= 0) return false;
    const int ready = ::poll(events.data(), events.size(), static_cast<int>(left));
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) base::fail_system("wait for a connection");
  }
}

Acceptor::Acceptor(std::string secret)
    : secret_(std::move(secret)), listener_(listen_anywhere()), port_(port_of(listener_)) {}

std::vector<pollfd> Acceptor::awaited() const {
  std::vector<pollfd> events{{listener_.get(), POLLIN, 0}};
  for (const UnprovenConnection& caller : callers_) events.push_back(caller.awaited());
  return events;
}

std::optional<ControlConnection> Acceptor::advance() {
  using Progress = UnprovenConnection::Progress;
  if (base::Descriptor socket{::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    callers_.push_back({std::move(socket), KeyExchange(secret_, ControlEnd::listener)});
  } else if (errno == EMFILE || errno == ENFILE) {
    if (callers_.empty()) base::fail_system("accept a connection");
    if (!callers_.back().exchange.has_begun()) drop_a_caller();
  }
  for (UnprovenConnection& caller : callers_) {
    const Progress progress = caller.advance();
    if (progress == Progress::complete) {
      ControlConnection connection = established(caller);
      std::erase_if(callers_, [](const UnprovenConnection& each) { return !each.socket; });
      return connection;
    }
    if (progress != Progress::waiting) caller.socket = {};
  }
  std::erase_if(callers_, [](const UnprovenConnection& caller) { return !caller.socket; });
  if (callers_.size() > most_callers) drop_a_caller();
  return std::nullopt;
}

/// Strangers go first, so that they cannot displace a caller whose first message was right.
void Acceptor::drop_a_caller() {
  const auto stranger = std::ranges::find_if(callers_, [](const auto& caller) { return !caller.exchange.has_begun(); });
  callers_.erase(stranger == callers_.end() ? callers_.begin() : stranger);
}

Dialer::Dialer(Invitation invitation) : invitation_(std::move(invitation)) {
  for (std::string_view rest = invitation_.host; !rest.empty();) {
    call_addresses_of(std::string(base::take_field(rest, ',')));
  }
  fail_if_no_attempt_is_left();
}

void Dialer::call_addresses_of(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(host.c_str(), std::to_string(invitation_.port).c_str(), &hints, &found);
  if (error != 0) fail(ErrorClass::other, "cannot resolve {}: {}", host, ::gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  for (const addrinfo* address = found; address; address = address->ai_next) {
    Attempt& attempt = attempts_.emplace_back(Attempt{{}, address->ai_addrlen});
    std::memcpy(&attempt.address, address->ai_addr, address->ai_addrlen);
    call(attempt);
  }
}

void Dialer::call(Attempt& attempt) {
  ++attempt.calls;
  const KeyExchange exchange(invitation_.secret, ControlEnd::caller);
  const auto* address = reinterpret_cast<const sockaddr*>(&attempt.address);
  base::Descriptor socket = make_tcp_socket(attempt.address.ss_family);
  if (socket && (::connect(socket.get(), address, attempt.address_size) == 0 || errno == EINPROGRESS)) {
    attempt.connection = UnprovenConnection{std::move(socket), exchange};
  } else {
    failure_ = std::generic_category().message(errno);
  }
}

std::vector<pollfd> Dialer::awaited() const {
  std::vector<pollfd> events;
  for (const Attempt& attempt : attempts_) {
    if (attempt.connection) events.push_back(attempt.connection->awaited());
  }
  return events;
}

std::optional<ControlConnection> Dialer::advance() {
  for (Attempt& attempt : attempts_) {
    if (std::optional<ControlConnection> connection = advance(attempt)) return connection;
  }
  fail_if_no_attempt_is_left();
  return std::nullopt;
}

std::optional<ControlConnection> Dialer::advance(Attempt& attempt) {
  using Progress = UnprovenConnection::Progress;
  if (!attempt.connection) return std::nullopt;
  const Progress progress = attempt.connection->advance();
  if (progress == Progress::waiting) return std::nullopt;
  if (progress == Progress::complete) return established(*attempt.connection);
  if (progress == Progress::unreachable) {
    failure_ = std::generic_category().message(errno);
  } else if (progress == Progress::wrong) {
    failure_ = "what listens there is not of this job";
  } else {
    failure_ =
        base::format("it has hung up {} times, so it is flooded with calls or is not of this job", attempt.calls);
  }
  attempt.connection.reset();
  if (progress == Progress::hung_up && attempt.calls < most_calls) call(attempt);
  return std::nullopt;
}

void Dialer::fail_if_no_attempt_is_left() const {
  if (std::ranges::any_of(attempts_, [](const Attempt& attempt) { return attempt.connection.has_value(); })) return;
  fail(ErrorClass::other, "cannot connect to {}, port {}: {}", invitation_.host, invitation_.port, failure_);
}

}  // namespace starling::job
