// The rules of each provider, as its source has them in libfabric 2.6, and the state of the library as a whole.
#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "fabric_stand_in.hpp"

#define STAND_IN_EXPORT extern "C" __attribute__((visibility("default")))

namespace fabric_stand_in {

/// What becomes of a request for a completion queue with FI_WAIT_FD.
enum class WaitDescriptor : std::uint8_t {
  works,
  refused,  ///< fi_cq_open fails.
  silent,   ///< Only the provider's own progress signals the descriptor, so it never wakes a sleeper.
  ignored,  ///< The queue opens, but has no descriptor, and the fabric has no fi_trywait.
};

struct Provider {
  std::string_view name;
  const char* full_name;
  const char* device_prefix;  ///< A device's name is this and a number.

  std::uint64_t mode = 0;          ///< Offered only to hints that have these bits.
  std::uint64_t imposed_mode = 0;  ///< Set in the offer, whatever the hints have.
  int mr_mode = 0;
  int optional_mr_mode = 0;  ///< These bits are required of an application whose hints have them.
  std::size_t key_size = 0;
  bool pins_memory = true;  ///< Otherwise a registration only records the address.

  std::size_t inject_size = 0;
  std::size_t send_queue_size = 0;
  std::size_t receive_queue_size = 0;
  std::size_t max_message_size = 0;

  bool has_ip_address = false;
  bool connects = false;  ///< It answers -FI_EAGAIN until it has a connection. Others take the operation and queue it.
  bool has_queue_for_each_peer = false;  ///< It pins receive buffers for each, unless FI_OFI_RXM_USE_SRX is set.
  bool completes_out_of_order = false;
  bool has_atomics = false;  ///< In its adapter. Those that a provider does in software are not imitated.
  WaitDescriptor wait_descriptor = WaitDescriptor::works;

  bool needs_mr_hmem = true;          ///< FI_HMEM comes with FI_MR_HMEM.
  bool hmem_needs_gpu = false;        ///< FI_HMEM is offered only if libfabric has found a GPU.
  const char* hmem_switch = nullptr;  ///< FI_HMEM is offered only if this variable is set.

  /// With FI_HMEM it calls cudaHostRegister on its own buffers, unless the variable is set.
  bool registers_buffers_with_cuda = false;
  const char* host_register_off_switch = nullptr;

  const char* job_variable = nullptr;  ///< It must be set, to a value that only the processes of one job have.
  bool needs_cache_monitor = false;    ///< No domain opens with FI_MR_CACHE_MONITOR=disabled.
};

/// In libfabric's order of preference.
std::span<const Provider> providers();
const Provider& provider_of(const fi_info& info);

/// Empty if the variable is not set.
std::string variable(const char* name);
std::int64_t number(const char* name, std::int64_t fallback);
bool is_listed(std::string_view name, std::string_view list);

/// Such an interface has the same address on every test host.
inline bool is_container_bridge(std::string_view interface) { return interface.starts_with("docker"); }

/// What libfabric reads and does once, in the first call that an application makes.
struct Library {
  Library();

  std::string provider_filter = variable("FI_PROVIDER");
  std::string cache_monitor = variable("FI_MR_CACHE_MONITOR");
  bool caches_device_regions = variable("FI_MR_CUDA_CACHE_MONITOR_ENABLED") != "0";
  bool hides_pinned_pages_from_children = false;
  bool has_cuda = false;
  Counters counters;
  std::string device;
};
Library& library();

/// Reports a call that a real provider would not refuse, but would crash on, hang in or lose data by.
[[noreturn]] __attribute__((format(printf, 1, 2))) void misuse(const char* pattern, ...);

}  // namespace fabric_stand_in
