// Reads and parses short text files such as those under /proc and /sys.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

namespace starling::base {

/// Empty if the file cannot be read: under /proc and /sys, files come and go.
std::string read_system_file(const std::string& path);

/// Removes the text up to the first separator, or all of it, and returns it without the separator.
inline std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field(text.begin(), std::ranges::find(text, separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

/// Returns nothing unless the whole text is one decimal number that fits.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}
template <>
std::optional<double> parse_number(std::string_view text);

}  // namespace starling::base
