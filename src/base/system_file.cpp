#include "base/system_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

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

}  // namespace starling::base
