#include "job/installation.hpp"

#include <fcntl.h>

#include <cinttypes>
#include <cstdio>

#include "base/descriptor.hpp"
#include "base/system_file.hpp"

namespace starling::job {
namespace {

constexpr std::string_view audit_file = "/lib/starling/libstarling_audit.so";

// Under an auditor, libraries have only this many bytes of static TLS, unless launcher/abi/static_tls.h finds that they
// need more. That is enough for nearly every program to start only once, and little to take from each thread's stack.
constexpr std::string_view storage_tunable = "glibc.rtld.optional_static_tls=";
constexpr int usual_storage = 32 * 1024;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/')); }

void append_to_list(std::string& list, std::string_view entry) {
  if (!entry.empty()) list += base::format("{}{}", list.empty() ? "" : ":", entry);
}

// This does not use dladdr, which gives the name that was asked for if the loader was redirected in the middle of a
// search.
std::string find_own_file() {
  const auto address = reinterpret_cast<std::uintptr_t>(&find_own_file);
  const std::string maps = base::read_system_file("/proc/self/maps");
  for (std::string_view rest = maps; !rest.empty();) {
    const std::string line(base::take_field(rest, '\n'));
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR, &start, &end) == 2 && start <= address && address < end) {
      return line.substr(std::min(line.find('/'), line.size()));
    }
  }
  return {};
}

}  // namespace

std::string own_file() {
  // The answer is never destroyed, because exit handlers may make MPI calls. A failure may not last, so it is retried.
  static const std::string& known = *new std::string(find_own_file());
  return known.empty() ? find_own_file() : known;
}

std::string prefix() {
  const std::string file = own_file();
  if (file.empty()) {
    const base::Descriptor maps(base::checked(::open("/proc/self/maps", O_RDONLY | O_CLOEXEC),
                                              "open /proc/self/maps, to find Starling's files"));
    fail(ErrorClass::other, "cannot tell where Starling is, because /proc/self/maps does not say");
  }
  constexpr std::string_view foreign = "/lib/starling";
  std::string_view folder = folder_of(folder_of(file));
  if (folder.ends_with(foreign) && (folder_of(file).ends_with("/mpich") || folder_of(file).ends_with("/openmpi"))) {
    folder.remove_suffix(foreign.size());
  }
  return std::string(folder);
}

std::string audit_library(const std::string& prefix) { return prefix + std::string(audit_file); }

std::string without_redirection(std::string_view auditors) {
  std::string others;
  while (!auditors.empty()) {
    if (const std::string_view one = base::take_field(auditors, ':'); !one.ends_with(audit_file)) {
      append_to_list(others, one);
    }
  }
  return others;
}

std::array<Variable, 2> with_redirection(const std::string& library, std::string_view auditors,
                                         std::string_view tunables) {
  std::array<Variable, 2> variables{{{audit_variable, library}, {tunables_variable, std::string(tunables)}}};
  append_to_list(variables[0].value, without_redirection(auditors));
  if (tunables.find(storage_tunable) == std::string_view::npos) {
    append_to_list(variables[1].value, base::format("{}{}", storage_tunable, usual_storage));
  }
  return variables;
}

}  // namespace starling::job
