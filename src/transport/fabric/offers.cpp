#include "transport/fabric/offers.hpp"

#include <cstring>
#include <vector>

#include "base/blocked_signals.hpp"
#include "base/error.hpp"
#include "gpu/cuda/driver.hpp"
#include "gpu/drivers.hpp"
#include "transport/fabric/adapter_distance.hpp"
#include "transport/fabric/open.hpp"

namespace starling::transport::fabric {
namespace {

Owned<fi_info> duplicate_info(const fi_info* info) {
  Owned<fi_info> copy(library().duplicate_info(info));
  if (!copy) throw std::bad_alloc();
  return copy;
}

/// The capabilities that this transport needs, and the modes that it supports.
Owned<fi_info> make_hints(FabricRequirements requirements) {
  Owned<fi_info> hints = duplicate_info(nullptr);
  hints->caps = FI_MSG | FI_SEND | FI_RECV | FI_RMA | FI_WRITE | FI_REMOTE_WRITE | FI_READ | FI_REMOTE_READ;
  if (!requirements.single_host) hints->caps |= FI_REMOTE_COMM;  // This also hides the loopback address.
  if (requirements.within_hosts) hints->caps |= FI_LOCAL_COMM;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;  // This keeps reordering rare.
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  return hints;
}

/// The offers that have further capabilities, or null.
Owned<fi_info> offers_with(std::uint64_t capabilities, FabricRequirements requirements) {
  const Owned<fi_info> hints = make_hints(requirements);
  hints->caps |= capabilities;
  if ((capabilities & FI_HMEM) != 0) hints->domain_attr->mr_mode |= FI_MR_HMEM;
  fi_info* first = nullptr;
  const int result = library().get_info(library().interface_version, nullptr, nullptr, 0, hints.get(), &first);
  return Owned<fi_info>(result == 0 ? first : nullptr);
}

/// The offers that have FI_HMEM, or null. Call this only after libfabric has started.
///
/// Whether the program will use a GPU is not known yet, since most load the driver after MPI_Init. But a libfabric that
/// can register a GPU's memory has by now loaded the driver itself, whatever it was asked for. Without a driver,
/// FI_HMEM could only slow host buffers down.
Owned<fi_info> offers_for_devices(FabricRequirements requirements) {
  if (!gpu::loaded_driver(gpu::Vendor::cuda)) return nullptr;
  return offers_with(FI_HMEM, requirements);
}

/// With FI_HMEM these providers register their own buffers through the CUDA runtime. On a thread that has no context,
/// that makes one on the first GPU, whether or not the program will use that GPU or any.
bool would_make_a_context(std::string_view provider) {
  const bool calls_runtime =
      provider.ends_with(";ofi_rxm") || (provider == "cxi" && !is_switched_on("FI_CXI_DISABLE_HOST_REGISTER"));
  const gpu::Driver* driver = gpu::loaded_driver(gpu::Vendor::cuda);
  return calls_runtime && driver && !gpu::cuda::has_current_context(*driver);
}

/// The offer in a list that has the same provider, domain and address, and these capabilities. Null if there is none.
const fi_info* equivalent_in(const fi_info* list, const fi_info& offer, std::uint64_t capabilities) {
  const std::string_view provider = offer.fabric_attr->prov_name;
  for (const fi_info* other = list; other; other = other->next) {
    if ((other->caps & capabilities) == capabilities && other->fabric_attr->prov_name == provider &&
        std::strcmp(other->domain_attr->name, offer.domain_attr->name) == 0 &&
        ip_address_of(*other) == ip_address_of(offer)) {
      return other;
    }
  }
  return nullptr;
}

/// The same offer with FI_HMEM, or null. So GPUs never change which network a rank uses.
const fi_info* equivalent_for_devices(const fi_info& offer, const fi_info* for_devices) {
  const std::string_view provider = offer.fabric_attr->prov_name;
  if (is_software(provider) || (!fabric_hmem_setting.read() && would_make_a_context(provider))) return nullptr;
  return equivalent_in(for_devices, offer, FI_HMEM);
}

/// A copy of the offer, with FI_ATOMIC if its adapter has atomics. Only cxi's has: the other providers' reliable
/// datagram endpoints send them to the target's software, and ofi_rxm gives up some ordering if it is asked for them.
Owned<fi_info> with_any_atomics(const fi_info& offer, FabricRequirements requirements) {
  if (offer.fabric_attr->prov_name != std::string_view("cxi") || fabric_rma_setting.read())
    return duplicate_info(&offer);
  const std::uint64_t capabilities = FI_ATOMIC | FI_LOCAL_COMM | (offer.caps & FI_HMEM);
  const Owned<fi_info> all = offers_with(capabilities, requirements);
  const fi_info* equivalent = equivalent_in(all.get(), offer, capabilities);
  return duplicate_info(equivalent ? equivalent : &offer);
}

ProviderInfo describe_offer(const fi_info& offer) {
  ProviderInfo described{offer.fabric_attr->prov_name, offer.domain_attr->name, ip_address_of(offer)};
  if (const fi_link_attr* link = offer.nic ? offer.nic->link_attr : nullptr) {
    described.ethernet = link->network_type && std::strcmp(link->network_type, "Ethernet") == 0;
    described.speed = link->speed;
  }
  if (offer.fabric_attr->name) described.fabric = offer.fabric_attr->name;
  const fi_device_attr* device = offer.nic ? offer.nic->device_attr : nullptr;
  if (device && device->name && !is_software(described.provider)) {
    described.device = device->name;
    described.distance = adapter_distance(described.device, job::allowed_cpus());
  }
  return described;
}

}  // namespace

std::string open_best_offer(const job::Job& job, FabricRequirements requirements,
                            const std::function<void(Owned<fi_info> offer)>& open) {
  const ProviderEnvironment environment(job);
  const base::BlockedSignals blocked_for_provider_threads;
  const Owned<fi_info> all =
      make_owned<fi_info>("find a provider with reliable datagrams and RDMA (see FI_PROVIDER)", [&](fi_info** first) {
        return library().get_info(library().interface_version, nullptr, nullptr, 0, make_hints(requirements).get(),
                                  first);
      });
  std::vector<const fi_info*> offers;
  std::vector<ProviderInfo> candidates;
  for (const fi_info* offer = all.get(); offer; offer = offer->next) {
    offers.push_back(offer);
    candidates.push_back(describe_offer(*offer));
  }
  const Owned<fi_info> for_devices = offers_for_devices(requirements);

  const std::vector<NetworkInterface> interfaces = list_interfaces();
  // The other MPIs' variables concern TCP alone, and a site that has a fabric often names its Ethernet in them.
  const bool unrestricted = requirements.hardware && job::interface_setting_is_foreign();
  const std::string wanted = unrestricted ? "" : interface_setting.read();
  std::vector<std::size_t> ranked = rank_providers(candidates, requirements, interfaces, wanted);
  const job::Process self{job.rank};
  prefer_near_adapter(ranked, candidates, interfaces, job.hosts.neighbours(self)->rank_of(self).value_or(0));

  std::string first_failure;
  for (const std::size_t index : ranked) {
    for (const fi_info* offer : {equivalent_for_devices(*offers[index], for_devices.get()), offers[index]}) {
      if (!offer) continue;
      Owned<fi_info> copy = with_any_atomics(*offer, requirements);
      // The hint only selected providers that support it. Each operation has its own flags.
      copy->tx_attr->op_flags = 0;
      try {
        open(std::move(copy));
        return first_failure;
      } catch (const base::Error& error) {
        if (first_failure.empty()) first_failure = error.what();
      }
    }
  }
  fail(ErrorClass::other, "{}", first_failure);
}

std::optional<IpAddress> ip_address_of(const fi_info& offer) {
  const std::uint32_t format = offer.addr_format;
  if (!offer.src_addr || (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6)) {
    return std::nullopt;
  }
  return IpAddress::of(*static_cast<const sockaddr*>(offer.src_addr));
}

}  // namespace starling::transport::fabric
