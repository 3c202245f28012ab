// Registers memory with one domain, by whichever rules its provider has on addresses, keys, binding and GPUs.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <optional>
#include <span>

#include "gpu/driver.hpp"
#include "transport/fabric/library.hpp"
#include "transport/link.hpp"

namespace starling::transport::fabric {

/// Registered memory. It must be destroyed before its endpoint is.
class MemoryRegion {
 public:
  /// A peer names a byte by its distance from `origin`.
  MemoryRegion(Owned<fid_mr> handle, std::uintptr_t origin) : handle_(std::move(handle)), origin_(origin) {}

  [[nodiscard]] void* descriptor() const { return fi_mr_desc(handle_.get()); }
  [[nodiscard]] RemoteMemory name_of(const std::byte* byte) const {
    return {reinterpret_cast<std::uintptr_t>(byte) - origin_, fi_mr_key(handle_.get())};
  }

 private:
  Owned<fid_mr> handle_;
  std::uintptr_t origin_;
};

class Registrar {
 public:
  Registrar(const fi_info& info, fid_domain& domain, fid_ep& endpoint)
      : info_(info), domain_(domain), endpoint_(endpoint) {}

  /// Whether host memory that only this process's own operations use is to be registered too. Some providers require
  /// that, and the others that drive hardware would otherwise pin it anew for each operation.
  [[nodiscard]] bool registers_local_buffers() const;

  /// Whether a registration pins its pages. With other providers it costs little, and is not worth keeping.
  [[nodiscard]] bool pins_memory() const;

  // These return null if the provider or the GPU's driver refuses.
  [[nodiscard]] std::shared_ptr<MemoryRegion> register_on_host(std::span<const std::byte> memory,
                                                               std::uint64_t access) const;
  [[nodiscard]] std::shared_ptr<MemoryRegion> register_on_device(std::span<const std::byte> memory,
                                                                 std::uint64_t access, gpu::Device& device) const;

 private:
  [[nodiscard]] bool requires_mode(int bit) const { return (info_.domain_attr->mr_mode & bit) != 0; }
  [[nodiscard]] std::shared_ptr<MemoryRegion> register_with(fi_mr_attr attributes, std::span<const std::byte> memory,
                                                            std::uint64_t access) const;

  const fi_info& info_;
  fid_domain& domain_;
  fid_ep& endpoint_;
};

/// The allocation that holds all of this device memory, if it is of a kind that an adapter can be given. Managed memory
/// moves, and memory from a pool or from the virtual-memory calls can be remapped under a registration.
std::optional<gpu::Allocation> registrable_allocation(std::span<const std::byte> memory, gpu::Device& device);

}  // namespace starling::transport::fabric
