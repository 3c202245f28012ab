#include "launcher/schedulers/inheritance.hpp"

#include <algorithm>
#include <array>

#include "base/foreign_settings.hpp"
#include "job/environment.hpp"
#include "launcher/schedulers/rank_environment.hpp"

namespace starling::launcher {
namespace {

constexpr auto basic_variables = std::to_array<std::string_view>(
    {"HOME", "LD_LIBRARY_PATH", "LOGNAME", "PATH", "PWD", "SHELL", "TMPDIR", "USER", "STARLING_*", "SLURM_*"});

bool matches_any(std::string_view name, const auto& patterns) {
  return std::ranges::any_of(patterns, [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

bool is_inherited(std::string_view entry, std::string_view name, const Inheritance& inheritance) {
  if (matches_any(name, inheritance.except)) return false;
  return !inheritance.only || matches_any(name, *inheritance.only) || matches_any(name, basic_variables) ||
         is_set_for_each_node(entry) || std::ranges::any_of(base::foreign_settings(), [name](const auto& row) {
           return base::is_among(name, row.names);
         });
}

}  // namespace

void limit_inheritance(const Application& application, job::Starter& starter) {
  const Inheritance& inheritance = application.inheritance;
  if (!inheritance.only && inheritance.except.empty()) return;
  for (const std::string& entry : job::environment_entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    const bool is_given = std::ranges::count(application.program.variables, name, &job::Variable::name) > 0;
    if (!is_given && !is_inherited(entry, name, inheritance)) starter.unset_variable(name);
  }
}

}  // namespace starling::launcher
