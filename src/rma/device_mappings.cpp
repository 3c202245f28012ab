#include "rma/device_mappings.hpp"

#include "base/lock.hpp"
#include "gpu/device.hpp"

namespace starling::rma {

std::optional<DeviceRegion> DeviceMappings::find_or_map(job::Process owner, const WindowRegion& region,
                                                        gpu::Device& device) {
  if (!region.control || !region.control->ipc_handle) return std::nullopt;
  const base::Lock lock(mutex_);
  const auto [entry, is_new] = mappings_.try_emplace({owner, &device});
  std::shared_ptr<const gpu::IpcMapping>& mapping = entry->second;
  if (is_new) mapping = device.ipc().map(static_cast<int>(owner), *region.control->ipc_handle);
  if (!mapping) return std::nullopt;
  return DeviceRegion{mapping->translate(region.remote_base), &device};
}

void DeviceMappings::clear() {
  const base::Lock lock(mutex_);
  for (const auto& [key, mapping] : mappings_) {
    if (mapping) key.second->ipc().forget(static_cast<int>(key.first), mapping->allocation());
  }
  mappings_.clear();
}

}  // namespace starling::rma
