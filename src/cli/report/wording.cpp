#include "cli/report/wording.hpp"

#include <array>

#include "base/text.hpp"

namespace starling::cli {
std::string abridged(std::string_view name) {
  std::size_t end = 100;
  if (name.size() <= end) return base::printable(name);
  while (end > 0 && base::continues_character(name[end])) --end;
  return base::printable(name.substr(0, end)) + "...";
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
