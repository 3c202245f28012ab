#include "launcher/options/arguments.hpp"

#include <cmath>

#include "base/system_file.hpp"
#include "launcher/options/plan.hpp"
#include "launcher/options/text_file.hpp"

namespace starling::launcher {
namespace {

std::string_view without_value(std::string_view word) { return word.substr(0, word.find('=')); }

/// A negative number does not look like an option.
bool looks_like_option(std::string_view word) {
  return word.size() > 1 && word.front() == '-' && !base::parse_number<double>(word);
}

}  // namespace

std::string_view Arguments::take_word() {
  const std::string_view word = rest_.front();
  rest_ = rest_.subspan(1);
  return word;
}

std::string_view Arguments::take_option() {
  const std::string_view word = take_word();
  option_ = without_value(word);
  if (option_ != word) attached_value_ = word.substr(option_.size() + 1);
  return option_;
}

std::string_view Arguments::take_value(bool only_own_options) {
  if (empty()) fail(ErrorClass::arg, "{} needs {}", option_, values_);
  const std::string_view word = rest_.front();
  if (at(":") || at("--") || (looks_like_option(word) && (!only_own_options || is_option_(without_value(word))))) {
    fail(ErrorClass::arg, "{} needs {} before \"{}\". If that is the value, put \"=\" before it and no space", option_,
         values_, word);
  }
  return take_word();
}

std::string_view Arguments::value() { return attached_value_ ? second_value() : take_value(false); }

std::string_view Arguments::second_value() {
  const std::optional<std::string_view> attached = attached_value();
  return attached ? *attached : take_value(true);
}

std::string Arguments::name() {
  const std::string_view text = value();
  if (text.empty()) fail(ErrorClass::arg, "{} needs {}, which must not be empty", option_, values_);
  return std::string(text);
}

int Arguments::count() { return read_count(value(), option_); }

int Arguments::number() {
  const std::string_view text = value();
  const int number = base::parse_number<int>(text).value_or(-1);
  if (number < 0) fail(ErrorClass::arg, "{} needs a whole number that is not negative, not \"{}\"", option_, text);
  return number;
}

job::Variable Arguments::variable() {
  std::string_view text = value();
  const bool has_value = text.find('=') != std::string_view::npos;
  const std::string_view variable_name = base::take_field(text, '=');
  if (variable_name.empty()) fail(ErrorClass::arg, "{} needs a variable's name", option_);
  return {std::string(variable_name), std::string(has_value ? text : second_value())};
}

int read_count(std::string_view text, std::string_view owner) {
  const int count = base::parse_number<int>(text).value_or(0);
  if (count < 1 || count > Plan::max_ranks) {
    fail(ErrorClass::arg, "{} needs a number from 1 to {}, not \"{}\"", owner, base::grouped(Plan::max_ranks), text);
  }
  return count;
}

std::chrono::milliseconds read_seconds(std::string_view text, std::string_view owner) {
  constexpr std::int64_t most = 1'000'000'000;
  const double seconds = base::parse_number<double>(text).value_or(-1);
  if (!(seconds >= 0 && seconds <= most)) {
    fail(ErrorClass::arg, "{} needs a number of seconds from 0 to {}, not \"{}\"", owner, base::grouped(most), text);
  }
  return std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000)));
}

std::string_view read_choice(std::string_view text, std::string_view words, std::string_view owner) {
  const std::string given = lower_case(text);
  std::vector<std::string_view> abbreviated;
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view word = trimmed(base::take_field(rest, ','));
    if (word == given) return word;
    if (!given.empty() && word.starts_with(given)) abbreviated.push_back(word);
  }
  if (abbreviated.size() == 1) return abbreviated.front();
  fail(ErrorClass::arg, "{} is {}, but it must be one of: {}", owner, in_quotes(text), words);
}

}  // namespace starling::launcher
