// Direct copies from and to the memory of one process on this host, which takes no part in them. A copy is a memcpy for
// the shared heap, and otherwise goes by cross-memory attach (CMA), unless the kernel forbids that.
//
// A process that has ended may have given its id to another, and its heap may have been reclaimed. The launcher's
// notice comes before either. So nothing is written to a process that has a notice, and a read counts only if there is
// still none after it.
#pragma once

#include <sys/uio.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "job/group.hpp"
#include "transport/shm/region.hpp"

namespace starling::transport::shm {

class PeerMemory {
 public:
  PeerMemory(const Region& region, job::Process process) : region_(region), process_(process) {}

  /// Whether the kernel lets this process access the peer's memory. Ask only after a frame has come from the peer.
  [[nodiscard]] bool can_copy();
  /// Asks the kernel again. A process that is dying fails this before there is a notice about it.
  [[nodiscard]] bool responds();

  /// This process's address for these bytes of the peer's memory, or null unless they are in the shared heap.
  [[nodiscard]] std::byte* map(std::uintptr_t address, std::size_t size) const {
    return region_.heap.find(address, size);
  }

  /// Whether these bytes of the peer's memory are in the shared heap, so that a copy needs no system call.
  [[nodiscard]] bool maps(std::uintptr_t address, std::size_t size) const { return region_.heap.find(address, size); }

  /// Whether this process can read these bytes in either way.
  [[nodiscard]] bool can_read(std::uintptr_t address, std::size_t size) { return maps(address, size) || can_copy(); }

  // These return false if the copy failed, wholly or in part. If the kernel refused, can_copy is then false too.
  [[nodiscard]] bool read(std::uintptr_t from, std::span<std::byte> to);
  [[nodiscard]] bool write(std::span<const std::byte> from, std::uintptr_t to);

 private:
  friend class CopyBatch;

  [[nodiscard]] bool has_ended() const;

  const Region& region_;
  job::Process process_;
  std::optional<bool> can_copy_;
};

/// Many copies in one direction by cross-memory attach, in as few system calls as possible. They are made in order, and
/// must be less than 2 GiB in all.
class CopyBatch {
 public:
  enum class Direction : bool { read, write };

  CopyBatch(PeerMemory& memory, Direction direction) : memory_(memory), direction_(direction) {}

  void add(std::span<std::byte> local, std::uintptr_t remote);

  /// Makes the remaining copies. Returns false if any copy of the batch has failed, after which can_copy is false too.
  [[nodiscard]] bool finish();

  /// The bytes that have been copied. They are the first ones that were added.
  [[nodiscard]] std::size_t copied() const { return copied_; }

 private:
  /// The ranges of one side. The kernel pins the pages of each remote range separately, so those that touch are merged.
  struct Ranges {
    void add(void* start, std::size_t size);
    [[nodiscard]] bool full() const { return count == list.size(); }

    std::array<iovec, 256> list;  ///< The kernel allows IOV_MAX, but this many already dwarf the cost of the call.
    std::size_t count = 0;
  };

  void submit();

  PeerMemory& memory_;
  Direction direction_;
  Ranges local_;
  Ranges remote_;
  std::size_t added_ = 0;
  std::size_t copied_ = 0;
  bool failed_ = false;
};

}  // namespace starling::transport::shm
