// A cursor over the words of a command line, which takes the options and their values. Each Error names the option as
// the user spelt it.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "job/starter.hpp"

namespace starling::launcher {

class Arguments {
 public:
  /// `is_option` says whether a spelling must not be taken for a second value.
  Arguments(std::span<const std::string_view> words, bool (*is_option)(std::string_view))
      : rest_(words), is_option_(is_option) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] bool at(std::string_view word) const { return !empty() && rest_.front() == word; }
  [[nodiscard]] bool at_option() const { return !empty() && rest_.front().starts_with('-') && !at("--"); }
  std::string_view take_word();

  /// Takes an option, and keeps the VALUE of --option=VALUE for `value`.
  std::string_view take_option();
  [[nodiscard]] std::string_view option() const { return option_; }
  /// Says what values the option needs, for the Error if they are missing.
  void expect(std::string_view values) { values_ = values; }
  std::optional<std::string_view> attached_value() { return std::exchange(attached_value_, std::nullopt); }

  /// Takes the option's first value. A word that looks like an option is refused.
  std::string_view value();
  /// Takes a value that may be a flag for another program, so only mpiexec's own options are refused.
  std::string_view second_value();
  /// Like `value`, but it must not be empty.
  std::string name();
  int count();
  int number();
  /// NAME=VALUE, or NAME VALUE.
  job::Variable variable();

  /// Calls `parse` on the option's value. An Error gains the option's name.
  auto parsed(auto parse) {
    const std::string_view text = value();
    try {
      return parse(text);
    } catch (const base::Error& error) {
      fail(ErrorClass::arg, "{}: {}", option_, error.what());
    }
  }

 private:
  std::string_view take_value(bool only_own_options);

  std::span<const std::string_view> rest_;
  bool (*is_option_)(std::string_view);
  std::string_view option_;
  std::string_view values_;
  std::optional<std::string_view> attached_value_;
};

// In these, an Error names `owner` as the source of the text.

/// Parses a number from 1 to Plan::max_ranks.
int read_count(std::string_view text, std::string_view owner);
std::chrono::milliseconds read_seconds(std::string_view text, std::string_view owner);

/// Returns the one of the words, which have ", " between them, that the text is or abbreviates, in any case.
std::string_view read_choice(std::string_view text, std::string_view words, std::string_view owner);

}  // namespace starling::launcher
