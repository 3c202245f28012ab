#include "transport/fabric/reorder_buffer.hpp"

#include "base/error.hpp"

namespace starling::transport::fabric {

void ReorderBuffer::keep(const Packet& packet) {
  if (static_cast<SequenceNumber>(packet.sequence - next_) > max_distance || out_of_order_.contains(packet.sequence)) {
    fail(ErrorClass::intern, "packet {} from rank {} is a repeat or out of range: {} is due", packet.sequence,
         static_cast<int>(packet.frame.sender), next_);
  }
  OutOfOrderPacket& packet_copy = out_of_order_[packet.sequence];
  packet_copy.payload.assign(packet.frame.payload.begin(), packet.frame.payload.end());
  packet_copy.frame = packet.frame;
  packet_copy.frame.payload = packet_copy.payload;
}

}  // namespace starling::transport::fabric
