// What the tests of the stand-in and of Starling's GPU layer share, which includes `main`. It uses only the driver.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "cuda_driver.hpp"

namespace gpu_test {

using cuda_driver::DevicePointer;
using cuda_driver::Repeat;
using cuda_driver::Result;
using Memory = std::vector<std::byte>;

inline constexpr std::size_t mebibyte = 1 << 20;

/// In MiB. `main` sets STARLING_GPU_IPC_CACHE to this, so that tests can fill the cache.
inline constexpr std::size_t ipc_cache_size = 16;

inline const cuda_driver::Driver& cuda() { return cuda_driver::driver(); }

/// The first GPU's primary context is current during each test.
class GpuTest : public testing::Test {
 protected:
  void SetUp() override { context = cuda().use_gpu(0); }

  cuda_driver::ContextHandle context = nullptr;
};

#define SKIP_WITHOUT_STAND_IN() \
  if (!gpu_test::cuda().is_stand_in()) GTEST_SKIP() << "needs the stand-in for the CUDA driver"

/// Runs checks in a new process of this program, which has not loaded the driver unless the test's set-up does.
void in_fresh_process(const std::function<void()>& checks);

/// Destroys the first GPU's primary context, and makes a new one current.
void reset_gpu();

// These need a current context.
void write_memory(DevicePointer to, std::span<const std::byte> from);
Memory read_memory(DevicePointer from, std::size_t size);

/// Whether the driver knows an address.
bool is_allocated(DevicePointer address);
unsigned long long buffer_id_of(DevicePointer address);

inline Memory filled(std::size_t size, int value) { return Memory(size, static_cast<std::byte>(value)); }

/// Counts a function's calls from now on, or all calls if it is null.
class CallCounter {
 public:
  explicit CallCounter(const char* function) : function_(function), before_(cuda().call_count(function)) {}
  [[nodiscard]] std::int64_t calls() const { return cuda().call_count(function_) - before_; }

 private:
  const char* function_;
  std::int64_t before_;
};

/// Makes a function's nth next call fail, if that comes within this scope.
class InjectedFailure {
 public:
  InjectedFailure(const char* function, Result result, int nth = 1, Repeat repeat = Repeat::once)
      : function_(function) {
    cuda().fail_call(function, nth, result, repeat);
  }
  InjectedFailure(const InjectedFailure&) = delete;
  InjectedFailure& operator=(const InjectedFailure&) = delete;
  ~InjectedFailure() { cuda().fail_call(function_, 1, Result::success, Repeat::once); }

 private:
  const char* function_;
};

/// Memory of the current context, which must be current again when this is destroyed.
class GpuMemory {
 public:
  /// Mapped memory is from the virtual-memory calls, with an allocation for each granule.
  enum class Kind { device, managed, pinned, pool, mapped, mapped_on_host };

  explicit GpuMemory(std::size_t size, Kind kind = Kind::device);
  explicit GpuMemory(std::span<const std::byte> contents, Kind kind = Kind::device);
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory();

  [[nodiscard]] DevicePointer address() const { return address_; }
  [[nodiscard]] Memory contents() const { return read_memory(address_, size_); }

 private:
  void map_granules();

  std::size_t size_;
  Kind kind_;
  DevicePointer address_ = 0;
  std::size_t granule_ = 0;
  std::size_t mapped_size_ = 0;
};

/// Another process, which allocates device memory on request. It lets no other process of its user trace it.
class MemoryOwner {
 public:
  struct Shared {
    unsigned long long id;
    DevicePointer address;
    std::size_t size;
    cuda_driver::IpcMemHandle handle;
  };

  explicit MemoryOwner(int gpu = 0);
  MemoryOwner(const MemoryOwner&) = delete;
  MemoryOwner& operator=(const MemoryOwner&) = delete;
  ~MemoryOwner();

  /// Every byte has the value.
  [[nodiscard]] Shared allocate(std::size_t size, int value) const;
  void free(const Shared& memory) const;
  [[nodiscard]] int first_byte(const Shared& memory) const;
  [[nodiscard]] std::size_t free_memory() const;

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

}  // namespace gpu_test
