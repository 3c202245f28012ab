// The info keys that the standard defines for windows. None changes what Starling does after a window is made, since it
// always orders accumulates and always allows locks, but a program may read back what it has promised. The granularity
// of accumulates takes effect when the window is made. The keys about kinds of memory are Window's own.
#pragma once

#include "comm/info.hpp"

namespace starling::rma {

Ref<comm::Info> default_hints();

/// Copies the hints whose keys are known and whose values are valid. `given` may be null.
void adopt_hints(const comm::Info* given, comm::Info& hints);

/// The value of mpi_accumulate_granularity in bytes, or 0 if there is no valid one. `given` may be null.
std::size_t accumulate_granularity(const comm::Info* given);

}  // namespace starling::rma
