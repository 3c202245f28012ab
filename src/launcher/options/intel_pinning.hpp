// Intel MPI's ways to describe binding, which it calls pinning. A form that has no counterpart here throws an Error
// that says what to use instead.
#pragma once

#include <string_view>

#include "launcher/options/placement_policy.hpp"

namespace starling::launcher {

/// The value of I_MPI_PIN.
void read_pinning_switch(std::string_view text, PlacementPolicy& policy);
/// The value of I_MPI_PIN_DOMAIN. `threads` is that of OMP_NUM_THREADS.
void read_pinning_domain(std::string_view text, std::string_view threads, PlacementPolicy& policy);
/// The value of I_MPI_PIN_PROCESSOR_LIST.
void read_pinning_list(std::string_view text, PlacementPolicy& policy);
/// The value of -cpu-bind.
void read_cpu_bind(std::string_view text, PlacementPolicy& policy);

}  // namespace starling::launcher
