#include "transport/address.hpp"

#include <algorithm>
#include <map>

namespace starling::transport {

bool is_own(const IpAddress& address, std::span<const NetworkInterface> own) {
  return std::ranges::count(own, address, &NetworkInterface::address) > 0;
}

void order_by_reachability(std::span<IpAddress> addresses, std::span<const NetworkInterface> own) {
  const auto tier_of = [&](const IpAddress& address) {
    if (is_own(address, own)) return 2;
    const auto reaches = [&](const NetworkInterface& ours) { return is_on_subnet(address, ours); };
    return std::ranges::any_of(own, reaches) ? 0 : 1;
  };
  std::multimap<int, IpAddress> tiers;  // A multimap keeps the peer's own order within each tier.
  for (const IpAddress& address : addresses) tiers.emplace(tier_of(address), address);
  std::ranges::transform(tiers, addresses.begin(), [](const auto& entry) { return entry.second; });
}

}  // namespace starling::transport
