// A datatype's layout in the form that a GPU's copy kernel reads (gpu::CopyOperand).
//
// A layout with no list is described by the kernel's arguments alone. For any other, the datatype keeps a table in the
// memory of each device on which it has been used. So a copy of any layout is one launch.
#pragma once

#include <cstdint>

#include "datatype/buffer.hpp"
#include "gpu/device.hpp"

namespace starling::datatype {

class DeviceLayout {
 public:
  /// A copy kernel's operand, and a number that is a multiple of a word's size just if the kernel can use such words.
  struct Operand {
    gpu::CopyOperand kernel_operand;
    std::uint64_t alignment_bits;
  };

  /// Describes a buffer that its device can reach, from this offset in its packed form.
  static Operand operand_for(const Buffer& buffer, Bytes position);

  /// Deletes a datatype's tables.
  static void delete_all(DeviceLayout* first);

 private:
  class Table;

  DeviceLayout(gpu::Device& device, const Table& table);
  static const DeviceLayout& of(const Datatype& type, gpu::Device& device);

  gpu::Device* device_;
  gpu::MemoryBlock table_;
  std::uint64_t alignment_bits_;
  DeviceLayout* next_ = nullptr;
};

}  // namespace starling::datatype
