// Tells this process's part of the shared heap from other mappings of files. It is defined in heap.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace starling::transport::shm {

/// The segment of this process's heap that holds the whole range. It is empty if there is none.
std::span<const std::byte> own_segment_with(std::uintptr_t address, std::size_t size);

}  // namespace starling::transport::shm
