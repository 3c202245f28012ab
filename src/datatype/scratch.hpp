// Working memory for packed data, on the host or on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/pool.hpp"
#include "datatype/buffer.hpp"

namespace starling::datatype {

/// Uninitialised memory that is allocated on first use. If the device has none to give, it is the host's.
class ScratchBuffer {
 public:
  explicit ScratchBuffer(Bytes size, gpu::Device* device = nullptr) : size_(size), device_(device) {}
  ScratchBuffer(const ScratchBuffer&) = delete;
  ScratchBuffer& operator=(const ScratchBuffer&) = delete;
  ~ScratchBuffer() {
    if (memory_) device_ ? free_on_device() : base::Pool::free(memory_, size_);
  }

  /// All of it, as bytes.
  Buffer all() {
    if (device_) [[unlikely]] {
      if (const std::uintptr_t address = address_on_device()) return Buffer::of_bytes(address, size_, device_);
    }
    return Buffer::of_bytes(bytes().data(), size_);
  }

  Buffer part(Bytes offset, Bytes size) { return all().part(offset, size); }

  /// Only for scratch that was given no device.
  std::span<std::byte> bytes() {
    if (!memory_ && size_ > 0) memory_ = base::Pool::allocate(size_);
    return {static_cast<std::byte*>(memory_), static_cast<std::size_t>(size_)};
  }

 private:
  /// Zero, and the scratch then has no device, if there is no such memory.
  std::uintptr_t address_on_device();
  void free_on_device();

  void* memory_ = nullptr;  ///< With a device, this is a gpu::MemoryBlock.
  Bytes size_;
  gpu::Device* device_;
};

}  // namespace starling::datatype

namespace starling {
using datatype::ScratchBuffer;
}
