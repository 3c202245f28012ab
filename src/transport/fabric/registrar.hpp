// Registers memory with one domain, by whichever rules its provider has on addresses, keys, binding and GPUs.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <optional>
#include <span>

#include "base/lock.hpp"
#include "gpu/driver.hpp"
#include "transport/fabric/library.hpp"
#include "transport/link.hpp"

namespace starling::transport::fabric {

/// Registered memory. It must be destroyed before its endpoint is.
class MemoryRegion {
 public:
  /// A peer names a byte by its distance from `origin`.
  MemoryRegion(Owned<fid_mr> handle, std::uintptr_t origin, std::recursive_mutex& mutex)
      : handle_(std::move(handle)), origin_(origin), mutex_(mutex) {}
  MemoryRegion(const MemoryRegion&) = delete;
  MemoryRegion& operator=(const MemoryRegion&) = delete;
  ~MemoryRegion() {
    const auto held = lock();
    handle_.reset();
  }

  /// This is the endpoint's lock.
  [[nodiscard]] base::Lock<std::recursive_mutex> lock() const { return base::Lock(mutex_); }

  [[nodiscard]] void* descriptor() const { return fi_mr_desc(handle_.get()); }
  [[nodiscard]] RemoteMemory name_of(const std::byte* byte) const {
    return {reinterpret_cast<std::uintptr_t>(byte) - origin_, fi_mr_key(handle_.get())};
  }

 private:
  Owned<fid_mr> handle_;
  std::uintptr_t origin_;
  std::recursive_mutex& mutex_;
};

class Registrar {
 public:
  Registrar(const fi_info& info, fid_domain& domain, fid_ep& endpoint, std::recursive_mutex& mutex)
      : info_(info), domain_(domain), endpoint_(endpoint), mutex_(mutex) {}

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
  std::recursive_mutex& mutex_;  ///< The endpoint's.
};

/// The allocation that holds all of this device memory, if it is of a kind that an adapter can be given. Managed memory
/// moves, and memory from a pool or from the virtual-memory calls can be remapped under a registration.
std::optional<gpu::Allocation> registrable_allocation(std::span<const std::byte> memory, gpu::Device& device);

}  // namespace starling::transport::fabric
