#include "launcher/options/policy_options.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/error.hpp"
#include "base/system_file.hpp"

namespace starling::launcher {
namespace {

struct LevelName {
  std::string_view name;
  HardwareLevel level;
};

constexpr auto level_names = std::to_array<LevelName>({
    {"hwthread", HardwareLevel::hwthread},
    {"core", HardwareLevel::core},
    {"l1cache", HardwareLevel::l1cache},
    {"l2cache", HardwareLevel::l2cache},
    {"l3cache", HardwareLevel::l3cache},
    {"numa", HardwareLevel::numa},
    {"socket", HardwareLevel::package},
    {"package", HardwareLevel::package},
    {"node", HardwareLevel::machine},
});

/// These modifiers lift restrictions that Starling does not have.
constexpr auto ignored_modifiers =
    std::to_array<std::string_view>({"oversubscribe", "overload-allowed", "if-supported"});

HardwareLevel read_level(std::string_view name, std::string_view option, std::string_view other_name) {
  const auto* const found = std::ranges::find(level_names, name, &LevelName::name);
  if (found != level_names.end()) return found->level;
  fail(ErrorClass::arg, "{} is \"{}\", but it must be one of: {}, {}", option, name, part_names(), other_name);
}

void check_modifier(std::string_view modifier, std::string_view option) {
  if (std::ranges::find(ignored_modifiers, modifier) != ignored_modifiers.end()) return;
  fail(ErrorClass::arg, "{} has no modifier \"{}\"", option, modifier);
}

}  // namespace

void read_binding(std::string_view text, PlacementPolicy& policy) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  const std::string_view name = base::take_field(rest, ':');
  policy.bind_to = name == "none" ? HardwareLevel::machine : read_level(name, "--bind-to", "none");
  while (!rest.empty()) check_modifier(base::take_field(rest, ':'), "--bind-to");
}

void read_mapping(std::string_view text, PlacementPolicy& policy) {
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  policy = {std::nullopt, std::nullopt, std::nullopt, policy.bind_to};

  std::string_view name = base::take_field(rest, ':');
  if (name == "ppr") {
    policy.ranks_in_a_row = read_count(base::take_field(rest, ':'), "--map-by ppr");
    name = base::take_field(rest, ':');
  }
  if (!name.empty() && name != "slot") policy.map_by = read_level(name, "--map-by", "slot");

  while (!rest.empty()) {
    const std::string_view modifier = base::take_field(rest, ':');
    if (modifier.starts_with("pe=")) {
      policy.cores_per_rank = read_count(modifier.substr(3), "--map-by PE");
    } else {
      check_modifier(modifier, "--map-by");
    }
  }
}

std::string part_names() {
  std::string names;
  for (const LevelName& level : level_names) names += base::format("{}{}", names.empty() ? "" : ", ", level.name);
  return names;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

int read_count(std::string_view text, std::string_view owner) {
  const int count = base::parse_number<int>(text).value_or(0);
  if (count < 1 || count > Plan::max_ranks) {
    fail(ErrorClass::arg, "{} needs a number from 1 to {}, not \"{}\"", owner, base::grouped(Plan::max_ranks), text);
  }
  return count;
}

void read_fault_tolerance(const std::vector<job::Variable>& variables, Plan& plan) {
  const auto value_of = [&](const base::AnySetting& setting) {
    std::string value = setting.peek();
    for (const job::Variable& variable : variables) {
      if (variable.name == setting.name) value = variable.value.empty() ? setting.form.fallback : variable.value;
    }
    setting.check(value);
    return value;
  };
  plan.fault_tolerance = job::fault_tolerance_setting.parse(value_of(job::fault_tolerance_setting));
  if (plan.tolerates_failures()) plan.host_timeout_seconds = std::stoi(value_of(job::host_timeout_setting));
}

}  // namespace starling::launcher
