#include "job/control_groups.hpp"

#include <sys/sysinfo.h>

#include <algorithm>

#include "base/system_file.hpp"
#include "base/text.hpp"

namespace starling::job {
namespace {

/// Version 1 writes no limit as a number just below 2^63. Two numbers up to this one can be added.
constexpr std::uint64_t unlimited_bytes = std::uint64_t{1} << 62;

bool lists_controller(std::string_view controllers, std::string_view wanted) {
  while (!controllers.empty()) {
    if (base::take_field(controllers, ',') == wanted) return true;
  }
  return false;
}

/// Version 2 writes no limit as "max".
void tighten(std::uint64_t& limit, const std::string& file) {
  const std::string text = base::read_system_file(file);
  std::string_view rest = text;
  limit = std::min(limit, base::parse_number<std::uint64_t>(base::take_field(rest, '\n')).value_or(limit));
}

}  // namespace

std::vector<ControlGroup> control_groups(std::string_view controller, std::string_view membership,
                                         const std::string& mount) {
  std::vector<ControlGroup> groups;
  while (!membership.empty()) {
    std::string_view path = base::take_field(membership, '\n');  // "NUMBER:CONTROLLERS:PATH"
    base::take_field(path, ':');
    const std::string_view controllers = base::take_field(path, ':');
    if (!path.starts_with('/') || !(controllers.empty() || lists_controller(controllers, controller))) continue;
    if (path == "/") path = {};

    const std::string root = controllers.empty() ? mount : base::format("{}/{}", mount, controller);
    // Going up also finds a container's own group, which may be mounted as the root under a longer path.
    for (;; path = path.substr(0, path.rfind('/'))) {
      groups.push_back({root + std::string(path), controllers.empty() ? 2 : 1});
      if (path.empty()) break;
    }
  }
  return groups;
}

std::optional<std::uint64_t> memory_limit(std::string_view membership, const std::string& mount, std::uint64_t swap) {
  std::uint64_t memory = unlimited_bytes;
  std::uint64_t together = unlimited_bytes;
  for (const ControlGroup& group : control_groups("memory", membership, mount)) {
    if (group.version == 1) {
      tighten(memory, group.folder + "/memory.limit_in_bytes");
      tighten(together, group.folder + "/memory.memsw.limit_in_bytes");
    } else {
      tighten(memory, group.folder + "/memory.max");
      tighten(swap, group.folder + "/memory.swap.max");
    }
  }
  together = std::min(together, memory + swap);
  return together < unlimited_bytes ? std::optional(together) : std::nullopt;
}

std::optional<std::uint64_t> own_memory_limit() {
  struct sysinfo machine{};
  ::sysinfo(&machine);
  const std::uint64_t swap = std::uint64_t{machine.totalswap} * machine.mem_unit;
  return memory_limit(base::read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup", swap);
}

}  // namespace starling::job
