// The part of a link that registers users' buffers, and writes and reads them.
#include <algorithm>

#include "transport/fabric/link.hpp"

namespace starling::transport::fabric {
namespace {

/// The most writes and reads with one peer that are registered and posted at a time.
constexpr int concurrent_rdma = 4;

/// The largest single write or read, in bytes. Providers over sockets claim no limit, but a system call moves less than
/// 2 GiB.
constexpr std::size_t largest_piece = 1 << 30;

}  // namespace

std::unique_ptr<MemoryRegistration> Link::register_memory(std::span<std::byte> memory) {
  return register_target(memory, nullptr);
}

/// Some providers have the target's software take part in a write, so both ends must have FI_HMEM.
bool Link::may_reach_device_memory() const {
  return context_.endpoint.reaches_device_memory() && !peer_lacks_device_memory_;
}

std::unique_ptr<MemoryRegistration> Link::register_device_memory(std::span<std::byte> memory, gpu::Device& device) {
  return register_target(memory, &device);
}

std::unique_ptr<MemoryRegistration> Link::register_target(std::span<std::byte> memory, gpu::Device* device) {
  const auto held = context_.endpoint.lock();
  std::shared_ptr<MemoryRegion> region = region_for(memory, FI_REMOTE_WRITE, device);
  if (is_software(context_.endpoint.provider())) context_.unchecked_targets.push_back({memory, process_, region});
  gave_out_keys_ = true;
  return region ? std::make_unique<RegionRegistration>(memory.data(), std::move(region)) : nullptr;
}

std::shared_ptr<MemoryRegion> Link::region_for(std::span<const std::byte> memory, std::uint64_t access,
                                               gpu::Device* device) {
  if (!context_.allows_rdma || (device && !may_reach_device_memory())) return nullptr;
  const auto held = context_.endpoint.lock();
  return context_.registrations.find_or_register(memory, access, device);
}

void Link::write(std::span<const std::byte> from, RemoteMemory to, WriteObserver& observer) {
  start_write(from, nullptr, to, observer);
}

void Link::write_from_device(std::span<const std::byte> from, gpu::Device& device, RemoteMemory to,
                             WriteObserver& observer) {
  start_write(from, &device, to, observer);
}

void Link::start_write(std::span<const std::byte> from, gpu::Device* device, RemoteMemory to, WriteObserver& observer) {
  if (from.empty() || !is_open() || !context_.allows_rdma) return observer.write_ended(from.empty());
  rdma_.emplace_back(OperationKind::write, from, device, to, &observer).link = this;
  post_rdma();
}

/// A provider that pins no memory serves a read in the sender's software, and so would gain nothing over a write.
std::unique_ptr<MemoryRegistration> Link::register_for_reading(std::span<const std::byte> memory) {
  const auto held = context_.endpoint.lock();
  PinningAllowance& allowance = context_.readable;
  if (!context_.endpoint.registrar().pins_memory() || !allowance.allows(memory.size())) {
    return nullptr;
  }
  // The receiver may still ask for a write, which then finds this region in the cache.
  std::shared_ptr<MemoryRegion> region = region_for(memory, FI_REMOTE_READ | FI_WRITE, nullptr);
  gave_out_keys_ = true;
  return region ? std::make_unique<CountedRegistration>(memory, std::move(region), allowance) : nullptr;
}

void Link::read(RemoteMemory from, std::span<std::byte> to, ReadObserver& observer) {
  if (to.empty() || !is_open() || lost_ || !context_.allows_rdma) return observer.read_ended(to.empty());
  rdma_.emplace_back(OperationKind::read, to, nullptr, from, &observer).link = this;
  post_rdma();
}

bool Link::post_rdma() {
  bool any = false;
  int position = 0;
  for (auto rdma = rdma_.begin(); !lost_ && rdma != rdma_.end() && position < concurrent_rdma; ++rdma, ++position) {
    if (rdma->posted > 0) continue;
    if (!rdma->region && (rdma->device || context_.endpoint.registrar().registers_local_buffers())) {
      rdma->region = region_for(rdma->whole, rdma->kind == OperationKind::read ? FI_READ : FI_WRITE, rdma->device);
      if (!rdma->region) {
        stall();  // The observer may change the list, so the others wait for the next poll.
        end_rdma(*rdma, false);
        return true;
      }
    }
    const std::size_t size = std::min({rdma->remaining.size(), context_.endpoint.largest_transfer(), largest_piece});
    if (!accepted(post_piece(*rdma, size))) break;
    rdma->posted = size;
    any = true;
  }
  return any;
}

ssize_t Link::post_piece(Rdma& rdma, std::size_t size) {
  void* descriptor = rdma.region ? rdma.region->descriptor() : nullptr;
  if (rdma.kind == OperationKind::write) {
    return context_.endpoint.write(rdma.remaining.first(size), descriptor, address_, rdma.next_remote, rdma);
  }
  const std::span to(const_cast<std::byte*>(rdma.remaining.data()), size);
  return context_.endpoint.read(to, descriptor, address_, rdma.next_remote, rdma);
}

void Link::end_rdma(Rdma& rdma, bool succeeded) {
  const Rdma::Observer observer = rdma.observer;
  rdma_.erase(std::ranges::find(rdma_, &rdma, [](Rdma& each) { return &each; }));
  if (ReadObserver* const* reader = std::get_if<ReadObserver*>(&observer)) return (*reader)->read_ended(succeeded);
  std::get<WriteObserver*>(observer)->write_ended(succeeded);
}

void Link::complete_piece(Rdma& rdma, int error) {
  rdma.remaining = rdma.remaining.subspan(rdma.posted);
  rdma.next_remote.address += std::exchange(rdma.posted, 0);
  if (rdma.remaining.empty() || error != 0) end_rdma(rdma, error == 0);
  post_rdma();
}

void Link::check_send_buffers() {
  const auto held = lock();
  const auto check_held = context_.endpoint.lock();
  if (abandoned_) return;
  for (const Rdma& rdma : rdma_) {
    if (rdma.kind == OperationKind::write && !rdma.device &&
        !context_.memory_check.allows(BufferAccess::read, rdma.whole)) {
      report_bad_buffer(BufferAccess::read, rdma.whole, process_);
    }
  }
}

}  // namespace starling::transport::fabric
