// Messages of fixed size, with descriptors attached, between two processes on one host.
//
// A channel is a Unix socket that keeps message boundaries. Names are in the abstract namespace, so they leave no file
// behind, but any user can reach them: both ends must check who the peer is. Nothing here raises SIGPIPE.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/descriptor.hpp"

namespace starling::base {

/// A type with no padding, so that it can be sent as raw bytes.
template <typename T>
concept Flat = std::has_unique_object_representations_v<T>;

class Channel {
 public:
  static constexpr std::size_t max_descriptors = 2;

  enum class Wait : bool { no, yes };
  enum class ReceiveResult { message, nothing_yet, closed };

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
  static Channel connect(std::string_view name);
  static std::pair<Channel, Channel> make_pair();

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// The peer's PID. It is empty if the peer belongs to another user, and zero if it is outside this PID namespace.
  [[nodiscard]] std::optional<pid_t> trusted_peer() const;

  /// Returns false if the peer has gone, or if the socket's buffer is full and `wait` is `no`.
  template <Flat Payload>
  bool send(const Payload& message, Wait wait, std::span<const Descriptor> attached = {}) const {
    return send_bytes(std::as_bytes(std::span(&message, 1)), wait, attached);
  }

  /// A peer that sends a message of another size counts as closed. Descriptors beyond `attached` are dropped.
  template <Flat Payload>
  ReceiveResult receive(Payload& message, Wait wait, std::span<Descriptor> attached = {}) const {
    return receive_bytes(std::as_writable_bytes(std::span(&message, 1)), wait, attached);
  }

  /// Shuts down this direction only: the peer's receives report `closed`, but it can still send.
  void stop_sending() const;

 private:
  [[nodiscard]] bool send_bytes(std::span<const std::byte> bytes, Wait wait,
                                std::span<const Descriptor> attached) const;
  [[nodiscard]] ReceiveResult receive_bytes(std::span<std::byte> bytes, Wait wait,
                                            std::span<Descriptor> attached) const;

  Descriptor socket_;
};

/// Returns the ends of a Unix socket that carries a stream of bytes.
std::pair<Descriptor, Descriptor> make_stream_pair();

class Listener {
 public:
  explicit Listener(std::string_view name);

  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Returns nothing if no connection is pending.
  [[nodiscard]] std::optional<Channel> accept() const;

 private:
  Descriptor socket_;
};

}  // namespace starling::base
