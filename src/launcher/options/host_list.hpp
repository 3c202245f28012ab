// Lists of hosts as users and schedulers write them. Anything ambiguous causes an Error that says where it is.
//
// A host name that comes from here holds nothing that a shell would interpret, and cannot be taken for an option.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace starling::launcher {

inline constexpr int max_hosts = 100'000;

/// One entry of a list of hosts. A list may have many entries for the same host.
struct HostSlots {
  std::string host;
  int count = 1;
  std::optional<int> most{};  ///< The most ranks that the entry takes (max_slots), however many there are to place.
  bool counted = true;        ///< Whether the count was given.

  bool operator==(const HostSlots& other) const {
    return host == other.host && count == other.count && most == other.most;
  }
};

using HostList = std::vector<HostSlots>;

/// Checks a name and a number of slots that a scheduler gives apart. The number may be 0.
HostSlots parse_host_slots(std::string_view host, std::string_view count);

/// Checks [USER@]HOST.
std::string parse_host_name(std::string_view text);

/// Parses text such as "a,b:4,[::1]:2". An Error names `option` as the source.
HostList parse_host_option(std::string_view text, std::string_view option);

/// Lines such as "a", "a:4" and "a slots=4 max_slots=8".
HostList parse_hostfile(std::string_view text, std::string_view path);
HostList read_hostfile(const std::string& path);
/// Unlike the others, this accepts a file that names no host, as the one that Open MPI installs does.
HostList read_default_hostfile(const std::string& path);

/// Expands text such as "n[01-03,7],gpu" into host names. Flux has the same notation.
std::vector<std::string> expand_slurm_nodes(std::string_view text);
/// Expands text such as "2(x3),1" into 2, 2, 2, 1.
std::vector<int> expand_slurm_counts(std::string_view text);

}  // namespace starling::launcher
