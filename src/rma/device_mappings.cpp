#include "rma/device_mappings.hpp"

#include "base/lock.hpp"
#include "gpu/device.hpp"

namespace starling::rma {

std::optional<DeviceRegion> DeviceMappings::find_or_map(job::Process owner, const WindowRegion& region,
                                                        gpu::Device* device) {
  if (!region.control || !region.control->ipc_handle) return std::nullopt;
  const base::Lock lock(mutex_);
  auto known = by_owner_.find(owner);
  if (known == by_owner_.end()) {
    if (!device) return std::nullopt;
    const Entry entry{device, device->ipc().map(static_cast<int>(owner), *region.control->ipc_handle)};
    known = by_owner_.emplace(owner, entry).first;
  }
  const Entry& entry = known->second;
  if (!entry.mapping) return std::nullopt;
  return DeviceRegion{entry.mapping->translate(region.remote_base), entry.device};
}

void DeviceMappings::clear() {
  const base::Lock lock(mutex_);
  by_owner_.clear();
}

}  // namespace starling::rma
