// CPU binding: which CPUs each of a machine's ranks is bound to. Only allowed CPUs are used. If the topology cannot be
// read, no rank is bound, unless the user has listed CPUs.
//
// First the ranks are mapped round-robin to the parts at the level `map_by`, which defaults to `bind_to` and then to
// the whole machine. The ranks in one part split it evenly along its hierarchy, or take `cores_per_rank` cores or
// `bound_parts` parts each. A ranking then reorders these shares.
//
// Last, if there is a `bind_to`, each rank's share is replaced by the part at that level in which the share starts.
// A share that was counted out is replaced by all the parts that it touches.
//
// Ranks that outnumber the CPUs are best left to the scheduler, so only an explicit `bind_to` or list binds them.
#pragma once

#include <span>
#include <vector>

#include "launcher/placement/topology.hpp"

namespace starling::launcher {

// These throw an Error if a list names a CPU that the machine does not have or allow. A rank whose entry in a result is
// empty is not to be bound.

std::vector<job::Cpus> compute_cpu_bindings(const PlacementPolicy& policy, int ranks, const Machine& machine = {});

std::vector<job::Cpus> resolve_cpu_lists(const PlacementPolicy& policy, std::span<const CpuList> lists,
                                         const Machine& machine = {});

/// Returns how many parts of a level the ranks may use.
int count_parts(const PlacementPolicy& policy, HardwareLevel level, const Machine& machine = {});

}  // namespace starling::launcher
