// MPI_Alloc_mem and MPI_Free_mem. Allocations are remembered, so that no foreign pointer reaches the allocator.
#pragma once

#include "comm/info.hpp"
#include "datatype/units.hpp"

namespace starling::comm {

/// Returns the alignment that the hint mpi_minimum_memory_alignment asks for, or 1 without it.
std::size_t alignment_from(const Info* hints);

/// Allocates from the shared heap, so that other ranks can map a window over the memory. The result is aligned to at
/// least a cache line and is never null.
void* allocate_memory(Bytes size, const Info* hints);

/// Zero unless the address came from allocate_memory.
Bytes allocation_size(const void* address);

/// Throws an Error of class base unless the address is null or came from allocate_memory.
void free_memory(void* address);

}  // namespace starling::comm
