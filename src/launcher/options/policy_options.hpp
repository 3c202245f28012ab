// Parses the values of --bind-to and --map-by, in the spellings of Open MPI and MPICH, in upper or lower case.
#pragma once

#include <string>
#include <string_view>

#include "launcher/options/plan.hpp"

namespace starling::launcher {

void read_binding(std::string_view text, PlacementPolicy& policy);
void read_mapping(std::string_view text, PlacementPolicy& policy);

/// Returns the names of the hardware levels, as a list for the user to read.
std::string part_names();

std::string lower_case(std::string_view text);

/// Parses a number from 1 to Plan::max_ranks. An Error names the option `owner`.
int read_count(std::string_view text, std::string_view owner);

/// Reads STARLING_FT and STARLING_HOST_TIMEOUT from the variables that the options give the whole job, or else from the
/// environment.
void read_fault_tolerance(const std::vector<job::Variable>& variables, Plan& plan);

}  // namespace starling::launcher
