// Parses the values of --map-by, --rank-by and --bind-to, in the spellings of Open MPI and MPICH. Keywords may be in
// any case, and may be abbreviated.
#pragma once

#include <string_view>

#include "launcher/options/launch_request.hpp"

namespace starling::launcher {

/// The names of the hardware levels, as a list for the user to read.
inline constexpr std::string_view part_names = "hwthread, core, l1cache, l2cache, l3cache, numa, socket, package, node";

void read_mapping(std::string_view text, LaunchRequest& request);
void read_ranking(std::string_view text, LaunchRequest& request);
void read_binding(std::string_view text, LaunchRequest& request);

/// Combines the options that may come in any order: "ordered" with the set of CPUs, and --cpus-per-proc with --map-by.
void settle_placement(LaunchRequest& request);

}  // namespace starling::launcher
