#include "job/installation.hpp"

#include <fcntl.h>

#include <cinttypes>
#include <cstdio>

#include "base/descriptor.hpp"
#include "base/system_file.hpp"

namespace starling::job {
namespace {

constexpr std::string_view audit_file = "/lib/starling/libstarling_audit.so";

// An audited loader sizes each thread's static storage before it has seen the libraries, and leaves them only this many
// bytes of it. They come out of every thread's stack, so there must be no more than are needed.
constexpr std::string_view storage_tunable = "glibc.rtld.optional_static_tls=";
constexpr int usual_storage = 32 * 1024;
constexpr int storage_for_sanitizers = 1024 * 1024;

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/')); }

void append_to_list(std::string& list, std::string_view entry) {
  if (!entry.empty()) list += base::format("{}{}", list.empty() ? "" : ":", entry);
}

}  // namespace

// Not dladdr, which gives the name that was asked for when the loader has been redirected in the middle of a search.
std::string own_file() {
  const auto address = reinterpret_cast<std::uintptr_t>(&own_file);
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
                                         std::string_view tunables, bool sanitized) {
  std::array<Variable, 2> variables{{{audit_variable, library}, {tunables_variable, std::string(tunables)}}};
  append_to_list(variables[0].value, without_redirection(auditors));
  // Of several settings the last holds. The usual one was inherited, and is not the user's.
  const bool inherited = tunables.ends_with(base::format("{}{}", storage_tunable, usual_storage));
  if (tunables.find(storage_tunable) == std::string_view::npos || (inherited && sanitized)) {
    const int bytes = sanitized ? storage_for_sanitizers : usual_storage;
    append_to_list(variables[1].value, base::format("{}{}", storage_tunable, bytes));
  }
  return variables;
}

}  // namespace starling::job
