#include "cli/report/wording.hpp"

#include <array>

#include "base/text.hpp"

namespace starling::cli {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80; }

bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view name) {
  std::string shown;
  while (!name.empty()) {
    std::uint32_t code = static_cast<unsigned char>(name[0]);
    const std::size_t expected = code >= 0xf0 ? 4 : code >= 0xe0 ? 3 : code >= 0xc0 ? 2 : 1;
    if (expected > 1) code &= 0x7fU >> expected;
    std::size_t length = 1;
    for (; length < expected && length < name.size() && is_continuation(name[length]); ++length) {
      code = code << 6U | (static_cast<unsigned char>(name[length]) & 0x3fU);
    }
    if (length < expected || is_continuation(name[0])) {
      // Not UTF-8, as the name of a file may be.
      shown += base::format("\\x{:02x}", static_cast<unsigned char>(name[0]));
      length = 1;
    } else if (is_control(code)) {
      shown += base::format("\\u{:04x}", code);
    } else {
      shown += name.substr(0, length);
    }
    name.remove_prefix(length);
  }
  return shown;
}

std::string abridged(std::string_view name) {
  std::size_t end = 100;
  if (name.size() <= end) return printable(name);
  while (end > 0 && is_continuation(name[end])) --end;
  return printable(name.substr(0, end)) + "...";
}

std::string count_text(std::uint64_t count) {
  if (count < 1000) return base::format("{}", count);
  return base::format("{},{:03}", base::grouped(static_cast<std::int64_t>(count / 1000)), count % 1000);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return base::format("{} {}{}", count_text(count), noun, count == 1 ? "" : "s");
}

std::string bytes_text(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return base::format("{:.{}g} {}", amount, amount < 999.5 ? 3 : 4, units[unit]);
}

std::string seconds_text(double seconds) {
  if (seconds == 0 || seconds >= 999.5) return base::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return base::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return base::format("{:.3g} ms", seconds * 1e3);
  return base::format("{:.3g} us", seconds * 1e6);
}

std::string share_text(double part, double whole) {
  return whole > 0 ? base::format("{:.1f}%", 100 * part / whole) : "-";
}

}  // namespace starling::cli
