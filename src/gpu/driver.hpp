// What a vendor's GPU driver must do for Starling: say whose memory an address is, copy, run the two kernels, and share
// allocations between processes. gpu/cuda/ implements it, and gpu/drivers.cpp lists the implementations.
//
// Any thread may make any of these calls, whatever it has made current in the vendor's API, and they leave that as it
// was. A call that fails throws a gpu::Error.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "gpu/kernels.hpp"

namespace starling::gpu {

/// Its sentence names the driver's call. It belongs to one operation, and so need not end the job.
class Error : public base::Error {
 public:
  using base::Error::Error;
};

/// The driver cannot compile kernels on this machine, so their work must be done by copies.
class NoKernels : public Error {
 public:
  using Error::Error;
};

/// A queue of work on a device, which is not ordered with any of the program's. One thread uses it at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  // Each address is of this device's memory, of memory that it has mapped, or of its pinned host memory.
  virtual void start_copy(std::uintptr_t from, std::uintptr_t to, std::size_t size) = 0;
  virtual void start(const CopyKernel& kernel) = 0;
  virtual void start(const ReductionKernel& kernel) = 0;

  /// Waits for all that has been started, whose results are then visible to the host and to every other stream.
  virtual void wait() = 0;
};

/// A whole block of a device's memory, as the driver gave it to the program.
struct Allocation {
  std::uint64_t id = 0;  ///< Unlike the address, this is never used again in the process.
  std::uint64_t address = 0;
  std::uint64_t size = 0;

  [[nodiscard]] bool contains(std::uint64_t start, std::uint64_t length) const {
    return start >= address && length <= size && start - address <= size - length;
  }
};

/// Identifies a GPU in every process, whichever GPUs each can see.
using Uuid = std::array<std::byte, 16>;

/// What another process of the host needs in order to map an allocation.
struct IpcHandle {
  Allocation allocation;
  Uuid gpu{};
  std::array<std::byte, 64> bytes{};
};

/// One of the program's contexts on a GPU. It stays valid, but must not be used, once the program has destroyed that.
class Context {
 public:
  virtual ~Context() = default;

  /// The GPU's number in the vendor's API.
  [[nodiscard]] virtual int ordinal() const = 0;
  [[nodiscard]] virtual const Uuid& uuid() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Stream> make_stream() = 0;

  /// Host memory that the device's copies and kernels reach at the same address. It lasts as long as the context.
  [[nodiscard]] virtual std::byte* allocate_pinned(std::size_t size) = 0;

  [[nodiscard]] virtual std::uintptr_t allocate(std::size_t size) = 0;
  /// Does nothing if the context has been destroyed.
  virtual void free(std::uintptr_t address) noexcept = 0;

  /// The allocation that holds an address, unless it is of a kind that cannot be shared.
  [[nodiscard]] virtual std::optional<Allocation> shareable_allocation(std::uintptr_t address) = 0;
  [[nodiscard]] virtual IpcHandle ipc_handle(const Allocation& allocation) = 0;
  /// Maps another process's allocation, and returns its address here.
  [[nodiscard]] virtual std::uintptr_t open(const IpcHandle& handle) = 0;
  virtual void close(std::uintptr_t address) noexcept = 0;

  /// Prepares the allocation that holds an address for a network adapter's direct access, and calls `register_it` in
  /// whatever state the adapter's library needs in order to ask the driver about that memory.
  virtual void share_with_adapter(std::uintptr_t /*address*/, const std::function<void()>& register_it) {
    register_it();
  }
};

class Device;

enum class MemoryKind : std::uint8_t { system, pinned, device, managed };

struct Location {
  MemoryKind kind = MemoryKind::system;
  Device* device = nullptr;  ///< Null if the CPU is to touch the memory itself.
};

class Driver {
 public:
  virtual ~Driver() = default;

  /// Host memory costs one query of the driver. This makes no context, and does not initialise the driver.
  [[nodiscard]] virtual Location locate(std::uintptr_t address) = 0;

  /// Calls Device::drop_caches for each of its devices.
  virtual void drop_caches() = 0;

  /// Throws an Error that says why, if the driver lacks something that Starling needs.
  virtual void require_complete() const = 0;

  /// A line for the driver, and one for each GPU. This initialises the driver, and so is not for a program's process.
  [[nodiscard]] virtual std::vector<std::string> describe() = 0;
};

}  // namespace starling::gpu
