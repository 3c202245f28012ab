// The allocation of a Flux instance, as `flux batch`, `flux alloc` and `flux start` make one. Each core is a slot.
#pragma once

#include <string_view>

#include "launcher/schedulers/allocation.hpp"

namespace starling::launcher {

/// Asks the instance that FLUX_URI names.
Allocation read_flux_allocation();

/// Parses a resource set in the JSON form of Flux's RFC 20.
Allocation parse_flux_resources(std::string_view text);

}  // namespace starling::launcher
