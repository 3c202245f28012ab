#include "base/system_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <clocale>
#include <cstdlib>

#include "base/descriptor.hpp"

namespace starling::base {

std::string read_system_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> block;
  while (file) {
    const ssize_t size = ::read(file.get(), block.data(), block.size());
    if (size == 0 || (size < 0 && errno != EINTR)) break;
    if (size > 0) text.append(block.data(), size);
  }
  return text;
}

// std::from_chars would do, but for this alone every rank would load libm.
template <>
std::optional<double> parse_number(std::string_view text) {
  if (text.empty() || text.front() == '+' || text.find_first_not_of("0123456789.eE+-") != std::string_view::npos) {
    return std::nullopt;
  }
  // The program's own locale may write a decimal comma.
  static const locale_t standard = ::newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  const double number = ::strtod_l(terminated.c_str(), &end, standard);
  return *end == '\0' && errno != ERANGE ? std::optional(number) : std::nullopt;
}

}  // namespace starling::base
