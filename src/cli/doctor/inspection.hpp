// What a host can find out about itself from the kernel and the environment.
#pragma once

#include <string>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

std::string host_name();

/// Leaves out the ranks and the GPUs, which take a probe, and the working folder.
HostFacts inspect_host();

}  // namespace starling::cli::doctor
