// Bytes for MPI to work on, in the kind of memory that MPI_TEST_MEMORY asks for.
//
//   unset    the program's own heap
//   device   plain memory of the first GPU
//   mixed    a random kind for each buffer, which differs between the ranks, and sometimes a second GPU's
//
// The CPU may be unable to touch these bytes, so a test reads and writes them only through the functions here. Each of
// those has finished its copy when it returns. The first buffer on a GPU loads the driver, which is after MPI_Init.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "support/gpu_memory.hpp"
#include "support/random.hpp"

namespace mpi_test {

/// Whether MPI_TEST_MEMORY is set.
bool uses_gpu_memory();

/// Where this thread's next buffer is to go.
Placement next_placement(std::size_t size);

/// Seeds this thread's placements, so that a test gets the same ones whichever tests have run before it.
void seed_placements(Random random);

/// Its address stays the same when it is moved. Memory of a GPU has at least the alignment that the heap gives.
class Storage {
 public:
  Storage() = default;
  explicit Storage(const Bytes& contents) : Storage(contents, next_placement(contents.size())) {}
  Storage(Bytes contents, Placement placement);

  [[nodiscard]] unsigned char* data() { return gpu_memory_ ? gpu_memory_.get() : image_.data(); }
  [[nodiscard]] std::size_t size() const { return image_.size(); }
  [[nodiscard]] Placement placement() const { return placement_; }

  /// These touch no other bytes, so MPI or another thread may be at work on those meanwhile.
  [[nodiscard]] Bytes read(std::size_t offset, std::size_t size) const;
  void write(std::size_t offset, const void* bytes, std::size_t size);

  /// All the bytes as they are now. The reference is good until the next call.
  [[nodiscard]] const Bytes& contents() const;

  /// Calls edit(Bytes&) on all the bytes, and keeps its changes. It must leave their number as it is.
  void change(const auto& edit) {
    fetch();
    edit(image_);
    if (gpu_memory_) write(0, image_.data(), image_.size());
  }

 private:
  void fetch() const;

  Placement placement_;
  mutable Bytes image_;  ///< System memory is this itself.
  GpuMemory gpu_memory_;
};

/// Storage for a test that would otherwise pass a std::vector to MPI.
template <typename T>
class Array {
 public:
  explicit Array(const std::vector<T>& values) : storage_(Bytes(values.size() * sizeof(T))) { set(values); }
  Array(const std::vector<T>& values, Placement placement) : storage_(Bytes(values.size() * sizeof(T)), placement) {
    set(values);
  }

  [[nodiscard]] T* data() { return reinterpret_cast<T*>(storage_.data()); }
  [[nodiscard]] int size() const { return static_cast<int>(storage_.size() / sizeof(T)); }

  [[nodiscard]] std::vector<T> get() const { return get(0, size()); }
  [[nodiscard]] std::vector<T> get(int first, int count) const {
    std::vector<T> values(count);
    const Bytes bytes = storage_.read(first * sizeof(T), count * sizeof(T));
    if (count > 0) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
    return values;
  }

  void set(const std::vector<T>& values, int first = 0) {
    storage_.write(first * sizeof(T), values.data(), values.size() * sizeof(T));
  }

 private:
  Storage storage_;
};

}  // namespace mpi_test
