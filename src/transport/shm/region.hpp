// One process's part of the host's shared memory: where it receives, and what others need in order to wake it.
//
// All zeros is a valid region, so a process can be sent to before it has started, and start-up needs no barrier. The
// size does not depend on the job's size. A page takes memory only once it is used, and then on the owner's NUMA node.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "transport/shm/doorbell.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/inbox.hpp"
#include "transport/shm/lease.hpp"
#include "transport/shm/reclamation.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/waiting_list.hpp"
#include "transport/shm/watermark.hpp"

namespace starling::transport::shm {

struct alignas(4096) Region {
  // The rings are numbered in this order. The small ones suffice for the peers of a stencil or a logarithmic
  // collective.
  static constexpr std::uint32_t ring_to_self = 0;
  static constexpr std::uint32_t small_ring_count = 15;
  static constexpr std::uint32_t large_ring_count = 2;
  static constexpr std::uint32_t ring_count = 1 + small_ring_count + large_ring_count;

  // The sizes of a ring's data area, in bytes. A small ring uses as little of it as its backlog needs. A cache line
  // that is still in the reader's own cache takes three times as long to write again as one that has moved out to the
  // shared cache, so a large ring goes through all of an area that exceeds a core's cache (stream-64KiB,
  // pingpong-1MiB).
  static constexpr std::uint32_t small_data_size = 256 * 1024;
  static constexpr std::uint32_t large_data_size = 2048 * 1024;

  // The bits of `wakeup_flags`.
  static constexpr std::uint32_t uses_membarrier = 1;  ///< The owner calls membarrier before sleeping.
  static constexpr std::uint32_t asleep = 2;           ///< Whoever clears this rings the doorbell.

  std::atomic<std::uint32_t> wakeup_flags;

  // The owner writes these before it first sends or sleeps.
  Doorbell::SocketName doorbell;
  pid_t pid;
  std::uint64_t token;           ///< Differs for every process.
  std::uintptr_t token_address;  ///< The address of a copy of the token in the owner's private memory.

  /// Only the host's first region uses this. The first process to start says here whether the host is oversubscribed.
  enum class HostLoad : std::uint8_t { unknown, cpu_for_each_rank, oversubscribed };
  std::atomic<HostLoad> host_load;

  alignas(contention_distance) SegmentDirectory heap;
  Reclamation reclamation;

  alignas(contention_distance) WaitingList stalled;  ///< The senders that sleep until a ring or a lane here has space.

  /// How many of the owner's threads are in a blocking call, and so will respond. A peer reads this only after it has
  /// waited for a response.
  alignas(contention_distance) std::atomic<std::uint32_t> threads_in_blocking_calls;

  alignas(contention_distance) WatermarkWords watermarks;  ///< For the owner's sends.

  /// The owner's leases of other processes' rings, by the index of the receiver.
  alignas(contention_distance) std::array<RingLease, max_processes> leases;

  Inbox inbox;
  std::array<RingMemory<small_data_size, largest_payload, 8>, 1 + small_ring_count> small_rings;
  std::array<RingMemory<large_data_size, large_data_size, CellPool::most_lent>, large_ring_count> large_rings;

  Ring ring(std::uint32_t number) {
    return number < small_rings.size() ? small_rings[number].view() : large_rings[number - small_rings.size()].view();
  }
};

}  // namespace starling::transport::shm
