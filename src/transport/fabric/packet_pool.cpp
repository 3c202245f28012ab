#include "transport/fabric/packet_pool.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace starling::transport::fabric {

PacketPool::PacketPool(Endpoint& endpoint, OperationKind kind)
    : memory_(std::make_unique_for_overwrite<PacketMemory>()) {
  if (endpoint.largest_transfer() < largest_packet) {
    fail(ErrorClass::other, "{} carries at most {} bytes in a message, but {} are needed", endpoint.provider(),
         endpoint.largest_transfer(), largest_packet);
  }
  const bool sending = kind == OperationKind::send;
  const std::size_t count = std::min(max_buffers, sending ? endpoint.send_queue_size() : endpoint.receive_queue_size());
  const auto packets = std::span(memory_->packets).first(count);
  if (const Registrar registrar = endpoint.registrar(); registrar.registers_local_buffers()) {
    region_ = registrar.register_on_host(std::as_bytes(packets), sending ? FI_SEND : FI_RECV);
    if (!region_) {
      fail(ErrorClass::other, "{} cannot register {} bytes of buffers; `ulimit -l` may be too low", endpoint.provider(),
           base::grouped(static_cast<std::int64_t>(packets.size_bytes())));
    }
  }
  for (auto& packet : packets) all_.emplace_back(kind, packet);
  for (PacketBuffer& buffer : all_) give_back(buffer);
}

void PacketPool::reclaim_from(const Link& link) {
  for (std::size_t index = all_.size(); index-- > 0;) {
    PacketBuffer& held = all_[index];
    if (held.link == &link) give_back(all_.emplace_back(held.kind, held.bytes));
  }
}

}  // namespace starling::transport::fabric
