#include "base/setting.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>

#include "base/error.hpp"
#include "base/foreign_settings.hpp"
#include "base/singleton.hpp"
#include "base/system_file.hpp"

namespace starling::base {
namespace {

/// A singleton, made when the first setting is constructed, as the program loads. It is never destroyed, because exit
/// handlers may make MPI calls.
struct SettingRegistry {
  struct Entry {
    const AnySetting* setting = nullptr;
    std::optional<std::string> written{};
    std::optional<std::string> taken{};

    [[nodiscard]] std::string current() const {
      const char* given = std::getenv(setting->name);
      std::string value = written.value_or(given ? given : "");
      if (value.empty()) value = stand_in_for(setting->name, ::getenv).value_or(ForeignVariable{}).value;
      return value.empty() ? std::string(setting->form.fallback) : value;
    }
  };

  std::mutex mutex;
  std::map<std::string_view, Entry> by_name;
};

auto with_entry(const char* name, auto action) {
  auto& registry = singleton<SettingRegistry>();
  const std::lock_guard lock(registry.mutex);
  return action(registry.by_name[name]);
}

}  // namespace

bool is_positive_number(std::string_view text) { return parse_number<int>(text).value_or(0) > 0; }

AnySetting::AnySetting(const char* its_name, TextForm its_form, const char* its_description, SettingScope its_scope)
    : name(its_name), description(its_description), form(its_form), scope(its_scope) {
  with_entry(name, [this](SettingRegistry::Entry& entry) { entry.setting = this; });
}

std::string AnySetting::peek() const {
  return with_entry(name, [](const SettingRegistry::Entry& entry) { return entry.taken.value_or(entry.current()); });
}

std::string AnySetting::take() const {
  return with_entry(name, [](SettingRegistry::Entry& entry) { return entry.taken.emplace(entry.current()); });
}

bool AnySetting::write(std::string_view value) const {
  return with_entry(name, [&](SettingRegistry::Entry& entry) {
    if (!entry.taken) entry.written = value;
    return !entry.taken;
  });
}

bool AnySetting::accepts(std::string_view value) const {
  if (value.empty()) return true;
  return words().empty() ? !form.fits || form.fits(value) : std::ranges::count(words(), value) > 0;
}

void AnySetting::check(std::string_view value) const {
  if (accepts(value)) return;
  std::string allowed(form.phrase);
  for (const std::string_view word : words()) allowed += format("{}{}", allowed.empty() ? "one of: " : ", ", word);
  fail(ErrorClass::arg, "{} is \"{}\", but it must be {}", name, printable(value), allowed);
}

std::size_t AnySetting::choice_of(std::string_view value) const {
  check(value);
  return value.empty() ? 0 : std::ranges::find(words(), value) - words().begin();
}

std::string TextSetting::read() const {
  std::string value = take();
  check(value);
  return value;
}

std::vector<const AnySetting*> all_settings() {
  auto& registry = singleton<SettingRegistry>();
  const std::lock_guard lock(registry.mutex);
  std::vector<const AnySetting*> settings;
  settings.reserve(registry.by_name.size());
  for (const auto& [name, entry] : registry.by_name) settings.push_back(entry.setting);
  return settings;
}

}  // namespace starling::base
