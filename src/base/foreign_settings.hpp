// The variables of Open MPI, MPICH and Intel MPI that stand for a setting of Starling's, when that is not given itself.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace starling::base {

/// Returns a variable's value, or null if it is unset.
using VariableLookup = std::function<const char*(const char* name)>;

struct ForeignVariable {
  std::string name;
  std::string value;
};

// A list of names has spaces between them, and "MCA_" at the start of one stands for both "OMPI_MCA_" and "PRTE_MCA_".

/// Returns the first of the variables that has a value.
std::optional<ForeignVariable> first_variable(std::string_view names, const VariableLookup& lookup);
bool is_among(std::string_view name, std::string_view names);

struct ForeignSetting {
  const char* setting;
  std::string_view names;
  /// Returns the setting's value, or an empty string if the variable's value means nothing.
  std::string (*translate)(std::string_view value);
};

/// Of a setting's rows, the first that gives a value holds.
std::span<const ForeignSetting> foreign_settings();

/// Returns the variable that stands for the setting, with its value as the setting would have it.
std::optional<ForeignVariable> stand_in_for(std::string_view setting, const VariableLookup& lookup);

/// Reads the words with which the other MPIs turn something on or off, in any case.
std::optional<bool> parse_switch(std::string_view text);

}  // namespace starling::base
