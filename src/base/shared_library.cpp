#include "base/shared_library.hpp"

#include <link.h>

#include <span>

namespace starling::base {
namespace {

/// Empty if the library has none.
std::string_view soname_of(const dl_phdr_info& library) {
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    ElfW(Addr) strings = 0;
    const ElfW(Dyn)* name = nullptr;
    const auto* entry = reinterpret_cast<const ElfW(Dyn)*>(library.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) strings = entry->d_un.d_ptr;
      if (entry->d_tag == DT_SONAME) name = entry;
    }
    if (!name || strings == 0) break;
    // The dynamic linker adds the load address to the entry, unless the section is read-only, as in the vDSO.
    if (strings < library.dlpi_addr) strings += library.dlpi_addr;
    return reinterpret_cast<const char*>(strings + name->d_un.d_val);
  }
  return {};
}

bool is_loaded(std::string_view soname) {
  const auto has_soname = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) -> int {
    return soname_of(*library) == *static_cast<std::string_view*>(wanted);
  };
  return ::dl_iterate_phdr(has_soname, &soname) != 0;
}

}  // namespace

// Even with RTLD_NOLOAD, dlopen tries every folder of the search path for a name that it does not know. That is about
// a hundred system calls, and on a cluster some of those folders are on a file server (start).
std::optional<SharedLibrary> SharedLibrary::if_loaded(const char* soname) {
  void* handle = is_loaded(soname) ? ::dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return handle ? std::optional(SharedLibrary(handle, soname)) : std::nullopt;
}

}  // namespace starling::base
