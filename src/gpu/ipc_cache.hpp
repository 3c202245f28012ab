// Device memory that is shared between the processes of a host: the handles of this one's allocations, and its mappings
// of the others'. Both are slow to make, and so are cached.
//
// Nobody tells Starling when an allocation is freed, and its address is soon used again. So an entry counts only for
// the allocation with its id. A mapping also keeps freed memory from being reused, and so the mappings that nothing is
// using have a bound (STARLING_GPU_IPC_CACHE). Where sharing fails, these give nothing, and the caller stages the data.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <utility>

#include "gpu/driver.hpp"

namespace starling::gpu {

/// Another process's allocation, which is mapped here for as long as this exists.
class IpcMapping {
 public:
  IpcMapping(Context& context, const IpcHandle& handle)
      : context_(context), allocation_(handle.allocation), local_(context.open(handle)) {}
  IpcMapping(const IpcMapping&) = delete;
  IpcMapping& operator=(const IpcMapping&) = delete;
  ~IpcMapping() { context_.close(local_); }

  /// This process's address for an address of the owner's.
  [[nodiscard]] std::uintptr_t translate(std::uintptr_t address) const {
    return address - allocation_.address + local_;
  }
  [[nodiscard]] const Allocation& allocation() const { return allocation_; }

 private:
  Context& context_;
  Allocation allocation_;
  std::uintptr_t local_;
};

class IpcCache {
 public:
  explicit IpcCache(Context& context);

  /// The handle of the allocation that holds all these bytes, if there is one and it can be shared.
  [[nodiscard]] std::optional<IpcHandle> handle_of(std::uintptr_t address, std::size_t size);

  /// Whether it pays to map an allocation for one transfer of this size.
  [[nodiscard]] bool is_worth_mapping(const Allocation& allocation, std::size_t size) const;

  /// `owner` is any number that stands for the handle's process, which must not be this one. Null on failure.
  [[nodiscard]] std::shared_ptr<const IpcMapping> map(int owner, const IpcHandle& handle);

  // These drop mappings from the cache. Each is closed once nothing else is using it.
  void forget(int owner, const Allocation& allocation);
  void clear();

 private:
  using Key = std::pair<int, std::uint64_t>;  ///< The owner, and the allocation's address there.

  struct Entry {
    Key key;
    Allocation allocation;
    std::shared_ptr<const IpcMapping> mapping;  ///< Null if the allocation could not be mapped.
  };
  using Index = std::map<Key, std::list<Entry>::iterator>;

  Index::iterator evict(Index::iterator place);
  void evict_overlapping(int owner, const Allocation& allocation);

  Context& context_;
  std::uint64_t capacity_;  ///< In bytes.

  std::mutex mutex_;                                      ///< Guards what follows.
  std::unordered_map<std::uint64_t, IpcHandle> handles_;  ///< By the allocation's id.
  std::list<Entry> entries_;                              ///< The least recently used comes first.
  Index index_;
  std::uint64_t mapped_size_ = 0;
};

}  // namespace starling::gpu
