#include "transport/fabric/library.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "job/environment.hpp"
#include "transport/fabric/provider_choice.hpp"

namespace starling::transport::fabric {
namespace {

/// Only fields that this version has may be used, so that any release's headers suit any later or earlier library.
constexpr std::uint32_t oldest_version = FI_VERSION(1, 9);

/// Asking for 1.18 or later would let efa call the CUDA runtime, which makes a context on a thread that has none.
constexpr std::uint32_t newest_version = FI_VERSION(1, 15);

LibfabricFunctions load_libfabric() {
  const base::SharedLibrary file("libfabric.so.1", "{}. Install libfabric, or add its folder to LD_LIBRARY_PATH");
  const std::uint32_t version = file.find<decltype(fi_version)>("fi_version")();
  if (version < oldest_version) {
    fail(ErrorClass::other, "libfabric is version {}.{}. Put {}.{} or later in LD_LIBRARY_PATH", FI_MAJOR(version),
         FI_MINOR(version), FI_MAJOR(oldest_version), FI_MINOR(oldest_version));
  }
  return {.version = version,
          .interface_version = std::min(version, newest_version),
          .get_info = file.find<decltype(fi_getinfo)>("fi_getinfo"),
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

void set_default(const char* name, const char* value) { base::checked(::setenv(name, value, 0), "set a variable"); }

}  // namespace

const LibfabricFunctions& library() {
  static const LibfabricFunctions loaded = load_libfabric();
  return loaded;
}

void check(ssize_t result, std::string_view action) {
  if (result >= 0) return;
  fail(ErrorClass::other, "cannot {}: {}{}", action, library().describe(static_cast<int>(-result)),
       result == -FI_ENOMEM ? "; `ulimit -l` may be too low" : "");
}

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  constexpr std::array words{"1", "on", "true", "yes"};
  return value && std::ranges::any_of(words, [&](const char* word) { return ::strcasecmp(value, word) == 0; });
}

ProviderEnvironment::ProviderEnvironment(const job::Job& job) : earlier_names_(variable_names()) {
  // Libraries that the psm providers depend on would install signal handlers as they load.
  set_default("IPATH_NO_BACKTRACE", "1");
  set_default("HFI_NO_BACKTRACE", "1");
  // Starling has its own cache of registrations, and libfabric's would patch the C library's munmap and brk. But opx
  // opens no domain without libfabric's.
  set_default("FI_MR_CACHE_MONITOR", may_use_opx() ? "userfaultfd" : "disabled");
  // It has a separate switch for GPUs' memory, which it would keep pinned after Starling has let go of it.
  set_default("FI_MR_CUDA_CACHE_MONITOR_ENABLED", "0");
  // cxi would register its buffers with the CUDA runtime, which makes a context. That only speeds up copies from them
  // to a GPU, and Starling receives every packet on the host.
  set_default("FI_CXI_DISABLE_HOST_REGISTER", "1");
  // These providers keep jobs apart by a key, whose default is the same for all of a user's jobs or job steps.
  set_default("FI_OPX_UUID", base::format("{0:016x}{0:016x}", job.id).c_str());
  const std::string uuid =
      base::format("{0:08x}-{1:04x}-{2:04x}-0000-000000000000", job.id >> 32, job.id >> 16 & 0xffff, job.id & 0xffff);
  for (const char* name : {"FI_PSM2_UUID", "FI_PSM3_UUID"}) set_default(name, uuid.c_str());
  // psm3 aborts the process if a connection takes longer than this many seconds, which by default are only a few.
  set_default("FI_PSM3_CONN_TIMEOUT", "60");
  // This sizes ofi_rxm's completion queue, which must neither overrun nor be larger than the device allows.
  set_default("FI_UNIVERSE_SIZE", std::to_string(std::clamp(job.size, 16, 8192)).c_str());
  // Over verbs, ofi_rxm pins 2 MiB of receive buffers for each peer, or else 64 MiB once for a queue that all share,
  // which is a little slower.
  constexpr int most_peers_with_own_queues = 32;
  if (job.size - 1 > most_peers_with_own_queues) set_default("FI_OFI_RXM_USE_SRX", "1");
  // Removing a dead peer's address then closes ofi_rxm's connection, and so ends the transfers that are under way.
  set_default("FI_AV_REMOVE_CLEANUP", "1");
  // Each step of connecting waits for this interval, in microseconds. The default is ten times as long.
  set_default("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "1000");
}

ProviderEnvironment::~ProviderEnvironment() {
  for (const std::string& name : variable_names()) {
    if (std::ranges::count(earlier_names_, name) == 0) ::unsetenv(name.c_str());
  }
}

}  // namespace starling::transport::fabric
