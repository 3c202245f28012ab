// Tracks the memory that pending operations will write, to detect another operation that would read or write the
// same byte.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "check/byte_runs.hpp"
#include "check/findings.hpp"

namespace starling::check {

/// Registers a call's receive buffers for the lifetime of this object. The constructor reports any overlap within a
/// buffer, between two of the buffers, or with another PendingWrite. The buffers' datatypes must outlive this object.
class PendingWrite {
 public:
  PendingWrite(std::span<const Buffer> buffers, const CallSite& its_site, const char* its_name, bool is_readable_early);
  PendingWrite(const PendingWrite&) = delete;
  PendingWrite& operator=(const PendingWrite&) = delete;
  ~PendingWrite();

  struct WriteRegion {
    Buffer buffer;
    std::uintptr_t end;  ///< The end of the buffer's bounding interval.
    const PendingWrite* owner;
    std::size_t index;  ///< The buffer's position among its owner's buffers.
  };
  /// The key is the start of the buffer's bounding interval.
  using WriteRegions = std::multimap<std::uintptr_t, WriteRegion>;

  const CallSite site;
  const char* const name;     ///< What a finding calls the buffers.
  const bool readable_early;  ///< See BufferUse.

 private:
  void report_overlap(const WriteRegion& own, const WriteRegion& other, std::uintptr_t address) const;

  std::vector<WriteRegions::iterator> regions_;
};

/// Reports a buffer that a call reads, if a PendingWrite has some of its bytes. `own` is the call's own, or null.
void check_not_being_written(std::span<const Buffer> buffers, const CallSite& site, const char* name,
                             const PendingWrite* own);

/// The buffers of every PendingWrite, indexed by address. Callers must hold the mutex.
struct PendingWriteIndex {
  /// A buffer of up to `count` elements of this datatype is known not to overlap itself.
  struct DisjointType {
    Ref<const datatype::Datatype> type;
    Count count = 0;
  };

  /// Regions are grouped by length, in powers of two. Within a group, only the regions that start shortly before an
  /// address can contain it.
  PendingWrite::WriteRegions& regions_for(std::uintptr_t length);

  /// Returns the address of a byte at which the buffer overlaps itself, if there is one.
  std::optional<std::uintptr_t> byte_covered_twice(Buffer buffer);

  /// Calls `found` with the first region that shares a byte with the buffer, and with that byte's address.
  void find_overlap(ByteInterval bounds, const Buffer& buffer, auto found);

  std::mutex mutex;
  std::array<PendingWrite::WriteRegions, 64> by_length;
  std::uint64_t used_levels = 0;
  std::array<DisjointType, 64> disjoint_types;  ///< A cache, indexed by the datatype's handle.
};

}  // namespace starling::check
