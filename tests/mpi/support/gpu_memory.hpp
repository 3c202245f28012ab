// The kinds of memory that the CUDA driver gives. Only calls of the real driver are made, so this works on a GPU too.
//
// Any thread may call these functions, and they leave its current context as it was.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace mpi_test {

enum class MemoryKind { system, pinned, device, managed, pool, virtual_range };

struct Placement {
  [[nodiscard]] std::string name() const;

  MemoryKind kind = MemoryKind::system;
  int gpu = 0;
};

using GpuMemory = std::unique_ptr<unsigned char, std::function<void(unsigned char*)>>;

/// Loads and initialises the driver. It fails the test if there is no GPU. With MPI_TEST_DENIED set to the name of one
/// of the driver's functions, the stand-in refuses every call of that.
int gpu_count();

/// While it lives, the GPU's primary context is current on this thread.
class CurrentGpu {
 public:
  explicit CurrentGpu(int gpu);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();
};

/// The kind is not `system`. The middle of a virtual range is the boundary between two of the driver's allocations.
GpuMemory allocate_gpu_memory(Placement placement, std::size_t size);

/// Either address may be of system memory. The bytes are visible to every stream when this returns.
void copy_gpu_memory(int gpu, void* to, const void* from, std::size_t size);

/// Destroys the GPU's primary context and makes another, as cudaDeviceReset does. No GpuMemory may be left there.
void reset_gpu(int gpu);

}  // namespace mpi_test
