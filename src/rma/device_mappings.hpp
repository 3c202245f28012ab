// An origin's IPC mappings of the regions of one window that lie on its host's GPUs. Each is made on first use, and is
// kept until the window is freed, whatever the bound on the cache of mappings. Any thread may use this.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/ipc_cache.hpp"
#include "job/job.hpp"
#include "rma/region.hpp"

namespace starling::rma {

/// A region's memory, as one of this process's devices reaches it.
struct DeviceRegion {
  std::uintptr_t base;
  gpu::Device* device;
};

class DeviceMappings {
 public:
  /// `owner` is another process. A region that has not been mapped yet is mapped for `device`, unless that is null.
  std::optional<DeviceRegion> find_or_map(job::Process owner, const WindowRegion& region, gpu::Device* device);

  /// Call this before any owner may free its memory.
  void clear();

 private:
  struct Entry {
    gpu::Device* device;
    std::shared_ptr<const gpu::IpcMapping> mapping;  ///< Null if the driver has refused.
  };

  std::mutex mutex_;  ///< Guards what follows.
  std::map<job::Process, Entry> by_owner_;
};

}  // namespace starling::rma
