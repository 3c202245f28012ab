// What libfabric offers that this transport can use.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "transport/fabric/library.hpp"
#include "transport/fabric/provider_choice.hpp"

namespace starling::transport::fabric {

/// Calls `open` with each suitable offer, from the best down, until it returns without throwing an Error. Returns why
/// the first offer failed, which is empty if it did not. Throws an Error with that reason if they all fail.
std::string open_best_offer(const job::Job& job, FabricRequirements requirements,
                            const std::function<void(Owned<fi_info> offer)>& open);

std::optional<IpAddress> ip_address_of(const fi_info& offer);

}  // namespace starling::transport::fabric
