// The buffers that go back and forth between two processes, each kept by whichever has last read it.
//
// A processor that reads a line which another has just written takes it over. So a payload is written fastest where the
// last one was read: the lines are in the writer's own cache, and nobody else's must be searched (pingpong-64KiB,
// exchange-1MiB). Cells are never sent back empty. Where traffic goes one way they run out, and the ring takes over.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "base/lock.hpp"

namespace starling::transport::shm {

using Cell = std::array<std::byte, 32 * 1024>;

/// Those that this process holds. The thread that polls adds to them, and any that sends takes from them.
class Cells {
 public:
  /// That either process starts with.
  static constexpr std::size_t most_at_first = 32;

  void keep(std::byte* cell) {
    const base::Lock lock(mutex_);
    held_[count_++] = cell;
  }

  /// The one most lately read, or null.
  [[nodiscard]] std::byte* take() {
    const base::Lock lock(mutex_);
    return count_ == 0 ? nullptr : held_[--count_];
  }

 private:
  std::uint32_t count_ = 0;
  std::mutex mutex_;
  std::array<std::byte*, 2 * most_at_first> held_;
};

}  // namespace starling::transport::shm
