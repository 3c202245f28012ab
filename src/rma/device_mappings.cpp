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

void DeviceMappings::close_if(auto concerns) {
  const base::Lock lock(mutex_);
  std::erase_if(mappings_, [&](const auto& entry) {
    const auto& [owner, device] = entry.first;
    if (!concerns(owner)) return false;
    if (entry.second) device->ipc().forget(static_cast<int>(owner), entry.second->allocation());
    return true;
  });
}

void DeviceMappings::clear() {
  close_if([](job::Process /*owner*/) { return true; });
}

void DeviceMappings::forget(job::Process owner) {
  close_if([&](job::Process any) { return any == owner; });
}

}  // namespace starling::rma
