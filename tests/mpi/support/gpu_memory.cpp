#include "support/gpu_memory.hpp"

#include <cstdlib>
#include <map>
#include <mutex>

#include "cuda_driver.hpp"
#include "support/checks.hpp"

namespace mpi_test {
namespace {

using cuda_driver::address_of;
using cuda_driver::DevicePointer;
using cuda_driver::driver;

/// A GPU's primary context is retained on first use, and is then kept.
class PrimaryContexts {
 public:
  cuda_driver::ContextHandle of(int gpu) {
    const std::lock_guard lock(mutex_);
    cuda_driver::ContextHandle& context = contexts_[gpu];
    if (!context) driver().primary_ctx_retain(&context, handle_of(gpu));
    return context;
  }

  void reset(int gpu) {
    const std::lock_guard lock(mutex_);
    if (contexts_.erase(gpu) > 0) driver().primary_ctx_release(handle_of(gpu));
    driver().primary_ctx_reset(handle_of(gpu));
  }

 private:
  static cuda_driver::DeviceHandle handle_of(int gpu) {
    expect(gpu < gpu_count());
    cuda_driver::DeviceHandle device = 0;
    driver().device_get(&device, gpu);
    return device;
  }

  std::mutex mutex_;
  std::map<int, cuda_driver::ContextHandle> contexts_;
};

PrimaryContexts primary_contexts;

void on_gpu(int gpu, const auto& work) {
  const CurrentGpu current(gpu);
  work();
}

int start_driver() {
  const int count = driver().gpu_count();
  if (count == 0) fail("there is no CUDA driver, or it has no GPU");
  if (const char* denied = std::getenv("MPI_TEST_DENIED")) {
    expect(driver().is_stand_in());
    driver().fail_call(denied, 1, cuda_driver::Result::not_supported, cuda_driver::Repeat::from_then_on);
  }
  return count;
}

GpuMemory owning(DevicePointer address, int gpu, const auto& release) {
  return {reinterpret_cast<unsigned char*>(address),
          [gpu, release](unsigned char* /*bytes*/) { on_gpu(gpu, release); }};
}

GpuMemory map_virtual_range(int gpu, std::size_t size) {
  cuda_driver::AllocationProperties properties;
  properties.location.id = gpu;
  std::size_t granule = 0;
  driver().mem_get_allocation_granularity(&granule, &properties, cuda_driver::Granularity::minimum);
  const std::size_t before_middle = size / 2 / alignof(std::max_align_t) * alignof(std::max_align_t);
  const std::size_t half = (size - before_middle + granule - 1) / granule * granule;

  DevicePointer start = 0;
  driver().mem_address_reserve(&start, 2 * half, 0, 0, 0);
  for (const DevicePointer part : {start, start + half}) {
    cuda_driver::AllocationHandle allocation = 0;
    driver().mem_create(&allocation, half, &properties, 0);
    driver().mem_map(part, half, 0, allocation, 0);
    driver().mem_release(allocation);
  }
  const cuda_driver::AccessDescription access{properties.location};
  driver().mem_set_access(start, 2 * half, &access, 1);
  return owning(start + half - before_middle, gpu, [start, half] {
    for (const DevicePointer part : {start, start + half}) driver().mem_unmap(part, half);
    driver().mem_address_free(start, 2 * half);
  });
}

GpuMemory allocate_in_context(Placement placement, std::size_t size) {
  if (placement.kind == MemoryKind::virtual_range) return map_virtual_range(placement.gpu, size);
  if (placement.kind == MemoryKind::pinned) {
    void* pinned = nullptr;
    driver().mem_host_alloc(&pinned, size, 0);
    return owning(address_of(pinned), placement.gpu, [pinned] { driver().mem_free_host(pinned); });
  }
  DevicePointer address = 0;
  if (placement.kind == MemoryKind::pool) {
    driver().mem_alloc_async(&address, size, nullptr);
    driver().stream_synchronize(nullptr);
    return owning(address, placement.gpu, [address] { driver().mem_free_async(address, nullptr); });
  }
  if (placement.kind == MemoryKind::managed) {
    driver().mem_alloc_managed(&address, size, cuda_driver::mem_attach_global);
  } else {
    driver().mem_alloc(&address, size);
  }
  return owning(address, placement.gpu, [address] { driver().mem_free(address); });
}

}  // namespace

std::string Placement::name() const {
  const char* const kinds[] = {"system", "pinned", "device", "managed", "pool", "virtual"};
  const std::string memory = std::string(kinds[static_cast<int>(kind)]) + " memory";
  return kind == MemoryKind::system ? memory : memory + " of GPU " + std::to_string(gpu);
}

int gpu_count() {
  static const int count = start_driver();
  return count;
}

CurrentGpu::CurrentGpu(int gpu) { driver().ctx_push_current(primary_contexts.of(gpu)); }

// NOLINTNEXTLINE(bugprone-exception-escape): if this fails, no later test could be trusted.
CurrentGpu::~CurrentGpu() {
  cuda_driver::ContextHandle popped = nullptr;
  driver().ctx_pop_current(&popped);
}

GpuMemory allocate_gpu_memory(Placement placement, std::size_t size) {
  GpuMemory memory;
  on_gpu(placement.gpu, [&] { memory = allocate_in_context(placement, size); });
  return memory;
}

void copy_gpu_memory(int gpu, void* to, const void* from, std::size_t size) {
  on_gpu(gpu, [&] { driver().copy_and_wait(address_of(to), address_of(from), size); });
}

void reset_gpu(int gpu) {
  primary_contexts.reset(gpu);
  primary_contexts.of(gpu);
}

}  // namespace mpi_test
