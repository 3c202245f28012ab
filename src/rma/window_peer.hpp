// Another rank of a window, as the destination of the frames in rma/wire.hpp and of the messages that go with them.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "pt2pt/communicator.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"
#include "rma/wire.hpp"

namespace starling::rma {

inline std::uint64_t window_key(const pt2pt::PointToPointComm& comm) { return comm.context().low; }

inline pt2pt::TagAndFlags tag_and_flags_of(WindowTag tag) {
  return pt2pt::TagAndFlags::internal(static_cast<int>(tag));
}

/// The error whose sentence another rank has sent.
inline base::Error failure_at(int rank, std::span<const std::byte> payload) {
  const std::string_view sentence(reinterpret_cast<const char*>(payload.data()), payload.size());
  return {ErrorClass::other, base::format("an access failed at rank {}: {}", rank, base::printable(sentence))};
}

class WindowPeer {
 public:
  /// The caller must hold no lock, except perhaps the network's.
  WindowPeer(pt2pt::PointToPointComm& comm, int rank, pt2pt::Departure departure = pt2pt::Departure::now)
      : comm_(comm), rank_(rank), departure_(departure), peer_(pt2pt::peer_of(comm.peer_group()[rank])) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] job::Process process() const { return peer_.process(); }
  [[nodiscard]] auto lock() const { return peer_.lock(); }

  /// The most bytes that a frame's payload can have.
  [[nodiscard]] Bytes capacity() const { return peer_.link().sizes().eager; }

  /// `fill` writes the payload.
  void send(RmaHeader header, Bytes size, auto fill) const {
    header.window = window_key(comm_);
    header.sender = comm_.rank();
    const auto held = lock();
    peer_.outgoing().send_filled(pt2pt::FrameKind::active_message, pt2pt::to_header(header), size, departure_, fill);
  }
  void send(const RmaHeader& header) const {
    send(header, 0, [](std::span<std::byte> /*nothing*/) {});
  }

  /// Sends an error's sentence, or as much of it as any link takes.
  void send(const RmaHeader& header, std::string_view sentence) const {
    constexpr std::size_t longest_sentence = 512;
    const std::span bytes = std::as_bytes(std::span(sentence.substr(0, longest_sentence)));
    send(header, std::ssize(bytes), [&](std::span<std::byte> to) { std::ranges::copy(bytes, to.begin()); });
  }

  /// Whether every frame has left this process.
  [[nodiscard]] bool drained() const {
    const auto held = lock();
    return peer_.outgoing().drained();
  }

  // The caller must start the transfers that these two make.
  [[nodiscard]] Ref<pt2pt::Transfer> make_send(WindowTag tag, const Buffer& data) const {
    return base::make<pt2pt::Send>(&comm_, &peer_, comm_.envelope(tag_and_flags_of(tag)), data);
  }
  [[nodiscard]] Ref<pt2pt::Transfer> make_receive(WindowTag tag, const Buffer& receive_buffer) const {
    return base::make<pt2pt::Receive>(&comm_, comm_.matcher(), pt2pt::MatchKey{rank_, static_cast<int>(tag)},
                                      receive_buffer);
  }

 private:
  pt2pt::PointToPointComm& comm_;
  int rank_;
  pt2pt::Departure departure_;
  pt2pt::Peer& peer_;
};

}  // namespace starling::rma
