#include "comm/memory.hpp"

#include <bit>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"
#include "base/singleton.hpp"
#include "base/system_file.hpp"
#include "transport/shm/heap.hpp"

namespace starling::comm {
namespace {

/// The live blocks from MPI_Alloc_mem. The one instance is created on first use and never destroyed, because the
/// program's exit handlers may still use or free its memory.
struct Allocations {
  struct Block {
    std::unique_ptr<transport::shm::HeapBlock> memory;
    Bytes size;
  };

  std::mutex mutex;
  std::unordered_map<const void*, Block> blocks;
};

}  // namespace

std::size_t alignment_from(const Info* hints) {
  constexpr std::string_view key = "mpi_minimum_memory_alignment";
  const auto text = find_hint(hints, key);
  if (!text) return 1;
  const std::size_t alignment = base::parse_number<std::size_t>(*text).value_or(0);
  if (!std::has_single_bit(alignment)) {
    fail(ErrorClass::info_value, "{} is \"{}\", but it must be a power of two", key, *text);
  }
  return alignment;
}

void* allocate_memory(Bytes size, const Info* hints) {
  auto block = std::make_unique<transport::shm::HeapBlock>(size, alignment_from(hints));
  void* address = block->address();
  auto& allocations = base::singleton<Allocations>();
  const base::Lock lock(allocations.mutex);
  allocations.blocks.emplace(address, Allocations::Block{std::move(block), size});
  return address;
}

Bytes allocation_size(const void* address) {
  auto& allocations = base::singleton<Allocations>();
  const base::Lock lock(allocations.mutex);
  const auto found = allocations.blocks.find(address);
  return found != allocations.blocks.end() ? found->second.size : 0;
}

void free_memory(void* address) {
  auto& allocations = base::singleton<Allocations>();
  const base::Lock lock(allocations.mutex);
  if (address && allocations.blocks.erase(address) == 0) {
    fail(ErrorClass::base, "base is {}, which is not from MPI_Alloc_mem or has been freed", address);
  }
}

}  // namespace starling::comm
