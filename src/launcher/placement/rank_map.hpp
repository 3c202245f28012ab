// The rank map: which host each rank runs on.
//
// Ranks fill the slots of a list in order or, with --map-by node or span, go to its hosts round-robin. When there are
// more ranks than slots, every slot takes a second rank, and so on. When slots are filled in order, the ranks of each
// entry of the list are consecutive even then. A ranking renumbers the ranks afterwards, and a rankfile replaces all
// this.
//
// The map is made before any other host is reached. So where it depends on how many sockets or other parts the hosts
// have, it takes them to be like this one, and notes that in the plan for each host to check.
#pragma once

#include <string>
#include <vector>

#include "job/host_map.hpp"
#include "launcher/options/plan.hpp"
#include "launcher/placement/topology.hpp"

namespace starling::launcher {

struct RankMap {
  /// The first host is mpiexec's own, and only that one may have no ranks.
  std::vector<std::string> hosts;
  std::vector<job::HostMap::Run> runs;

  [[nodiscard]] bool is_local() const { return hosts.size() == 1; }
  [[nodiscard]] std::vector<int> ranks_on(int host) const;
};

/// This also sets the number of ranks of the applications that take theirs from the slots. `own_names` are the names of
/// mpiexec's host, of which the first is used in messages. `allocation` serves the applications that have no list.
RankMap map_ranks_to_hosts(Plan& plan, const std::vector<std::string>& own_names, const HostList& allocation,
                           const Machine& machine = {});

/// The names by which this host is known without asking a resolver.
std::vector<std::string> own_host_names();

}  // namespace starling::launcher
