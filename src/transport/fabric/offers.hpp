// What libfabric offers that this transport can use.
#pragma once

#include <optional>

#include "transport/fabric/library.hpp"
#include "transport/fabric/provider_choice.hpp"

namespace starling::transport::fabric {

/// The best offer, with FI_HMEM if it can be had. Throws an Error if none will do. A ProviderEnvironment must exist.
Owned<fi_info> choose_offer(FabricRequirements requirements);

std::optional<IpAddress> ip_address_of(const fi_info& offer);

}  // namespace starling::transport::fabric
