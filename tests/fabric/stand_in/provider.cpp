#include "provider.hpp"

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace fabric_stand_in {
namespace {

constexpr int basic_registration = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

constexpr std::array all_providers{
    // prov/efa/src/efa_prov_info.c, efa_user_info.c and rdm/efa_rdm_cq.c, with its shm path on. The device gives the
    // sizes of the queues.
    Provider{.name = "efa",
             .full_name = "efa",
             .device_prefix = "efa_",
             .mr_mode = basic_registration,
             .optional_mr_mode = FI_MR_LOCAL,
             .key_size = 4,
             .inject_size = 4096,
             .send_queue_size = 4096,
             .receive_queue_size = 8192,
             .max_message_size = SIZE_MAX,
             .completes_out_of_order = true,
             .wait_descriptor = WaitDescriptor::refused,
             .hmem_needs_gpu = true},
    // prov/opx/src/fi_opx_init.c, fi_opx_ep.c, fi_opx_cq.c and fi_opx_tid_cache.c, and fi_opx(7).
    Provider{.name = "opx",
             .full_name = "opx",
             .device_prefix = "hfi1_",
             .mode = FI_CONTEXT2,
             .imposed_mode = FI_ASYNC_IOV,
             .key_size = 8,
             .pins_memory = false,
             .inject_size = 16,
             .send_queue_size = SIZE_MAX,
             .receive_queue_size = SIZE_MAX,
             .max_message_size = SIZE_MAX,
             .wait_descriptor = WaitDescriptor::ignored,
             .hmem_needs_gpu = true,
             .job_variable = "FI_OPX_UUID",
             .needs_cache_monitor = true},
    // prov/verbs/src/verbs_info.c and verbs_mr.c, and prov/rxm/src/rxm_init.c. The device gives the largest message,
    // and this is soft RoCE's. It offers FI_HMEM if the kernel could register GPU memory, whatever libfabric's build.
    Provider{.name = "verbs",
             .full_name = "verbs;ofi_rxm",
             .device_prefix = "mlx5_",
             .mr_mode = basic_registration | FI_MR_LOCAL,
             .key_size = 4,
             .inject_size = 192,
             .send_queue_size = 2048,
             .receive_queue_size = 2048,
             .max_message_size = 8 << 20,
             .has_ip_address = true,
             .connects = true,
             .has_queue_for_each_peer = true,
             .registers_buffers_with_cuda = true},
    // prov/cxi/src/cxip_info.c, cxip_ep.c and cxip_cq.c, and include/cxip.h. The inject size is a constant of the
    // adapter's own headers, and so is assumed here.
    Provider{.name = "cxi",
             .full_name = "cxi",
             .device_prefix = "cxi",
             .mr_mode = FI_MR_ENDPOINT | FI_MR_ALLOCATED,
             .optional_mr_mode = FI_MR_PROV_KEY,
             .key_size = 8,
             .inject_size = 192,
             .send_queue_size = 1024,
             .receive_queue_size = 1024,
             .max_message_size = 0xffff'ffff,
             .completes_out_of_order = true,
             .has_atomics = true,
             .needs_mr_hmem = false,
             .registers_buffers_with_cuda = true,
             .host_register_off_switch = "FI_CXI_DISABLE_HOST_REGISTER"},
    // prov/psm3/src/psmx3_attr.c, psmx3_cq.c and psmx3_wait.c, and fi_psm3(7). It drives the devices that verbs does.
    Provider{.name = "psm3",
             .full_name = "psm3",
             .device_prefix = "mlx5_",
             .mode = FI_CONTEXT,
             .key_size = 8,
             .pins_memory = false,
             .inject_size = 64,
             .send_queue_size = SIZE_MAX,
             .receive_queue_size = SIZE_MAX,
             .max_message_size = 0xffff'f000,
             .wait_descriptor = WaitDescriptor::silent,
             .needs_mr_hmem = false,
             .hmem_switch = "PSM3_CUDA",
             .job_variable = "FI_PSM3_UUID"}};

bool start_cuda() {
  const std::string interfaces = variable("FI_HMEM");
  if (variable("STAND_IN_FABRIC_CUDA") != "yes" || (!interfaces.empty() && !is_listed("cuda", interfaces)))
    return false;
  void* driver = ::dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return false;
  if (reinterpret_cast<int (*)(unsigned)>(::dlsym(driver, "cuInit"))(0) == 0) return true;
  ::dlclose(driver);
  return false;
}

}  // namespace

std::span<const Provider> providers() { return all_providers; }

const Provider& provider_of(const fi_info& info) {
  const std::string_view name = info.fabric_attr->prov_name;
  const auto* found = std::ranges::find(all_providers, name, &Provider::full_name);
  if (found == all_providers.end()) misuse("there is no provider %s", info.fabric_attr->prov_name);
  return *found;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::int64_t number(const char* name, std::int64_t fallback) {
  return variable(name).empty() ? fallback : std::stoll(variable(name));
}

bool is_listed(std::string_view name, std::string_view list) {
  return ("," + std::string(list) + ",").find("," + std::string(name) + ",") != std::string::npos;
}

Library::Library() : has_cuda(start_cuda()) {
  for (const char* name : {"RDMAV_FORK_SAFE", "IBV_FORK_SAFE", "CXI_FORK_SAFE", "CXI_FORK_SAFE_HP"}) {
    hides_pinned_pages_from_children |= std::getenv(name) != nullptr;
  }
  hides_pinned_pages_from_children |= variable("FI_EFA_FORK_SAFE") == "1";
}

Library& library() {
  static auto* const started = new Library;
  return *started;
}

void misuse(const char* pattern, ...) {
  std::array<char, 512> text{};
  std::va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  va_end(arguments);
  std::fprintf(stderr, "libfabric stand-in: %s\n", text.data());
  std::abort();
}

STAND_IN_EXPORT const Counters* stand_in_counters() { return &library().counters; }
STAND_IN_EXPORT const char* stand_in_device() { return library().device.c_str(); }

}  // namespace fabric_stand_in
