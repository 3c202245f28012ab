// The bytes behind the driver's memory, at addresses where the CPU can touch them.
//
// A process keeps all its device memory in one sparse System V segment, so an allocation takes no system call. The
// segment is removed at once and so cannot be left behind, yet Linux still lets any process of the user attach it by
// its number. That needs no right to trace the owner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace stand_in {

/// The memory is freed with the last pointer to it.
using Storage = std::shared_ptr<std::byte>;

/// Stands for the host where a GPU's ordinal is expected.
inline constexpr int no_gpu = -1;

// Fresh storage holds garbage. These throw a Refusal if there is no room.
Storage device_storage(int gpu, std::size_t size);
Storage host_storage(std::size_t size);

/// In bytes. Memory that has been freed counts for as long as another process has it mapped.
std::size_t storage_in_use(int gpu);

/// The contents of an IPC handle.
struct SharedStorage {
  std::uint64_t process;  ///< A random number, which is also the first word of the segment.
  std::uint64_t serial_number;
  std::uint64_t offset;
  std::uint64_t size;
  std::uint32_t slot;
  int segment;
  int gpu;
};

/// The storage must be from `device_storage`.
SharedStorage share(const Storage& storage);

/// Throws a Refusal if the storage is this process's own, or has been freed.
Storage import_storage(const SharedStorage& shared);

}  // namespace stand_in
