#include "gpu/load_watch.hpp"

#include <dlfcn.h>

namespace starling::gpu {
namespace {

constinit link_map placeholder{};
constinit link_map* const never_null = &placeholder;

std::string last_library() {
  std::string name;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* last) {
        *static_cast<std::string*>(last) = library->dlpi_name;
        return 0;
      },
      &name);
  return name;
}

/// This one was loaded together with Starling, as a dependency of the program or of a plug-in.
const std::string last_with_starling = last_library();

}  // namespace

constinit std::atomic<LoadWatch::End> LoadWatch::watched = &never_null;

LoadWatch::LoadWatch() : last_before_(last_library()) {}

LoadWatch::End LoadWatch::permanent_end() const {
  const std::string last = last_library();
  if (last == last_before_ && last != last_with_starling) return nullptr;
  void* pinned = ::dlopen(last.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* entry = nullptr;
  return pinned && ::dlinfo(pinned, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) == 0 ? &entry->l_next : nullptr;
}

void LoadWatch::watch(End end) {
  if (end) watched.store(end, std::memory_order_relaxed);
}

std::uint64_t LoadWatch::loads() {
  std::uint64_t count = 0;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = library->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace starling::gpu
