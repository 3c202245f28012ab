// The options that choose the ranks' variables, and the values that variables have for the whole job.
#pragma once

#include <string_view>

#include "launcher/options/arguments.hpp"
#include "launcher/options/launch_request.hpp"

namespace starling::launcher {

/// Returns the value that the options give to the whole job, or null.
const char* given_variable(const LaunchRequest& request, const char* name);
/// Returns that, or else the value that mpiexec has, or else null.
const char* job_variable(const LaunchRequest& request, const char* name);

/// NAME=VALUE, or a NAME alone, which asks for the value that mpiexec has.
void export_variable(std::string_view text, LaunchRequest& request);

/// Like -x, this is for all the programs before the first, and otherwise for the next.
void withhold_variable(std::string_view name, LaunchRequest& request);

/// Adds names that have commas between them.
void add_names(std::string_view text, std::vector<std::string>& names);
void inherit_only(std::string_view names, Inheritance& inheritance);

enum class VariableEnd { front, back };
/// Reads "NAME[SEPARATOR] VALUE", and adds the value at that end of the variable's.
void extend_variable(Arguments& arguments, VariableEnd end, LaunchRequest& request);

/// Combines what the options give to the whole job with what they give to this application.
void settle_variables(const LaunchRequest& request, const LaunchRequest::Exports& exports, Application& application);

}  // namespace starling::launcher
