#include "transport/shm/link.hpp"

#include <valgrind/memcheck.h>

#include <atomic>

namespace starling::transport::shm {
namespace {

// Up to the eager limit, a rendezvous would cost more than overlapping the two copies gains (exchange-16KiB). A
// fragment is long enough for hardware prefetching to reach full speed (pingpong-1MiB).
constexpr Link::Sizes best_sizes{.eager = 16 * 1024, .fragment = sizeof(Cell)};
static_assert(best_sizes.eager <= largest_payload && best_sizes.fragment <= largest_payload);

/// A direct copy needs no registration. This only tells memcheck that the memory is defined, since it cannot see what
/// another process writes.
class MemcheckRegistration final : public MemoryRegistration {
 public:
  explicit MemcheckRegistration(std::span<std::byte> memory)
      : MemoryRegistration({.address = reinterpret_cast<std::uintptr_t>(memory.data())}), memory_(memory) {}
  ~MemcheckRegistration() override { VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(memory_.data(), memory_.size()); }

 private:
  [[maybe_unused]] std::span<std::byte> memory_;
};

}  // namespace

Link::Link(Endpoint& endpoint, int index)
    : transport::Link(best_sizes),
      lease_(endpoint.region(endpoint.index()).leases[index]),
      endpoint_(endpoint),
      region_(endpoint.region(index)),
      index_(index),
      lane_(region_.inbox.lane(Inbox::lane_of(endpoint.index(), endpoint.size()), endpoint.size()), endpoint.index()),
      incoming_lane_(endpoint.lane_from(index)),
      memory_(region_, endpoint.process(index)) {}

/// For a link that is on the inbox, that has gained or lost a ring, or that must fence itself.
std::byte* Link::reserve_slowly(std::uint32_t size) {
  while (true) {
    if (grant_ != Grant::none) std::atomic_thread_fence(std::memory_order_seq_cst);  // See lease.hpp.
    // Acquire order: the receiver has restarted the ring that it grants.
    const Grant granted = lease_.grant.load(std::memory_order_acquire);
    if (granted == grant_ && granted != Grant::none) return reserve_in_ring(size);

    end_writing();
    grant_ = Grant::none;
    fast_path_grant_ = Grant::impossible;
    if (granted == Grant::none) return lane_.reserve(size);
    if (!accept(granted)) return nullptr;
    lease_.writing.store(true, std::memory_order_relaxed);
  }
}

/// Returns false if the inbox is full. The grant may have been revoked already, so this writes nothing to the ring.
bool Link::accept(Grant grant) {
  // The peer's cells were lent with some earlier ring, and it has taken them back.
  if (CellPool* cells = endpoint_.rings().cells_for(index_)) cells->drop(std::as_bytes(std::span(&region_, 1)));
  if (!lane_.reserve(0)) return false;
  commit(transport_frame, {static_cast<std::uint64_t>(grant)}, 0);
  ring_ = RingWriter(region_.ring(ring_of(grant)), endpoint_.index());
  grant_ = grant;
  if (endpoint_.is_fenced_by(region_)) fast_path_grant_ = grant;
  return true;
}

std::byte* Link::reserve_long(std::uint32_t size) {
  CellPool* cells = endpoint_.rings().cells_for(index_);
  std::byte* cell = cells ? cells->take() : nullptr;
  in_cell_ = cell != nullptr;
  long_payload_ = cell ? cell : ring_.reserve_data(size);
  return long_payload_;
}

void Link::set_location([[maybe_unused]] std::uint32_t size) {
  ring_.set_location(long_payload_, in_cell_);
  // Memcheck will not see the other process write the cell next.
  if (in_cell_) VALGRIND_MAKE_MEM_DEFINED(long_payload_, size);
  in_cell_ = false;
}

void Link::announce_stall() { region_.stalled.join(endpoint_.index()); }

std::unique_ptr<MemoryRegistration> Link::register_memory(std::span<std::byte> memory) {
  return std::make_unique<MemcheckRegistration>(memory);
}

void Link::write(std::span<const std::byte> from, RemoteMemory to, WriteObserver& observer) {
  observer.write_ended(memory_.write(from, to.address));
}

}  // namespace starling::transport::shm
