// What the unit tests of src/gpu and of the device code in src/datatype share.
#pragma once

#include <stdexcept>

#include "gpu/device.hpp"
#include "model.hpp"
#include "support.hpp"

namespace starling::datatype {

using namespace gpu_test;
using Kind = GpuMemory::Kind;

inline gpu::Device& current_device() {
  gpu::Device* device = gpu::locate(GpuMemory(1).address()).device;
  if (!device) throw std::runtime_error("device memory was taken for the host's");
  return *device;
}

inline Buffer bytes_in(const GpuMemory& memory, Bytes offset, Bytes size) {
  return Buffer::of_bytes(memory.address() + offset, size, gpu::locate(memory.address()).device);
}

}  // namespace starling::datatype
