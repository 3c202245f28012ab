// fi_getinfo, and the other calls that need no open object.
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <rdma/fi_errno.h>

#include <cstring>
#include <optional>
#include <utility>

#include "provider.hpp"

namespace fabric_stand_in {
namespace {

constexpr std::uint64_t offered_capabilities = FI_MSG | FI_SEND | FI_RECV | FI_RMA | FI_WRITE | FI_REMOTE_WRITE |
                                               FI_READ | FI_REMOTE_READ | FI_LOCAL_COMM | FI_REMOTE_COMM | FI_HMEM;

/// An fi_info with everything that it points to.
struct Offer : fi_info {
  /// Makes the pointers lead to this object's own parts.
  Offer* linked() {
    next = nullptr;
    tx_attr = &transmit;
    rx_attr = &receive;
    ep_attr = &endpoint;
    domain_attr = &domain;
    fabric_attr = &fabric;
    if (provider_name.empty()) return this;
    fabric.prov_name = fabric.name = provider_name.data();
    domain.name = device.name = device_name.data();
    adapter.device_attr = &device;
    nic = &adapter;
    if (address) src_addr = &*address;
    return this;
  }

  fi_tx_attr transmit;
  fi_rx_attr receive;
  fi_ep_attr endpoint;
  fi_domain_attr domain;
  fi_fabric_attr fabric;
  fid_nic adapter;
  fi_device_attr device;
  std::string provider_name;
  std::string device_name;
  std::optional<sockaddr_in> address;
};

/// The first IPv4 address that other hosts could use, or else the loopback address.
sockaddr_in host_address() {
  sockaddr_in found{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0) return found;
  for (const ifaddrs* each = all; each; each = each->ifa_next) {
    if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET) continue;
    if ((each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP || is_container_bridge(each->ifa_name)) continue;
    std::memcpy(&found, each->ifa_addr, sizeof found);
    break;
  }
  ::freeifaddrs(all);
  return found;
}

bool passes_filter(const Provider& provider) {
  const std::string_view filter = library().provider_filter;
  if (filter.empty()) return true;
  if (filter.starts_with('^')) return !is_listed(provider.name, filter.substr(1));
  return is_listed(provider.name, filter) || is_listed(provider.full_name, filter);
}

bool offers_hmem(const Provider& provider, const fi_info& hints) {
  if (provider.needs_mr_hmem && (hints.domain_attr->mr_mode & FI_MR_HMEM) == 0) return false;
  if (provider.hmem_switch && variable(provider.hmem_switch) != "1") return false;
  return library().has_cuda || !provider.hmem_needs_gpu;
}

bool meets(const Provider& provider, const fi_info& hints) {
  const int mr_mode = hints.domain_attr->mr_mode;
  const std::uint64_t capabilities = offered_capabilities | (provider.has_atomics ? FI_ATOMIC : 0);
  return (hints.caps & ~capabilities) == 0 && (provider.mode & ~hints.mode) == 0 &&
         (provider.mr_mode & ~mr_mode) == 0 && hints.ep_attr->type == FI_EP_RDM &&
         ((hints.tx_attr->msg_order | hints.rx_attr->msg_order) & ~FI_ORDER_SAS) == 0 &&
         hints.tx_attr->inject_size <= provider.inject_size && hints.tx_attr->size <= provider.send_queue_size &&
         hints.rx_attr->size <= provider.receive_queue_size &&
         ((hints.caps & FI_HMEM) == 0 || offers_hmem(provider, hints));
}

Offer* make_offer(const Provider& provider, int adapter, std::uint32_t version, const fi_info& hints) {
  auto* offer = new Offer(static_cast<const Offer&>(hints));
  offer->provider_name = provider.full_name;
  offer->device_name = provider.device_prefix + std::to_string(adapter);
  offer->mode = provider.mode | provider.imposed_mode;
  offer->fabric.api_version = version;
  offer->transmit.inject_size = provider.inject_size;
  offer->transmit.size = provider.send_queue_size;
  offer->receive.size = provider.receive_queue_size;
  offer->endpoint.max_msg_size = provider.max_message_size;
  offer->domain.av_type = FI_AV_TABLE;
  offer->domain.mr_key_size = provider.key_size;
  offer->domain.mr_mode = provider.mr_mode | (provider.optional_mr_mode & hints.domain_attr->mr_mode);
  if ((hints.caps & FI_HMEM) != 0 && provider.needs_mr_hmem) offer->domain.mr_mode |= FI_MR_HMEM;
  if (provider.has_ip_address) {
    offer->address = host_address();
    offer->addr_format = FI_SOCKADDR_IN;
    offer->src_addrlen = sizeof(sockaddr_in);
  }
  return offer->linked();
}

}  // namespace
}  // namespace fabric_stand_in

using fabric_stand_in::Offer;

STAND_IN_EXPORT std::uint32_t fi_version() {
  const std::string version = fabric_stand_in::variable("STAND_IN_FABRIC_VERSION");
  return version.empty() ? FI_VERSION(2, 6) : FI_VERSION(1, std::stoi(version.substr(2)));
}

STAND_IN_EXPORT int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
                               const fi_info* hints, fi_info** info) {
  using namespace fabric_stand_in;
  library();
  if (node || service || flags != 0 || !hints) misuse("fi_getinfo takes only hints here");
  if (version > fi_version()) return -FI_ENOSYS;
  *info = nullptr;
  fi_info** end = info;
  for (const Provider& provider : providers()) {
    if (!is_listed(provider.name, variable("STAND_IN_FABRIC")) || !passes_filter(provider)) continue;
    if (!meets(provider, *hints)) continue;
    for (int adapter = 0; adapter < number("STAND_IN_ADAPTERS", 1); ++adapter) {
      *end = make_offer(provider, adapter, version, *hints);
      end = &(*end)->next;
    }
  }
  return *info ? 0 : -FI_ENODATA;
}

STAND_IN_EXPORT fi_info* fi_dupinfo(const fi_info* info) {
  return (info ? new Offer(*static_cast<const Offer*>(info)) : new Offer())->linked();
}

STAND_IN_EXPORT void fi_freeinfo(fi_info* info) {
  while (info) delete static_cast<Offer*>(std::exchange(info, info->next));
}

STAND_IN_EXPORT const char* fi_strerror(int errnum) {
  return errnum < FI_ERRNO_OFFSET ? std::strerror(errnum) : "an error of libfabric's own";
}
