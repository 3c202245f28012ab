#include "region.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <set>
#include <utility>

#include "serial_call.hpp"

namespace fabric_stand_in {
namespace {

template <typename Function>
Function* cuda_function(const char* name) {
  // Looking for a library that is not loaded searches the file system, so that is done only after another load.
  static void* driver = nullptr;
  static unsigned long long loads_examined = 0;
  unsigned long long loads = 0;
  ::dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* count) {
        *static_cast<unsigned long long*>(count) = first->dlpi_adds;
        return 1;
      },
      &loads);
  if (!driver && std::exchange(loads_examined, loads) != loads)
    driver = ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  return driver ? reinterpret_cast<Function*>(::dlsym(driver, name)) : nullptr;
}

/// Where the adapter reaches device memory, or null unless one allocation on the stand-in driver holds all of it.
std::byte* device_alias(std::uintptr_t address, std::size_t size, unsigned long long* allocation) {
  auto* alias = cuda_function<void*(unsigned long long, std::size_t, unsigned long long*)>("stand_in_device_alias");
  return alias ? static_cast<std::byte*>(alias(address, size, allocation)) : nullptr;
}

/// Returns zero if an adapter can pin this device memory, and otherwise the error.
int check_device_memory(const fi_mr_attr& attributes) {
  if (!library().has_cuda) return -FI_EINVAL;
  int ordinal = -1;
  unsigned plain = 0;
  unsigned synchronous = 0;
  std::array names{9, 10, 6};  // These are DEVICE_ORDINAL, IS_LEGACY_CUDA_IPC_CAPABLE and SYNC_MEMOPS.
  std::array<void*, names.size()> values{&ordinal, &plain, &synchronous};
  auto* query = cuda_function<int(unsigned, int*, void**, void*)>("cuPointerGetAttributes");
  if (query(names.size(), names.data(), values.data(), attributes.mr_iov->iov_base) != 0) return -FI_EIO;
  if (plain == 0) return -FI_EFAULT;
  if (ordinal != attributes.device.cuda)
    misuse("memory of GPU %d was registered as GPU %d's", ordinal, attributes.device.cuda);
  // verbs leaves this to the caller, and without it a copy that has returned may not yet have reached the memory.
  if (synchronous == 0) misuse("device memory was registered without CU_POINTER_ATTRIBUTE_SYNC_MEMOPS");
  void* context = nullptr;
  if (cuda_function<int(void**)>("cuCtxGetCurrent")(&context) != 0) return -FI_EIO;
  if (!context) misuse("device memory was registered on a thread with no current context");
  return 0;
}

std::set<Region*>& open_regions() {
  static auto* const regions = new std::set<Region*>;
  return *regions;
}

bool exceeds_locked_memory(std::size_t more) {
  static const std::int64_t limit = number("STAND_IN_LOCKED_KIB", std::int64_t{1} << 40) * 1024;
  return library().counters.pinned_bytes + static_cast<std::int64_t>(more) > limit;
}

bool can_pin(std::uintptr_t address, std::size_t size, bool writable) {
  if (::madvise(nullptr, 0, MADV_POPULATE_READ) != 0) return true;  // Linux before 5.14 has no way to try.
  const std::uintptr_t start = address - address % ::sysconf(_SC_PAGESIZE);
  return ::madvise(reinterpret_cast<void*>(start), address + size - start,
                   writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ) == 0;
}

}  // namespace

class Region : public fid_mr, public Child {
 public:
  using Handle = fid_mr;

  Region(Domain& its_domain, const fi_mr_attr& attributes, std::uint64_t its_key, unsigned long long allocation)
      : fid_mr{},
        Child(its_domain),
        start_(reinterpret_cast<std::uintptr_t>(attributes.mr_iov->iov_base)),
        size_(attributes.mr_iov->iov_len),
        access_(attributes.access),
        allocation_(allocation),
        key_(its_key) {
    fid.ops = table_of<fi_ops>([](fi_ops& table) {
      table.close = [](struct fid* self) { return object_of<Region>(self).close(); };
      table.bind = [](struct fid* self, struct fid* to, std::uint64_t) { return object_of<Region>(self).bind(*to); };
      table.control = [](struct fid* self, int command, void*) {
        return command == FI_ENABLE ? object_of<Region>(self).enable() : -FI_ENOSYS;
      };
    });
    mem_desc = this;
    key = domain.has_mr_mode(FI_MR_ENDPOINT) ? FI_KEY_NOTAVAIL : key_;
    domain.regions[key_] = this;
    open_regions().insert(this);
    library().counters.pinned_bytes += pinned_bytes();
    advise_for_forks(MADV_DONTFORK);
    if (allocation_ != 0) ++library().counters.open_device_regions;
  }

  [[nodiscard]] bool is_bound() const { return bound_; }
  [[nodiscard]] std::uintptr_t start() const { return start_; }

  Access use(std::uintptr_t address, std::size_t size, std::uint64_t access, fi_addr_t connection) {
    if (key == FI_KEY_NOTAVAIL) misuse("a region was used before it was bound and enabled");
    if ((access_ & access) == 0) misuse("a region with access %#" PRIx64 " was used for %#" PRIx64, access_, access);
    if (address < start_ || size > size_ || address - start_ > size_ - size) {
      misuse("%zu bytes at %#" PRIxPTR " lie outside their region of %zu at %#" PRIxPTR, size, address, size_, start_);
    }
    if (stale_) misuse("a region was used after its pages had been replaced");
    ++users_[connection];
    if (allocation_ == 0) return {{reinterpret_cast<std::byte*>(address), size}, this, false, connection};
    unsigned long long allocation = 0;
    std::byte* alias = device_alias(address, size, &allocation);
    if (allocation != allocation_) misuse("a region was used after its device memory had been freed");
    return {{alias, size}, this, true, connection};
  }

  void release(fi_addr_t connection) { --users_[connection]; }

  void note_new_pages(std::uintptr_t address, std::size_t size) {
    stale_ |= pinned_bytes() > 0 && address < start_ + size_ && start_ < address + size;
  }

 private:
  [[nodiscard]] std::int64_t pinned_bytes() const {
    return domain.provider.pins_memory && allocation_ == 0 ? static_cast<std::int64_t>(size_) : 0;
  }

  void advise_for_forks(int advice) const {
    if (!library().hides_pinned_pages_from_children || pinned_bytes() == 0) return;
    const std::uintptr_t first_page = start_ - start_ % ::sysconf(_SC_PAGESIZE);
    ::madvise(reinterpret_cast<void*>(first_page), start_ + size_ - first_page, advice);
  }

  int bind(const struct fid& to) {
    if (!domain.has_mr_mode(FI_MR_ENDPOINT) || to.fclass != FI_CLASS_EP || bound_) return -FI_EINVAL;
    bound_ = true;
    return 0;
  }

  int enable() {
    if (!bound_) return -FI_EINVAL;
    key = key_;
    return 0;
  }

  int close() {
    const SerialCall call;
    for (const auto& [connection, count] : users_) {
      if (count > 0 && !domain.wire.is_disconnected(connection))
        misuse("a region was closed while an operation was using it");
    }
    domain.regions.erase(key_);
    open_regions().erase(this);
    library().counters.pinned_bytes -= pinned_bytes();
    advise_for_forks(MADV_DOFORK);
    for (const Region* other : open_regions()) other->advise_for_forks(MADV_DONTFORK);  // They may share pages.
    if (allocation_ != 0 && !library().caches_device_regions) --library().counters.open_device_regions;
    delete this;
    return 0;
  }

  std::uintptr_t start_;
  std::size_t size_;
  std::uint64_t access_;
  unsigned long long allocation_;  ///< The driver's id of device memory, and zero for the host's.
  std::uint64_t key_;
  bool bound_ = false;
  bool stale_ = false;
  std::map<fi_addr_t, int> users_;  ///< By connection.
};

int register_region(fid* handle, const fi_mr_attr* attributes, std::uint64_t flags, fid_mr** made) {
  const SerialCall call;
  auto& domain = object_of<Domain>(handle);
  if (attributes->iov_count != 1 || attributes->offset != 0 || flags != 0) return -FI_EINVAL;
  const auto address = reinterpret_cast<std::uintptr_t>(attributes->mr_iov->iov_base);
  const std::size_t size = attributes->mr_iov->iov_len;

  unsigned long long allocation = 0;
  if ((domain.capabilities & FI_HMEM) != 0 && attributes->iface != FI_HMEM_SYSTEM) {
    if (attributes->iface != FI_HMEM_CUDA) return -FI_EINVAL;
    if (const int error = check_device_memory(*attributes); error != 0) return error;
    if (!device_alias(address, size, &allocation)) return -FI_EFAULT;
  } else if (is_device_memory(attributes->mr_iov->iov_base)) {
    misuse("device memory was registered as the host's");
  } else if (domain.provider.pins_memory &&
             !can_pin(address, size, (attributes->access & (FI_RECV | FI_READ | FI_REMOTE_WRITE)) != 0)) {
    return -FI_EFAULT;
  } else if (domain.provider.pins_memory && exceeds_locked_memory(size)) {
    return -FI_ENOMEM;
  }

  Counters& counters = library().counters;
  std::uint64_t key = attributes->requested_key;
  if (domain.has_mr_mode(FI_MR_PROV_KEY)) {
    // The key fills its size, and differs between processes.
    key = (std::uint64_t{1} << (8 * domain.provider.key_size - 1)) + ::getpid() + counters.registrations;
  } else if (domain.regions.contains(key)) {
    return -FI_ENOKEY;
  }
  *made = new Region(domain, *attributes, key, allocation);
  ++counters.registrations;
  if (allocation != 0) ++counters.device_registrations;
  return 0;
}

void Access::release() const {
  if (region && open_regions().contains(region)) region->release(connection);
}

Access access_locally(const Domain& domain, const iovec& buffer, void* descriptor, std::uint64_t access,
                      fi_addr_t connection) {
  if (!descriptor) {
    if (domain.has_mr_mode(FI_MR_LOCAL)) misuse("a buffer has no descriptor, which FI_MR_LOCAL requires");
    if (is_device_memory(buffer.iov_base)) misuse("a device buffer has no descriptor");
    return {{static_cast<std::byte*>(buffer.iov_base), buffer.iov_len}};
  }
  const auto found =
      std::ranges::find(domain.regions, descriptor, [](const auto& entry) { return entry.second->mem_desc; });
  if (found == domain.regions.end()) misuse("a descriptor is not that of an open region");
  return found->second->use(reinterpret_cast<std::uintptr_t>(buffer.iov_base), buffer.iov_len, access, connection);
}

Access access_remotely(const Domain& domain, std::uint64_t key, std::uint64_t address, std::size_t size,
                       std::uint64_t access, fi_addr_t connection) {
  const auto found = domain.regions.find(key);
  if (found == domain.regions.end()) misuse("a peer used the key %#" PRIx64 ", which no open region has", key);
  Region& region = *found->second;
  return region.use(domain.has_mr_mode(FI_MR_VIRT_ADDR) ? address : region.start() + address, size, access, connection);
}

void register_own_buffers(const Domain& domain) {
  const Provider& provider = domain.provider;
  if ((domain.capabilities & FI_HMEM) == 0 || !library().has_cuda || !provider.registers_buffers_with_cuda) return;
  if (provider.host_register_off_switch && variable(provider.host_register_off_switch) == "1") return;
  // The CUDA runtime gives a thread that has no context the primary one of the first GPU.
  void* context = nullptr;
  if (cuda_function<int(void**)>("cuCtxGetCurrent")(&context) != 0 || context) return;
  cuda_function<int(void**, int)>("cuDevicePrimaryCtxRetain")(&context, 0);
  cuda_function<int(void*)>("cuCtxSetCurrent")(context);
}

bool has_bound_regions(const Domain& domain) {
  return std::ranges::any_of(domain.regions, [](const auto& entry) { return entry.second->is_bound(); });
}

bool is_device_memory(const void* address) {
  return device_alias(reinterpret_cast<std::uintptr_t>(address), 1, nullptr) != nullptr;
}

STAND_IN_EXPORT void stand_in_note_new_pages(const void* address, std::size_t size) {
  for (Region* region : open_regions()) region->note_new_pages(reinterpret_cast<std::uintptr_t>(address), size);
}

}  // namespace fabric_stand_in
