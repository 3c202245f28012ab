#include "base/frame.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"

namespace starling::base {
namespace {

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

CodeOwner owner_of_object(std::string_view path) {
  const auto named = [name = file_name(path)](std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
  };
  if (named({"libmpi", "libstarling_"})) return CodeOwner::mpi;
  if (named({"MPI."}) && path.find("/mpi4py/") != std::string_view::npos) return CodeOwner::mpi4py;
  if (named({"python3", "libpython3"}) || file_name(path) == "python") return CodeOwner::interpreter;
  // Before glibc 2.34 the files have names such as libc-2.28.so.
  const bool run_time = named({"libc.so", "libc-2.", "libm.so", "libm-2.", "libpthread", "ld-linux", "ld-2.", "[vdso",
                               "linux-vdso", "libgcc_s.", "libstdc++.", "libc++", "libgfortran", "libgomp", "libomp.",
                               "libiomp5.", "libasan.", "libtsan.", "libubsan."});
  return run_time ? CodeOwner::run_time : CodeOwner::program;
}

std::string location_of(const Frame& frame) {
  if (frame.line > 0) return format("{}:{}", printable(file_name(frame.file)), frame.line);
  if (!frame.object.empty()) return format("{}+{:#x}", printable(file_name(frame.object)), frame.offset);
  return printable(file_name(frame.file));
}

}  // namespace starling::base
