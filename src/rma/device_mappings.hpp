// An origin's IPC mappings of the regions of one window that lie on its host's GPUs. Each is made on first use, and is
// kept until the window is freed, whatever the bound on the cache of mappings. Any thread may use this.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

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
  /// `owner` is another process. Each of this process's devices has a mapping of its own.
  std::optional<DeviceRegion> find_or_map(job::Process owner, const WindowRegion& region, gpu::Device& device);

  /// Call this before any owner may free its memory.
  void clear();
  /// The same for one owner, whose mappings no thread may be using.
  void forget(job::Process owner);

 private:
  void close_if(auto concerns);

  std::mutex mutex_;  ///< Guards what follows.
  /// A mapping is null if the driver has refused it.
  std::map<std::pair<job::Process, gpu::Device*>, std::shared_ptr<const gpu::IpcMapping>> mappings_;
};

}  // namespace starling::rma
