// The variables of Open MPI, MPICH and Intel MPI that stand for a setting of Starling's, when that is not given itself.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace starling::base {

struct ForeignSetting {
  const char* variable;
  std::string_view setting;
  /// Returns the setting's value, or an empty string if the variable's value means nothing.
  std::string (*translate)(std::string_view value);
};

/// Of a setting's rows, the first that gives a value holds.
std::span<const ForeignSetting> foreign_settings();

/// Returns a variable's value, or null if it is unset.
using VariableLookup = std::function<const char*(const char* name)>;

/// The result is empty if no variable gives the setting a value.
std::string foreign_value(std::string_view setting, const VariableLookup& lookup);

/// Reads the words with which the other MPIs turn something on or off, in any case.
std::optional<bool> parse_switch(std::string_view text);

}  // namespace starling::base
