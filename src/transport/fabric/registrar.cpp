#include "transport/fabric/registrar.hpp"

#include "gpu/device.hpp"
#include "job/protocol.hpp"
#include "transport/fabric/provider_choice.hpp"

namespace starling::transport::fabric {

bool Registrar::registers_local_buffers() const {
  return requires_mode(FI_MR_LOCAL) || !is_software(info_.fabric_attr->prov_name);
}

bool Registrar::pins_memory() const {
  return requires_mode(FI_MR_ALLOCATED) && !is_software(info_.fabric_attr->prov_name);
}

std::shared_ptr<MemoryRegion> Registrar::register_on_host(std::span<const std::byte> memory,
                                                          std::uint64_t access) const {
  return register_with({}, memory, access);
}

std::shared_ptr<MemoryRegion> Registrar::register_on_device(std::span<const std::byte> memory, std::uint64_t access,
                                                            gpu::Device& device) const try {
  fi_mr_attr attributes{};
  switch (device.vendor()) {
    case gpu::Vendor::cuda:
      attributes.iface = FI_HMEM_CUDA;
      attributes.device.cuda = device.context().ordinal();
      break;
  }
  std::shared_ptr<MemoryRegion> region;
  device.context().share_with_adapter(reinterpret_cast<std::uintptr_t>(memory.data()),
                                      [&] { region = register_with(attributes, memory, access); });
  return region;
} catch (const gpu::Error&) {
  return nullptr;
}

std::shared_ptr<MemoryRegion> Registrar::register_with(fi_mr_attr attributes, std::span<const std::byte> memory,
                                                       std::uint64_t access) const {
  const iovec range{const_cast<std::byte*>(memory.data()), memory.size()};
  attributes.mr_iov = &range;
  attributes.iov_count = 1;
  attributes.access = access;
  // Unless the provider chooses the key, use a random one, which nobody outside the job can guess.
  attributes.requested_key = requires_mode(FI_MR_PROV_KEY) ? 0 : job::random_id();
  if (const std::size_t size = info_.domain_attr->mr_key_size; size < sizeof attributes.requested_key) {
    attributes.requested_key &= (1ULL << 8 * size) - 1;
  }

  const base::Lock held(mutex_);
  fid_mr* made = nullptr;
  if (fi_mr_regattr(&domain_, &attributes, 0, &made) != 0) return nullptr;
  Owned<fid_mr> handle(made);
  if (requires_mode(FI_MR_ENDPOINT) && (fi_mr_bind(made, &endpoint_.fid, 0) != 0 || fi_mr_enable(made) != 0)) {
    return nullptr;
  }
  if ((access & (FI_REMOTE_WRITE | FI_REMOTE_READ)) != 0 && fi_mr_key(made) == FI_KEY_NOTAVAIL) return nullptr;
  const std::uintptr_t origin = requires_mode(FI_MR_VIRT_ADDR) ? 0 : reinterpret_cast<std::uintptr_t>(memory.data());
  return std::make_shared<MemoryRegion>(std::move(handle), origin, mutex_);
}

std::optional<gpu::Allocation> registrable_allocation(std::span<const std::byte> memory, gpu::Device& device) try {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data());
  const std::optional<gpu::Allocation> allocation = device.context().shareable_allocation(address);
  return allocation && allocation->contains(address, memory.size()) ? allocation : std::nullopt;
} catch (const gpu::Error&) {
  return std::nullopt;
}

}  // namespace starling::transport::fabric
