#include "base/channel.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace starling::base {
namespace {

constexpr int socket_type = SOCK_SEQPACKET | SOCK_CLOEXEC;

Descriptor make_socket(int flags) {
  return Descriptor(checked(::socket(AF_UNIX, socket_type | flags, 0), "create a Unix socket"));
}

std::pair<Descriptor, Descriptor> make_socket_pair(int type) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, type, 0, ends.data()), "create a pair of Unix sockets");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

class UnixAddress {
 public:
  explicit UnixAddress(std::string_view name) : size_(offsetof(sockaddr_un, sun_path) + 1 + name.size()) {
    if (size_ > sizeof address_) fail(ErrorClass::arg, "\"{}\" is too long to name a Unix socket", name);
    address_.sun_family = AF_UNIX;
    name.copy(address_.sun_path + 1, name.size());
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  [[nodiscard]] socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_;
};

/// The arguments of sendmsg and recvmsg, which point into one another.
struct SocketMessage {
  SocketMessage(const void* bytes, std::size_t size, std::size_t descriptors) : data{const_cast<void*>(bytes), size} {
    if (descriptors > Channel::max_descriptors) fail(ErrorClass::intern, "too many descriptors for one message");
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    if (descriptors == 0) return;
    header.msg_control = control.data();
    header.msg_controllen = CMSG_LEN(descriptors * sizeof(int));
  }
  SocketMessage(const SocketMessage&) = delete;

  iovec data;
  msghdr header{};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(Channel::max_descriptors * sizeof(int))> control{};
};

int flags_for(Channel::Wait wait) { return wait == Channel::Wait::yes ? 0 : MSG_DONTWAIT; }

}  // namespace

Channel Channel::connect(std::string_view name) {
  const UnixAddress address(name);
  Descriptor socket = make_socket(0);
  while (::connect(socket.get(), address.get(), address.size()) < 0) {
    if (const int error = errno; error != EINTR) fail_system(format("connect to the Unix socket @{}", name), error);
  }
  return Channel(std::move(socket));
}

std::pair<Channel, Channel> Channel::make_pair() {
  auto [first, second] = make_socket_pair(socket_type);
  return {Channel(std::move(first)), Channel(std::move(second))};
}

std::pair<Descriptor, Descriptor> make_stream_pair() { return make_socket_pair(SOCK_STREAM | SOCK_CLOEXEC); }

std::optional<pid_t> Channel::trusted_peer() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  checked(::getsockopt(descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a Unix socket's peer");
  if (peer.uid != ::geteuid()) return std::nullopt;
  return peer.pid;
}

void Channel::stop_sending() const { checked(::shutdown(descriptor(), SHUT_WR), "shut a Unix socket down"); }

bool Channel::send_bytes(std::span<const std::byte> bytes, Wait wait, std::span<const Descriptor> attached) const {
  SocketMessage packet(bytes.data(), bytes.size(), attached.size());
  if (cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = packet.header.msg_controllen;
    for (std::size_t index = 0; index < attached.size(); ++index) {
      const int number = attached[index].get();
      std::memcpy(CMSG_DATA(rights) + index * sizeof number, &number, sizeof number);
    }
  }
  while (::sendmsg(descriptor(), &packet.header, flags_for(wait) | MSG_NOSIGNAL) < 0) {
    if (errno == EPIPE || errno == ECONNRESET || errno == EAGAIN) return false;
    if (errno != EINTR) fail_system("send on a Unix socket");
  }
  return true;
}

Channel::ReceiveResult Channel::receive_bytes(std::span<std::byte> bytes, Wait wait,
                                              std::span<Descriptor> attached) const {
  SocketMessage packet(bytes.data(), bytes.size(), attached.size());
  ssize_t size = 0;
  while ((size = ::recvmsg(descriptor(), &packet.header, flags_for(wait) | MSG_TRUNC | MSG_CMSG_CLOEXEC)) < 0) {
    if (errno == EAGAIN) return ReceiveResult::nothing_yet;
    // ECONNRESET is reported once if the peer closed with messages unread. What it had sent can still be received.
    if (errno != EINTR && errno != ECONNRESET) fail_system("receive on a Unix socket");
  }

  std::size_t count = 0;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    for (; CMSG_LEN(count * sizeof(int)) < rights->cmsg_len; ++count) {
      int number = 0;
      std::memcpy(&number, CMSG_DATA(rights) + count * sizeof number, sizeof number);
      attached[count] = Descriptor(number);
    }
  }
  if ((packet.header.msg_flags & MSG_CTRUNC) != 0 && count < attached.size()) fail_system("receive a file", EMFILE);
  return std::cmp_equal(size, bytes.size()) ? ReceiveResult::message : ReceiveResult::closed;
}

Listener::Listener(std::string_view name) : socket_(make_socket(SOCK_NONBLOCK)) {
  const UnixAddress address(name);
  checked(::bind(descriptor(), address.get(), address.size()), "name a Unix socket");
  checked(::listen(descriptor(), SOMAXCONN), "listen on a Unix socket");
}

std::optional<Channel> Listener::accept() const {
  const int socket = ::accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
  if (socket < 0 && errno == EAGAIN) return std::nullopt;
  return Channel(Descriptor(checked(socket, "accept a connection")));
}

}  // namespace starling::base
