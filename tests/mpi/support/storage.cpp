#include "support/storage.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "support/checks.hpp"
#include "support/world.hpp"

namespace mpi_test {
namespace {

/// A machine may have little managed memory to spare.
constexpr std::size_t most_managed_bytes = 2 << 20;

std::string_view memory_setting() {
  static const char* const text = std::getenv("MPI_TEST_MEMORY");
  return text ? text : "";
}

thread_local Random placements(seed());

}  // namespace

bool uses_gpu_memory() { return !memory_setting().empty(); }

Placement next_placement(std::size_t size) {
  using enum MemoryKind;
  if (!uses_gpu_memory()) return {system};
  if (memory_setting() == "device") return {device};
  if (memory_setting() != "mixed") fail("MPI_TEST_MEMORY must be device or mixed");

  // Plain device memory is the commonest, since the fast paths need it at both ends.
  constexpr MemoryKind kinds[] = {system, system, system, pinned,  device, device,
                                  device, device, device, managed, pool,   virtual_range};
  // The rank counts here too, since the threads that a test starts all have the same generator.
  Random random = placements.split().branch(world_rank());
  const MemoryKind kind = random.pick(kinds);
  if (kind == system) return {system};
  return {kind == managed && size > most_managed_bytes ? device : kind, random.one_in(4) && gpu_count() > 1 ? 1 : 0};
}

void seed_placements(Random random) { placements = random; }

Storage::Storage(Bytes contents, Placement placement) : placement_(placement), image_(std::move(contents)) {
  if (placement.kind == MemoryKind::system) return;
  gpu_memory_ = allocate_gpu_memory(placement, std::max<std::size_t>(size(), 1));
  write(0, image_.data(), size());
}

Bytes Storage::read(std::size_t offset, std::size_t size) const {
  expect(offset + size <= image_.size());
  if (!gpu_memory_) return {image_.data() + offset, image_.data() + offset + size};
  Bytes bytes(size);
  if (size > 0) copy_gpu_memory(placement_.gpu, bytes.data(), gpu_memory_.get() + offset, size);
  return bytes;
}

void Storage::write(std::size_t offset, const void* bytes, std::size_t size) {
  expect(offset + size <= image_.size());
  if (size == 0) return;
  if (gpu_memory_) return copy_gpu_memory(placement_.gpu, gpu_memory_.get() + offset, bytes, size);
  std::memcpy(image_.data() + offset, bytes, size);
}

const Bytes& Storage::contents() const {
  fetch();
  return image_;
}

void Storage::fetch() const {
  if (gpu_memory_ && !image_.empty()) copy_gpu_memory(placement_.gpu, image_.data(), gpu_memory_.get(), size());
}

}  // namespace mpi_test
