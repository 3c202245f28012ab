#define FMT_HEADER_ONLY
// No text depends on the locale. This keeps std::locale, and the facets that every process would relocate, out of fmt.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "base/text.hpp"

#include <fmt/format.h>

namespace starling::base {
namespace {

bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string grouped(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  return fmt::format("{}{}", number < 0 ? "-" : "", fmt::group_digits(number < 0 ? -bits : bits));
}

std::string printable(std::string_view name) {
  std::string shown;
  while (!name.empty()) {
    std::uint32_t code = static_cast<unsigned char>(name[0]);
    const std::size_t expected = code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : code >= 0xc0 ? 2 : 1;
    if (expected > 1) code &= 0x7fU >> expected;
    std::size_t length = 1;
    for (; length < expected && length < name.size() && continues_character(name[length]); ++length) {
      code = code << 6U | (static_cast<unsigned char>(name[length]) & 0x3fU);
    }
    if (length < expected || continues_character(name[0])) {
      // This byte is not valid UTF-8, which can happen in a file's name.
      shown += format("\\x{:02x}", static_cast<unsigned char>(name[0]));
      length = 1;
    } else if (is_control(code)) {
      shown += format("\\u{:04x}", code);
    } else {
      shown += name.substr(0, length);
    }
    name.remove_prefix(length);
  }
  return shown;
}

std::string quoted_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string_view version() { return STARLING_VERSION; }

}  // namespace starling::base
