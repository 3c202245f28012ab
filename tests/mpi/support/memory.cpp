#include "support/memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/large_count.hpp"
#include "support/world.hpp"

namespace mpi_test {
namespace {

constexpr MPI_Aint guard_bytes = 128;

MPI_Aint unit_size(MPI_Datatype unit) {
  int size = 0;
  MPI_Type_size(unit, &size);
  return size;
}

/// Calls visit(offset in memory, offset in the data, length) for each run of the first `size` bytes of data.
template <typename Visit>
void for_each_run(const Block& block, MPI_Aint size, Visit visit) {
  const std::vector<Run>& runs = block.layout.runs();
  if (size == 0) return;
  if (runs.size() == 1 && runs[0].length == block.layout.extent()) return visit(block.offset + runs[0].offset, 0, size);
  for (MPI_Aint done = 0, element = block.offset;; element += block.layout.extent()) {
    for (const Run& run : runs) {
      visit(element + run.offset, done, std::min(run.length, size - done));
      done += run.length;
      if (done >= size) return;
    }
  }
}

}  // namespace

bool is_predefined(MPI_Datatype type) {
  Answer ignored;
  int combiner = MPI_UNDEFINED;
#if MPI_VERSION >= 4
  MPI_Type_get_envelope_c(type, ignored, ignored, ignored, ignored, &combiner);
#else
  MPI_Type_get_envelope(type, ignored, ignored, ignored, &combiner);
#endif
  return combiner == MPI_COMBINER_NAMED;
}

Layout::Shared::~Shared() {
  if (!is_predefined(type)) MPI_Type_free(&type);
}

Layout::Layout(MPI_Datatype type, std::vector<Run> runs, MPI_Aint extent)
    : shared_(std::make_shared<Shared>()), extent_(extent) {
  MPI_Type_commit(&type);
  for (const Run& run : runs) size_ += static_cast<int>(run.length);
  shared_->type = type;
  shared_->runs = std::move(runs);
}

Layout Layout::plain(MPI_Datatype unit) { return {unit, {{0, unit_size(unit)}}, unit_size(unit)}; }

Layout Layout::contiguous(MPI_Datatype unit, int units) {
  MPI_Datatype type;
  MPI_Type_contiguous(units, unit, &type);
  return {type, {{0, units * unit_size(unit)}}, units * unit_size(unit)};
}

Layout Layout::gapped(MPI_Datatype unit, int units, Random& random) {
  const MPI_Aint size = unit_size(unit);
  const int length = 1 + random.magnitude(std::min(units - 1, 20'000));
  const int stride = length + random.between(1, 3);
  const int blocks = units / length;
  const int rest = units % length;
  const MPI_Aint first = (rest + random.between(0, 2)) * size;
  const MPI_Aint extent = first + size * blocks * stride;

  MPI_Datatype parts[] = {MPI_DATATYPE_NULL, unit};
  const int lengths[] = {1, rest};
  const MPI_Aint offsets[] = {first, 0};
  MPI_Datatype joined;
  MPI_Datatype type;
  MPI_Type_vector(blocks, length, stride, unit, &parts[0]);
  MPI_Type_create_struct(2, lengths, offsets, parts, &joined);
  MPI_Type_create_resized(joined, 0, extent, &type);
  MPI_Type_free(&joined);
  MPI_Type_free(&parts[0]);

  std::vector<Run> runs(blocks);
  for (int block = 0; block < blocks; ++block) runs[block] = {first + size * block * stride, size * length};
  if (rest > 0) runs.push_back({0, size * rest});
  return {type, std::move(runs), extent};
}

Memory::Memory(std::vector<Block> blocks, int misalignment, std::optional<Placement> placement)
    : blocks_(std::move(blocks)) {
  MPI_Aint low = 0;
  MPI_Aint high = 0;
  for (const Block& block : blocks_) {
    const MPI_Aint last = std::max(block.count - 1, 0) * block.layout.extent();
    for (const Run& run : block.layout.runs()) {
      low = std::min(low, block.offset + run.offset + std::min<MPI_Aint>(last, 0));
      high = std::max(high, block.offset + run.offset + run.length + std::max<MPI_Aint>(last, 0));
    }
  }
  origin_ = (1 + (guard_bytes - 1 - low) / guard_bytes) * guard_bytes + misalignment;

  // No two buffers have the same noise, so a gap that is copied from one to another shows.
  thread_local Random noise(world_rank());
  expected_ = noise.bytes(origin_ + high + guard_bytes);
  actual_ = Storage(expected_, placement ? *placement : next_placement(expected_.size()));
}

Memory Memory::of_bytes(int size, Shape shape, Random& random) {
  const int misalignment = random.below(16);
  if (shape == Shape::contiguous) return Memory({{Layout::plain(MPI_BYTE), size}}, misalignment);
  if (shape == Shape::spaced || size == 0) return Memory({{Layout::gapped(MPI_BYTE, 1, random), size}}, misalignment);
  return Memory({{Layout::gapped(MPI_BYTE, size, random), 1}}, misalignment);
}

Bytes Memory::read(int block) const {
  const MPI_Aint size = MPI_Aint{blocks_[block].count} * blocks_[block].layout.size();
  Bytes data(size);
  const Bytes& image = actual_.contents();
  for_each_run(blocks_[block], size, [&](MPI_Aint offset, MPI_Aint done, MPI_Aint length) {
    std::memcpy(&data[done], &image[origin_ + offset], length);
  });
  return data;
}

void Memory::spread(const Bytes& data, const Block& block, Bytes& image) const {
  expect(std::ssize(data) <= MPI_Aint{block.count} * block.layout.size());
  for_each_run(block, std::ssize(data), [&](MPI_Aint offset, MPI_Aint done, MPI_Aint length) {
    std::memcpy(&image[origin_ + offset], &data[done], length);
  });
}

void Memory::write(const Bytes& data, int block) {
  actual_.change([&](Bytes& image) { spread(data, blocks_[block], image); });
  should_hold(data, block);
}

void Memory::should_hold(const Bytes& data, int block) { spread(data, blocks_[block], expected_); }

void Memory::verify(Where where) const {
  const Bytes& image = actual_.contents();
  if (image == expected_) return;
  const auto [actual, expected] = std::mismatch(image.begin(), image.end(), expected_.begin());
  fail("the byte at offset " + std::to_string(actual - image.begin() - origin_) + " is " + std::to_string(*actual) +
           ", but should be " + std::to_string(*expected) + " (count " + std::to_string(count()) + ", element size " +
           std::to_string(blocks_[0].layout.size()) + ", extent " + std::to_string(blocks_[0].layout.extent()) +
           ", in " + actual_.placement().name() + ")",
       where);
}

void Memory::verify(const Bytes& data, Where where) {
  should_hold(data);
  verify(where);
}

}  // namespace mpi_test
