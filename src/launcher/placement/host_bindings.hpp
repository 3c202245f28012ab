// Applies a plan's placement to the ranks of this host.
#pragma once

#include <string>
#include <vector>

#include "job/cpus.hpp"
#include "launcher/options/plan.hpp"

namespace starling::launcher {

/// Whether a plan that another host has sent can be applied.
bool has_valid_placement(const Plan& plan);

/// Throws an Error unless this host has as many parts as the rank map took it to have.
void check_assumed_parts(const Plan& plan);

struct HostBindings {
  std::vector<job::Cpus> cpus;  ///< There is an entry for each of the host's ranks.
  std::string warning{};
};

/// `first` is the place of the first one among its machine's ranks.
HostBindings host_bindings(const Plan& plan, const std::vector<int>& ranks, MachineSlot first);

}  // namespace starling::launcher
