#include "launcher/stdio/output_pattern.hpp"

#include <array>
#include <ctime>

#include "base/text.hpp"

namespace starling::launcher {

std::string PatternExpander::expand(std::string_view pattern, int source) const {
  const auto host = [&] { return source < ranks_ ? hosts_.host_of(job::Process{source}) : 0; };
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] != '%' || index + 1 == pattern.size()) {
      text += pattern[index];
      continue;
    }
    switch (const char code = pattern[++index]) {
      case 'r':
        text += std::to_string(source);
        break;
      case 'R':
        text += base::format("{:0{}}", source, std::to_string(ranks_).size());
        break;
      case 'h':
        text += rank_map_.hosts[host()];
        break;
      case 'p':
        text += std::to_string(host());
        break;
      case 'g':
        text += '0';
        break;
      case 't':
        text += std::to_string(std::chrono::floor<std::chrono::seconds>(base::Clock::now() - started_).count());
        break;
      default:
        text += code == '%' ? std::string{'%'} : std::string{'%', code};
    }
  }
  return text;
}

std::string time_stamp() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  tm local{};
  ::localtime_r(&now.tv_sec, &local);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%F %T", &local);
  return base::format("[{}.{:03}] ", text.data(), now.tv_nsec / 1'000'000);
}

}  // namespace starling::launcher
