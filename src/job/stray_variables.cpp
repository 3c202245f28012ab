#include "job/stray_variables.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "base/system_file.hpp"
#include "base/text.hpp"
#include "job/protocol.hpp"

namespace starling::job {
namespace {

constexpr std::string_view name_prefix = "STARLING_";

/// A part of a setting's name must have this many letters to identify the setting.
constexpr std::size_t min_distinctive_length = 4;

/// With more, another word of the same length would pass for a mistyped one.
constexpr std::size_t max_typing_errors = 3;

/// Returns the fewest insertions, deletions, changes and swaps of adjacent letters that turn `from` into `to`.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  for (std::size_t down = 1; down <= from.size(); ++down) {
    const std::vector<std::size_t> last_but_one = std::exchange(last, row);
    row[0] = down;
    for (std::size_t across = 1; across <= to.size(); ++across) {
      const std::size_t change = from[down - 1] == to[across - 1] ? 0 : 1;
      row[across] = std::min({last[across] + 1, row[across - 1] + 1, last[across - 1] + change});
      if (down > 1 && across > 1 && from[down - 1] == to[across - 2] && from[down - 2] == to[across - 1]) {
        row[across] = std::min(row[across], last_but_one[across - 2] + 1);
      }
    }
  }
  return row.back();
}

const base::AnySetting* nearest_setting(std::string_view name) {
  std::string given(name.substr(name_prefix.size()));
  for (char& letter : given) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));

  const base::AnySetting* nearest = nullptr;
  std::size_t least = std::string::npos;
  for (const base::AnySetting* setting : base::all_settings()) {
    const std::string_view real = std::string_view(setting->name).substr(name_prefix.size());
    const std::size_t distance = edit_distance(given, real);
    const bool mistyped = distance <= std::clamp<std::size_t>(real.size() / 3, 1, max_typing_errors);
    const bool shortened = given.size() >= min_distinctive_length && real.find(given) != std::string_view::npos;
    const bool lengthened = real.size() >= min_distinctive_length && given.starts_with(real);
    if ((mistyped || shortened || lengthened) && distance < least) {
      nearest = setting;
      least = distance;
    }
  }
  return nearest;
}

bool is_known(std::string_view name) {
  const auto has_name = [&](const base::AnySetting* setting) { return name == setting->name; };
  return std::ranges::count(job_variables, name) > 0 || std::ranges::any_of(base::all_settings(), has_name);
}

}  // namespace

std::string StrayVariable::warning() const {
  const std::string advice = meant ? base::format(". Did you mean {}?", meant->name) : "";
  return base::format("{} is not a setting, and has no effect{}", base::printable(name), advice);
}

std::vector<StrayVariable> stray_variables() {
  std::vector<StrayVariable> strays;
  for (char** entry = environ; entry && *entry; ++entry) {
    std::string_view rest = *entry;
    if (!rest.starts_with(name_prefix)) continue;
    const std::string_view name = base::take_field(rest, '=');
    if (!is_known(name)) strays.push_back({std::string(name), nearest_setting(name)});
  }
  return strays;
}

}  // namespace starling::job
