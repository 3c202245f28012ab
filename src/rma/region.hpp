// The memory that one rank contributes to a window, as some rank sees it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "gpu/driver.hpp"
#include "rma/accumulate_locks.hpp"
#include "rma/exposed_memory.hpp"
#include "rma/update.hpp"
#include "rma/window_lock.hpp"

namespace starling::rma {

/// What a rank shares with the on-node origins of its region. It lies in the shared heap.
struct RegionControl {
  static std::size_t size_for(int ranks) {
    return sizeof(RegionControl) - sizeof(WindowLock) + WindowLock::size_for(ranks);
  }

  AccumulateLocks accumulate_locks;
  PublishedAttachments attachments;
  bool address_space_is_limited;             ///< The rank may then be unable to map a work queue.
  std::optional<gpu::IpcHandle> ipc_handle;  ///< Set if the region is on a GPU, and can be mapped.
  WindowLock window_lock;                    ///< This is last, because its entries follow it.
};

struct WindowRegion {
  std::byte* base = nullptr;  ///< Null unless the CPU can touch it here.
  Bytes size = 0;
  Bytes unit = 1;                    ///< The displacement unit.
  RegionControl* control = nullptr;  ///< Null unless it is mapped here. It is always mapped if the memory is.
  std::uintptr_t remote_base = 0;    ///< The base in the address space of the region's own rank.
  bool on_device = false;
  bool uses_adapter_atomics = false;  ///< See adapter_atomics.hpp.

  /// The size if accesses may be inlined (operations.hpp), and otherwise negative. It is read and cleared atomically.
  mutable Bytes inline_size = -1;

  [[nodiscard]] Bytes inline_limit() const { return std::atomic_ref(inline_size).load(std::memory_order_relaxed); }
  void forbid_inline_access() { std::atomic_ref(inline_size).store(-1, std::memory_order_relaxed); }

  /// The region must have a base, or be this rank's own part of a dynamic window.
  [[nodiscard]] AddressableRegion addressable() const {
    return {reinterpret_cast<std::uintptr_t>(base), control->accumulate_locks};
  }
};

}  // namespace starling::rma
