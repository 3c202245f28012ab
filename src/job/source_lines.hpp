// Finds the source lines of a job's call sites, once for all its ranks, so that no rank reads debug information.
#pragma once

#include "recording/snapshot.hpp"

namespace starling::job {

/// A site keeps its address in place of a line if starling-stack cannot read its object from this host.
void find_source_lines(recording::Recordings& recordings);

}  // namespace starling::job
