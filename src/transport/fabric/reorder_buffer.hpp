// Puts one sender's packets back in order, since a provider may complete them in any order.
//
// A packet that arrives out of order is copied, so that it never holds a receive buffer which an earlier packet needs.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "transport/fabric/wire.hpp"

namespace starling::transport::fabric {

class ReorderBuffer {
 public:
  /// A link's window allows far fewer packets in flight, so one that is further ahead is a duplicate or is damaged.
  static constexpr SequenceNumber max_distance = 1 << 14;

  explicit ReorderBuffer(SequenceNumber first = 0) : next_(first) {}

  /// Calls `deliver` with each frame that is now next in order.
  void accept(const Packet& packet, auto deliver) {
    if (packet.sequence != next_) return keep(packet);
    deliver(packet.frame);
    while (const auto packet_copy = out_of_order_.extract(++next_)) deliver(packet_copy.mapped().frame);
  }

 private:
  struct OutOfOrderPacket {
    std::vector<std::byte> payload;
    Frame frame;
  };

  void keep(const Packet& packet);

  SequenceNumber next_;
  std::map<SequenceNumber, OutOfOrderPacket> out_of_order_;
};

}  // namespace starling::transport::fabric
