#include "base/foreign_settings.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/system_file.hpp"

namespace starling::base {
namespace {

std::string as_given(std::string_view value) { return std::string(value); }

std::string as_exclusion(std::string_view value) { return value.empty() ? "" : '^' + std::string(value); }

std::string as_digit(std::string_view value) {
  const std::optional<bool> on = parse_switch(value);
  return on ? std::string(1, *on ? '1' : '0') : "";
}

constexpr auto foreign_setting_table = std::to_array<ForeignSetting>({
    // What is said of the ranks' traffic comes before what is said of a launcher's.
    {"STARLING_INTERFACE", "MCA_btl_tcp_if_include MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", as_given},
    {"STARLING_INTERFACE", "MCA_btl_tcp_if_exclude", as_exclusion},
    {"STARLING_INTERFACE", "MCA_oob_tcp_if_include MCA_prte_if_include HYDRA_IFACE I_MPI_HYDRA_IFACE", as_given},
    {"STARLING_INTERFACE", "MCA_oob_tcp_if_exclude MCA_prte_if_exclude", as_exclusion},
    {"STARLING_PROGRESS_THREAD", "MPIR_CVAR_ASYNC_PROGRESS MPICH_ASYNC_PROGRESS", as_digit},
    {"STARLING_PROGRESS_THREAD", "I_MPI_ASYNC_PROGRESS", as_digit},
});

}  // namespace

std::optional<ForeignVariable> first_variable(std::string_view names, const VariableLookup& lookup) {
  while (!names.empty()) {
    const std::string_view name = take_field(names, ' ');
    for (const char* prefix : {"", "OMPI_", "PRTE_"}) {
      if (name.starts_with("MCA_") == (*prefix == '\0')) continue;
      const std::string spelling = std::string(prefix).append(name);
      if (const char* value = lookup(spelling.c_str()); value && *value != '\0') return {{spelling, value}};
    }
  }
  return std::nullopt;
}

bool is_among(std::string_view name, std::string_view names) {
  return first_variable(names, [name](const char* each) { return each == name ? "set" : nullptr; }).has_value();
}

std::span<const ForeignSetting> foreign_settings() { return foreign_setting_table; }

std::optional<ForeignVariable> stand_in_for(std::string_view setting, const VariableLookup& lookup) {
  for (const ForeignSetting& row : foreign_setting_table) {
    std::optional<ForeignVariable> variable = row.setting == setting ? first_variable(row.names, lookup) : std::nullopt;
    if (variable) variable->value = row.translate(variable->value);
    if (variable && !variable->value.empty()) return variable;
  }
  return std::nullopt;
}

std::optional<bool> parse_switch(std::string_view text) {
  const auto is_text = [text](std::string_view word) {
    return std::ranges::equal(word, text, [](char one, unsigned char other) { return one == std::tolower(other); });
  };
  if (std::ranges::any_of(std::array{"1", "yes", "on", "true", "enable"}, is_text)) return true;
  if (std::ranges::any_of(std::array{"0", "no", "off", "false", "disable"}, is_text)) return false;
  return std::nullopt;
}

}  // namespace starling::base
