// Keeps the registrations of users' buffers for reuse, since making one takes longer than sending a short message does.
//
// A registration refers to pages and not to addresses, so it may be reused only while its addresses lead to the same
// pages. For the host's memory the MemoryMonitor says when they may not. A GPU's memory is known by the id of its
// allocation. An entry covers only the bytes of the buffer that it was made for, and only for that access.
#pragma once

#include <memory>
#include <vector>

#include "base/clock.hpp"
#include "transport/fabric/memory_monitor.hpp"
#include "transport/fabric/registrar.hpp"

namespace starling::transport::fabric {

class RegistrationCache {
 public:
  /// With no bytes, only GPUs' memory is cached.
  RegistrationCache(Registrar registrar, std::size_t most_host_bytes);

  /// `device` is null for the host's memory. Returns null if the memory cannot be registered. The region stays valid
  /// for as long as the caller holds it, whatever the cache drops.
  std::shared_ptr<MemoryRegion> find_or_register(std::span<const std::byte> memory, std::uint64_t access,
                                                 gpu::Device* device);

  /// Unpins memory that the program has given back to the system or to a GPU's driver.
  void release_freed() {
    if (monitor_ && monitor_->has_changes()) drop_changed();
    if (next_device_check_ && base::Clock::now() >= *next_device_check_) drop_freed_on_devices();
  }

  /// Drops every entry, so that the keys which a dead peer was given stop working.
  void drop_all() { entries_.clear(); }

  /// Drops every entry and ends the monitor's thread. The next buffer on the host starts that again.
  void clear();

 private:
  /// As many as libfabric's own cache has. Searching them all takes far less time than one registration.
  static constexpr std::size_t most_entries = 1024;

  struct Entry {
    AddressRange range;
    std::uint64_t access;
    gpu::Device* device = nullptr;              ///< Null for the host's memory.
    std::optional<std::uint64_t> allocation{};  ///< Empty for the host's memory.
    std::uint64_t last_use = 0;
    std::shared_ptr<MemoryRegion> region{};
  };

  std::shared_ptr<MemoryRegion> on_host(std::span<const std::byte> memory, std::uint64_t access);
  std::shared_ptr<MemoryRegion> on_device(std::span<const std::byte> memory, std::uint64_t access, gpu::Device& device);
  std::shared_ptr<MemoryRegion> find(const Entry& wanted);
  std::shared_ptr<MemoryRegion> register_or_make_room(const Entry& wanted, const auto& attempt);
  void add(Entry entry);
  void drop_changed();
  void drop_freed_on_devices();

  Registrar registrar_;
  std::size_t most_host_bytes_;
  std::size_t most_device_bytes_;
  std::unique_ptr<MemoryMonitor> monitor_;  ///< Null while the host's memory is not cached.
  bool restarts_monitor_ = false;
  std::optional<base::Clock::time_point> next_device_check_;  ///< Set while there may be entries for a GPU's memory.
  std::vector<Entry> entries_;
  std::uint64_t uses_ = 0;
};

/// How much of users' host memory one of the host's ranks may keep pinned while no data moves.
std::size_t pinnable_host_bytes(int ranks_on_host);

/// The same for its windows, in all. It is zero if a forked child would lack their pages.
std::size_t exposable_host_bytes(int ranks_on_host);

/// False if libfabric's own cache may be in use, if the user has switched that off, or if a forked child would lack the
/// cached pages. Call this before a ProviderEnvironment exists.
bool may_cache_host_memory();

}  // namespace starling::transport::fabric
