// The limits that Linux's control groups put on a process, as a scheduler or a container engine sets them. Versions 1
// and 2 are both read. A limit that the kernel does not report is taken not to exist.
//
// `membership` is the text of the process's /proc/PID/cgroup, and `mount` is where the hierarchies are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace starling::job {

struct ControlGroup {
  std::string folder;
  int version;
};

/// Returns the process's groups that may have the controller, and all their ancestors.
std::vector<ControlGroup> control_groups(std::string_view controller, std::string_view membership,
                                         const std::string& mount);

/// Returns the bytes of memory and swap that the groups allow together, on a machine with `swap` bytes of swap.
std::optional<std::uint64_t> memory_limit(std::string_view membership, const std::string& mount, std::uint64_t swap);

/// Returns that limit for this process.
std::optional<std::uint64_t> own_memory_limit();

}  // namespace starling::job
