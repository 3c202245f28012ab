// Registered memory, and the rules by which an operation may use it.
#pragma once

#include <span>

#include "domain.hpp"

namespace fabric_stand_in {

int register_region(fid* handle, const fi_mr_attr* attributes, std::uint64_t flags, fid_mr** made);

/// Memory as the adapter reaches it. The region, if there is one, must not be closed until `release` has been called,
/// or the connection that carries the access has been closed.
struct Access {
  void release() const;

  std::span<std::byte> bytes;
  Region* region = nullptr;
  bool on_device = false;
  fi_addr_t connection = FI_ADDR_UNSPEC;  ///< The peer's address on the wire.
};

/// For a local buffer with its descriptor. `access` is FI_SEND, FI_RECV, FI_WRITE or FI_READ.
Access access_locally(const Domain& domain, const iovec& buffer, void* descriptor, std::uint64_t access,
                      fi_addr_t connection = FI_ADDR_UNSPEC);

/// `access` is FI_REMOTE_WRITE or FI_REMOTE_READ.
Access access_remotely(const Domain& domain, std::uint64_t key, std::uint64_t address, std::size_t size,
                       std::uint64_t access, fi_addr_t connection);

/// Does what opening an endpoint does to the calling thread's CUDA context.
void register_own_buffers(const Domain& domain);

bool has_bound_regions(const Domain& domain);
bool is_device_memory(const void* address);

}  // namespace fabric_stand_in
