#include "datatype/scratch.hpp"

#include "gpu/device.hpp"

namespace starling::datatype {

std::uintptr_t ScratchBuffer::address_on_device() {
  try {
    if (!memory_ && size_ > 0) memory_ = new gpu::MemoryBlock(device_->memory(), size_);
  } catch (const gpu::Error&) {
    memory_ = nullptr;  // If more is wrong than a lack of memory, the next copy will say so.
  }
  if (memory_) return static_cast<gpu::MemoryBlock*>(memory_)->address();
  device_ = nullptr;
  return 0;
}

void ScratchBuffer::free_on_device() { delete static_cast<gpu::MemoryBlock*>(memory_); }

}  // namespace starling::datatype
