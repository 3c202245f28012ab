#include "launcher/abi/redirection.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <span>

#include "base/system_file.hpp"
#include "job/command_settings.hpp"
#include "job/installation.hpp"
#include "launcher/abi/elf_dependencies.hpp"
#include "launcher/abi/gpu_support.hpp"

namespace starling::launcher {
namespace {

std::string with_origin(std::string_view folder, const std::string& program) {
  for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
    std::array<char, PATH_MAX> buffer{};
    if (!folder.starts_with(origin) || !::realpath(program.c_str(), buffer.data())) continue;
    const std::string_view path = buffer.data();
    return base::format("{}{}", path.substr(0, path.rfind('/')), folder.substr(origin.size()));
  }
  return std::string(folder);
}

/// Whether a search of `folders` for the library finds the very file that this prefix has.
bool finds_own(const std::string& library, std::string_view folders, const std::string& program,
               const std::string& prefix) {
  struct stat own{};
  if (::stat(base::format("{}/lib/{}", prefix, library).c_str(), &own) < 0) return false;
  while (!folders.empty()) {
    const std::string path = base::format("{}/{}", with_origin(base::take_field(folders, ':'), program), library);
    struct stat found{};
    if (::stat(path.c_str(), &found) == 0) return found.st_dev == own.st_dev && found.st_ino == own.st_ino;
  }
  return false;
}

struct Executable {
  std::string path;
  ElfDependencies dependencies;

  [[nodiscard]] bool needs_mpi() const {
    return std::ranges::any_of(dependencies.libraries, [](const std::string& library) {
      return library.starts_with("libmpi") || library.starts_with("libstarling");
    });
  }

  /// A program that names no MPI's library, such as Python or a script, may load any.
  [[nodiscard]] bool may_use_mpich() const {
    return !needs_mpi() || std::ranges::any_of(dependencies.libraries, [](const std::string& library) {
      return library.starts_with("libmpi") && library.ends_with(".so.12");
    });
  }
};

/// Returns the first word of the command that is an executable linked to an MPI, so that `env`, `valgrind` or `gdb
/// --args` may stand before it. If there is none, it returns the first word.
Executable find_mpi_program(const job::Starter& starter) {
  Executable first{starter.path(), read_elf_dependencies(starter.path())};
  if (first.needs_mpi()) return first;
  for (const std::string& word : std::span(starter.arguments()).subspan(1)) {
    const bool as_it_is = word.starts_with('/') || starter.directory().empty();
    const std::string path = as_it_is ? word : base::format("{}/{}", starter.directory(), word);
    struct stat facts{};
    if (::stat(path.c_str(), &facts) < 0 || !S_ISREG(facts.st_mode) || (facts.st_mode & S_IXUSR) == 0) continue;
    if (Executable other{path, read_elf_dependencies(path)}; other.needs_mpi()) return other;
  }
  return first;
}

bool linked_to_starling(const Executable& program, const job::Starter& starter, const std::string& prefix) {
  const ElfDependencies& dependencies = program.dependencies;
  const std::string folders = base::format("{}:{}:{}", dependencies.runpath.empty() ? dependencies.rpath : "",
                                           starter.variable("LD_LIBRARY_PATH"), dependencies.runpath);
  return std::ranges::any_of(dependencies.libraries, [&](const std::string& library) {
    // A Fortran program may name only the Fortran library.
    const bool ours = library.starts_with("libmpi_abi") || library.starts_with("libstarling");
    return ours && finds_own(library, folders, program.path, prefix);
  });
}

}  // namespace

void redirect_loading(job::Starter& starter) {
  // A job that a rank has started inherits that rank's redirection, which it may not want.
  const std::string auditors = starter.variable(job::audit_variable);
  if (!auditors.empty()) starter.set_variable(job::audit_variable, job::without_redirection(auditors));
  if (job::redirect_setting.parse(starter.variable(job::redirect_setting.name)) == job::Redirection::off) return;

  const std::string prefix = job::prefix();
  const std::string library = job::audit_library(prefix);
  // LD_AUDIT has no way to quote a colon.
  if (::access(library.c_str(), R_OK) < 0 || library.find(':') != std::string::npos) return;
  const Executable program = find_mpi_program(starter);
  if (linked_to_starling(program, starter, prefix)) return;
  if (program.may_use_mpich()) announce_gpu_support(starter);

  // At exit memcheck makes the C library free its resources. Under an auditor, that frees the loader's own memory.
  if (starter.path().ends_with("/valgrind")) {
    starter.set_variable("VALGRIND_OPTS", "--run-libc-freeres=no " + starter.variable("VALGRIND_OPTS"));
  }
  for (const auto& [name, value] : job::with_redirection(library, auditors, starter.variable(job::tunables_variable))) {
    starter.set_variable(name, value);
  }
}

}  // namespace starling::launcher
