// A fixed number of packet buffers in one registration, which all of a rank's links share.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "transport/fabric/endpoint.hpp"
#include "transport/fabric/wire.hpp"

namespace starling::transport::fabric {

struct PacketBuffer : OperationContext {
  PacketBuffer(OperationKind which, std::span<std::byte> memory) : OperationContext(which), bytes(memory) {}

  std::span<std::byte> bytes;
};

class PacketPool {
 public:
  PacketPool(Endpoint& endpoint, OperationKind kind);

  [[nodiscard]] void* descriptor() const { return region_ ? region_->descriptor() : nullptr; }
  [[nodiscard]] std::size_t spare() const { return spare_.size(); }

  /// Returns the most recently freed buffer, which is the likeliest to be in the cache. There must be a spare one.
  PacketBuffer& take() {
    PacketBuffer& buffer = *spare_.back();
    spare_.pop_back();
    return buffer;
  }
  void give_back(PacketBuffer& buffer) {
    buffer.link = nullptr;
    spare_.push_back(&buffer);
  }

  /// Takes back the memory of a link's sends, which may never complete. The provider keeps their contexts, which are
  /// not to be given back. If it reads the memory again, the peer gets a packet that is not under its own secret.
  void reclaim_from(const Link& link);

 private:
  /// The send and receive pools together take half of the usual limit on locked memory.
  static constexpr std::size_t max_buffers = 128;

  struct alignas(4096) PacketMemory {
    std::array<std::array<std::byte, largest_packet>, max_buffers> packets;
  };

  std::unique_ptr<PacketMemory> memory_;
  std::shared_ptr<MemoryRegion> region_;  ///< Null if the provider has no use for one.
  std::deque<PacketBuffer> all_;
  std::vector<PacketBuffer*> spare_;
};

}  // namespace starling::transport::fabric
