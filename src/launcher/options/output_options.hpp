// Parses Open MPI's options that choose what becomes of the ranks' output, and what mpiexec displays.
#pragma once

#include <string_view>

#include "launcher/options/plan.hpp"

namespace starling::launcher {

inline constexpr std::string_view rank_tag = "[%r] ";

/// The value of --output, such as "tag,dir=logs:nocopy".
void read_output_directives(std::string_view text, OutputOptions& output);
/// The value of --output-filename, such as "logs:nocopy".
void read_output_folder(std::string_view text, OutputOptions& output);
/// The value of --display, such as "map,bindings".
void read_displays(std::string_view text, Displays& displays);

}  // namespace starling::launcher
