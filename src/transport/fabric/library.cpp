#include "transport/fabric/library.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "job/environment.hpp"

namespace starling::transport::fabric {
namespace {

Library load() {
  const base::SharedLibrary file("libfabric.so.1");
  return {.get_info = file.find<decltype(fi_getinfo)>("fi_getinfo"),
          .duplicate_info = file.find<decltype(fi_dupinfo)>("fi_dupinfo"),
          .free_info = file.find<decltype(fi_freeinfo)>("fi_freeinfo"),
          .open_fabric = file.find<decltype(fi_fabric)>("fi_fabric"),
          .describe = file.find<decltype(fi_strerror)>("fi_strerror")};
}

std::vector<std::string> variable_names() {
  std::vector<std::string> names = job::environment_entries();
  for (std::string& name : names) name.resize(std::strcspn(name.c_str(), "="));
  return names;
}

void suggest(const char* name, const char* value) { base::checked(::setenv(name, value, 0), "set a variable"); }

}  // namespace

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

void check(ssize_t result, std::string_view action) {
  if (result < 0) fail(ErrorClass::other, "cannot {}: {}", action, library().describe(static_cast<int>(-result)));
}

Settings::Settings(int job_size) : earlier_names_(variable_names()) {
  // Libraries that the psm providers depend on would install signal handlers as they load.
  suggest("IPATH_NO_BACKTRACE", "1");
  suggest("HFI_NO_BACKTRACE", "1");
  // A cache of registrations would patch the C library's munmap and brk, or start a thread.
  suggest("FI_MR_CACHE_MONITOR", "disabled");
  // This sizes ofi_rxm's completion queue, which must neither overrun nor be larger than the device allows.
  suggest("FI_UNIVERSE_SIZE", std::to_string(std::clamp(job_size, 16, 8192)).c_str());
  // In microseconds. Each step of a connection waits for this, and by default it is ten times as long.
  suggest("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
}

Settings::~Settings() {
  for (const std::string& name : variable_names()) {
    if (std::ranges::count(earlier_names_, name) == 0) ::unsetenv(name.c_str());
  }
}

}  // namespace starling::transport::fabric
