// A context of the program's on some GPU, with what Starling keeps there for reuse.
//
// A driver makes a Device when it first meets memory of the context, and never destroys it. If the program resets the
// GPU, the new context gets a new Device, and nothing leads to the old one's resources any more.
#pragma once

#include <memory>
#include <utility>

#include "gpu/driver.hpp"
#include "gpu/drivers.hpp"
#include "gpu/ipc_cache.hpp"
#include "gpu/memory_pool.hpp"
#include "gpu/stream_pool.hpp"

namespace starling::gpu {

class Device {
 public:
  Device(Vendor vendor, std::unique_ptr<Context> context) : vendor_(vendor), context_(std::move(context)) {}

  [[nodiscard]] Vendor vendor() const { return vendor_; }
  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] StreamPool& streams() { return streams_; }
  [[nodiscard]] MemoryPool& memory() { return memory_; }
  [[nodiscard]] IpcCache& ipc() { return ipc_; }

  /// Gives back the memory that nothing is using, this process's and other processes'.
  void drop_caches() {
    ipc_.clear();
    memory_.clear();
  }

 private:
  Vendor vendor_;
  std::unique_ptr<Context> context_;
  StreamPool streams_{*context_};
  MemoryPool memory_{*context_};
  IpcCache ipc_{*context_};
};

}  // namespace starling::gpu
