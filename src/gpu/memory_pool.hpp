// Starling's own memory on a device: scratch for reductions and packing, and the tables of datatypes' layouts.
//
// Blocks are kept for reuse, because freeing one waits for all the program's kernels, and because other ranks then find
// it among their IPC mappings. What is kept has a bound, since the program may need the memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>

#include "gpu/driver.hpp"

namespace starling::gpu {

class MemoryPool {
  struct Extent {
    std::uintptr_t address;
    std::size_t size;
  };

 public:
  /// In bytes.
  static constexpr std::size_t most_kept = std::size_t{256} << 20;

  /// Uninitialised memory, aligned for any kernel. No stream may be using it when it is destroyed.
  class Block {
   public:
    Block(MemoryPool& pool, std::size_t size) : pool_(pool), extent_(pool.take(size)) {
      pool_.size_in_use_ += extent_.size;
    }
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block() { pool_.give_back(extent_); }

    [[nodiscard]] std::uintptr_t address() const { return extent_.address; }

   private:
    MemoryPool& pool_;
    Extent extent_;
  };

  explicit MemoryPool(Context& context) : context_(context) {}

  /// Whether a block that is only a convenience may be taken. Those that are in use then stay within `most_kept` too.
  [[nodiscard]] bool has_room_for(std::size_t size) const { return size_in_use_ + size <= most_kept; }

  /// Frees the blocks that are not in use.
  void clear();

 private:
  Extent take(std::size_t size);
  void give_back(Extent extent);
  void keep_at_most(std::size_t size);

  Context& context_;
  std::atomic<std::size_t> size_in_use_ = 0;
  std::mutex mutex_;         ///< Guards what follows.
  std::deque<Extent> idle_;  ///< The least recently used comes first.
  std::size_t idle_size_ = 0;
};

using MemoryBlock = MemoryPool::Block;

}  // namespace starling::gpu
