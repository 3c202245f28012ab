// The hosts that a scheduler has given to the batch job or the shell that mpiexec runs in.
#pragma once

#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "launcher/options/host_list.hpp"

namespace starling::launcher {

enum class Scheduler { none, slurm, flux, pbs, lsf, grid_engine };

/// What a scheduler needs to be told in order to start a process on a host.
struct Node {
  std::string name;
  int index = 0;  ///< The component of a heterogeneous Slurm job, or the rank of a Flux broker.
};

class Allocation {
 public:
  Scheduler scheduler = Scheduler::none;
  HostList hosts;

  /// A host may be added many times, and its first node holds. One without slots is left out of `hosts`.
  void add(HostSlots slots, Node node);

  /// Returns a host's node, or null. Case does not matter, and one of the two names may lack its domain.
  [[nodiscard]] const Node* find(std::string_view host) const;

 private:
  std::map<std::string, Node> nodes_;
  std::map<std::string, Node> nodes_by_short_name_;
};

/// There is an allocation, but what describes it is missing or out of reach.
class UnreadableAllocation : public base::Error {
 public:
  UnreadableAllocation(std::string_view scheduler, std::string_view cause)
      : Error(ErrorClass::other, base::format("cannot read the {} allocation: {}", scheduler, cause)) {}
};

/// The result has no scheduler outside an allocation. Throws UnreadableAllocation, or an Error that says where the
/// description is malformed.
Allocation read_allocation();

/// Parses Grid Engine's PE_HOSTFILE, whose lines give a host, its slots, a queue and a binding.
HostList parse_pe_hostfile(std::string_view text, std::string_view path);

/// Parses LSF's LSB_MCPU_HOSTS, such as "a 4 b 2".
HostList parse_lsf_hosts(std::string_view text);

/// Calls `parse` on a variable's value. An Error gains the variable's name.
template <typename Parse>
auto parse_variable(const std::string& name, Parse parse) {
  const char* text = std::getenv(name.c_str());
  try {
    return parse(text ? text : "");
  } catch (const base::Error& error) {
    fail(ErrorClass::arg, "{}: {}", name, error.what());
  }
}

}  // namespace starling::launcher
