#include "base/foreign_settings.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

namespace starling::base {
namespace {

std::string as_given(std::string_view value) { return std::string(value); }

std::string as_exclusion(std::string_view value) { return value.empty() ? "" : '^' + std::string(value); }

std::string as_digit(std::string_view value) {
  const std::optional<bool> on = parse_switch(value);
  return on ? std::string(1, *on ? '1' : '0') : "";
}

constexpr auto foreign_setting_table = std::to_array<ForeignSetting>({
    // Naming the interfaces to use says more than naming those to avoid, so it comes first.
    {"OMPI_MCA_btl_tcp_if_include", "STARLING_INTERFACE", as_given},
    {"OMPI_MCA_oob_tcp_if_include", "STARLING_INTERFACE", as_given},
    {"PRTE_MCA_oob_tcp_if_include", "STARLING_INTERFACE", as_given},
    {"OMPI_MCA_prte_if_include", "STARLING_INTERFACE", as_given},
    {"PRTE_MCA_prte_if_include", "STARLING_INTERFACE", as_given},
    {"MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", "STARLING_INTERFACE", as_given},
    {"HYDRA_IFACE", "STARLING_INTERFACE", as_given},
    {"I_MPI_HYDRA_IFACE", "STARLING_INTERFACE", as_given},
    {"OMPI_MCA_btl_tcp_if_exclude", "STARLING_INTERFACE", as_exclusion},
    {"OMPI_MCA_oob_tcp_if_exclude", "STARLING_INTERFACE", as_exclusion},
    {"PRTE_MCA_oob_tcp_if_exclude", "STARLING_INTERFACE", as_exclusion},
    {"OMPI_MCA_prte_if_exclude", "STARLING_INTERFACE", as_exclusion},
    {"PRTE_MCA_prte_if_exclude", "STARLING_INTERFACE", as_exclusion},
    {"MPIR_CVAR_ASYNC_PROGRESS", "STARLING_PROGRESS_THREAD", as_digit},
    {"MPICH_ASYNC_PROGRESS", "STARLING_PROGRESS_THREAD", as_digit},
    {"I_MPI_ASYNC_PROGRESS", "STARLING_PROGRESS_THREAD", as_digit},
});

}  // namespace

std::span<const ForeignSetting> foreign_settings() { return foreign_setting_table; }

std::string foreign_value(std::string_view setting, const VariableLookup& lookup) {
  for (const ForeignSetting& row : foreign_setting_table) {
    const char* given = row.setting == setting ? lookup(row.variable) : nullptr;
    if (std::string value = given ? row.translate(given) : ""; !value.empty()) return value;
  }
  return "";
}

std::optional<bool> parse_switch(std::string_view text) {
  const auto is_text = [text](std::string_view word) {
    return word.size() == text.size() && ::strncasecmp(word.data(), text.data(), text.size()) == 0;
  };
  if (std::ranges::any_of(std::array{"1", "yes", "on", "true", "enable"}, is_text)) return true;
  if (std::ranges::any_of(std::array{"0", "no", "off", "false", "disable"}, is_text)) return false;
  return std::nullopt;
}

}  // namespace starling::base
