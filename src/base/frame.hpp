// One call on a stack, in any language, and whose code it is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace starling::base {

enum class CodeOwner : std::uint8_t {
  program,
  mpi,          ///< Starling, with its Fortran and C++ bindings.
  mpi4py,       ///< Its extension module, and its modules in Python.
  interpreter,  ///< Python's.
  run_time,     ///< The C library, and the libraries of compilers and sanitizers.
};

/// Whatever is not known is empty or zero.
struct Frame {
  CodeOwner owner = CodeOwner::program;
  std::string function{};  ///< As `function_name` gives it.
  std::string file{};
  int line = 0;
  std::string object{};       ///< The executable or library.
  std::uintptr_t offset = 0;  ///< From the start of the object, so that it is the same in every process.
};

/// Judges an executable or a library by its path.
CodeOwner owner_of_object(std::string_view path);

/// Gives "heat.c:12", or "heat+0x1a2f" if there is no debug information, or else an empty string.
std::string location_of(const Frame& frame);

}  // namespace starling::base
