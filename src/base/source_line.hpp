// What this process's symbol tables and debug information say about an address of code, as libbacktrace reads them.
#pragma once

#include <cstdint>
#include <string>

namespace starling::base {

/// Whatever is not known is empty or zero.
struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;
};

SourceLine source_line_of(std::uintptr_t address);

}  // namespace starling::base
