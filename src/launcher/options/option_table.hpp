// The tables of mpiexec's options.
//
// These are tables rather than CLI11, which would need more code around it. CLI11 has no long options with one dash, no
// option whose number of values depends on the first (`-env K V`, `-env K=V`), and no way to go back to options after a
// program's own arguments (`a : b`).
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "launcher/options/arguments.hpp"
#include "launcher/options/launch_request.hpp"

namespace starling::launcher {

struct Option {
  std::string_view spellings;  ///< The customary spellings, with ", " between them. Each may have one dash or two.
  std::string_view values;
  std::string_view help;
  void (*act)(Arguments&, LaunchRequest&);
};

struct Synonym {
  std::string_view spellings;
  std::string_view option;
};

struct Refusal {
  std::string_view spellings;
  std::string_view advice;
};

/// Whether this is one of the options in the help, and not a flag that many other programs have too.
bool is_never_a_value(std::string_view spelling);
/// Throws an Error if the option is unknown or refused.
const Option& find_option(std::string_view spelling);

// These have the options of the other MPIs' launchers that the help leaves out.
std::span<const Synonym> foreign_synonyms();
std::span<const std::span<const Option>> foreign_options();
std::span<const Refusal> refused_options();

std::string help_text();

// These are for the actions of more than one table.
void add_hosts(const HostList& hosts, std::string_view option, Application& application);
void set_mca_parameter(std::string_view prefix, Arguments& arguments, LaunchRequest& request);

}  // namespace starling::launcher
