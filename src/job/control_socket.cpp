#include "job/control_socket.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <system_error>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/protocol.hpp"

namespace starling::job {
namespace {

constexpr std::size_t half_secret = 32;

/// Beyond this many callers that have yet to send a secret, the oldest is dropped.
constexpr std::size_t most_callers = 8;

/// An idle connection is probed this often, so that a firewall does not forget it.
constexpr int keepalive_seconds = 60;

enum class Proof { incomplete, right, wrong };

/// Reads no further than the half of the secret, and takes the same time wherever a wrong one differs.
Proof receive_proof(const base::Descriptor& socket, std::string& received, std::string_view expected) {
  std::array<char, half_secret> block{};
  const ssize_t size = ::recv(socket.get(), block.data(), half_secret - received.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Proof::incomplete;
  if (size <= 0) return Proof::wrong;
  received.append(block.data(), size);
  if (received.size() < half_secret) return Proof::incomplete;
  int difference = 0;
  for (std::size_t index = 0; index < half_secret; ++index) difference |= received[index] ^ expected[index];
  return difference == 0 ? Proof::right : Proof::wrong;
}

/// A new connection has room for the whole of it.
bool send_proof(const base::Descriptor& socket, std::string_view half) {
  return ::send(socket.get(), half.data(), half_secret, MSG_NOSIGNAL) == half_secret;
}

void set_socket_option(const base::Descriptor& socket, int level, int name, int value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

base::Descriptor tuned(base::Descriptor socket) {
  set_socket_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_socket_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
  return socket;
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
  if (name.empty() || !number || text.size() != 2 * half_secret) return std::nullopt;
  return Invitation{std::string(name), *number, std::string(text)};
}

std::string make_secret() {
  std::string secret;
  while (secret.size() < 2 * half_secret) secret += base::format("{:016x}", random_id());
  return secret;
}

base::Descriptor Handshake::complete(base::Clock::time_point deadline) {
  for (;;) {
    if (base::Descriptor socket = advance()) return socket;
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
  for (const Caller& caller : callers_) events.push_back({caller.socket.get(), POLLIN, 0});
  return events;
}

base::Descriptor Acceptor::advance() {
  base::Descriptor socket(::accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket && (errno == EMFILE || errno == ENFILE)) base::fail_system("accept a connection");
  if (socket) callers_.push_back({std::move(socket)});
  for (Caller& caller : callers_) {
    const Proof proof = receive_proof(caller.socket, caller.received, secret_);
    if (proof == Proof::right && send_proof(caller.socket, std::string_view(secret_).substr(half_secret))) {
      return tuned(std::move(caller.socket));
    }
    if (proof != Proof::incomplete) caller.socket = {};
  }
  std::erase_if(callers_, [](const Caller& caller) { return !caller.socket; });
  if (callers_.size() > most_callers) callers_.pop_front();
  return {};
}

Dialer::Dialer(Invitation invitation) : invitation_(std::move(invitation)) {
  if (invitation_.secret.size() != 2 * half_secret) fail(ErrorClass::other, "the connection's secret is garbled");
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(invitation_.host.c_str(), std::to_string(invitation_.port).c_str(), &hints, &found);
  if (error != 0) fail(ErrorClass::other, "cannot resolve {}: {}", invitation_.host, ::gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);
  for (const addrinfo* address = found; address; address = address->ai_next) {
    base::Descriptor socket = make_tcp_socket(address->ai_family);
    if (socket && (::connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)) {
      attempts_.push_back({std::move(socket)});
    } else {
      failure_ = std::generic_category().message(errno);
    }
  }
  if (attempts_.empty()) Dialer::advance();
}

std::vector<pollfd> Dialer::awaited() const {
  std::vector<pollfd> events;
  events.reserve(attempts_.size());
  for (const Attempt& attempt : attempts_) {
    events.push_back({attempt.socket.get(), static_cast<short>(attempt.sent ? POLLIN : POLLOUT), 0});
  }
  return events;
}

base::Descriptor Dialer::advance() {
  for (Attempt& attempt : attempts_) {
    if (advance(attempt)) return tuned(std::move(attempt.socket));
  }
  std::erase_if(attempts_, [](const Attempt& attempt) { return !attempt.socket; });
  if (attempts_.empty()) {
    fail(ErrorClass::other, "cannot connect to {}, port {}: {}", invitation_.host, invitation_.port, failure_);
  }
  return {};
}

bool Dialer::advance(Attempt& attempt) {
  if (!attempt.sent) {
    attempt.sent = send_proof(attempt.socket, invitation_.secret);
    if (attempt.sent || errno == EAGAIN) return false;
    failure_ = std::generic_category().message(errno);
  } else {
    const std::string_view expected = std::string_view(invitation_.secret).substr(half_secret);
    const Proof proof = receive_proof(attempt.socket, attempt.received, expected);
    if (proof != Proof::wrong) return proof == Proof::right;
    failure_ = "what listens there is not of this job";
  }
  attempt.socket = {};
  return false;
}

}  // namespace starling::job
