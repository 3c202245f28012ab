// The slots of a family's first job. Each is numbered by the rank that had it at the start, and is a host and a share
// of its machine's CPUs. A slot is vacant from its holder's death until a spawned rank takes it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/options/plan.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {

class Slots {
 public:
  explicit Slots(const RankMap& rank_map)
      : rank_map_(rank_map), hosts_(rank_map.runs), firsts_(rank_map.hosts.size()) {}

  /// Records where on its machine the host's first rank is.
  void host_started(int host, MachineSlot first) { firsts_[host] = first; }
  /// The host's slots are never used again.
  void host_lost(const std::string& name) { lost_.insert(name); }

  void vacate(int slot) { vacant_.insert(slot); }
  /// Takes the vacant slot with the lowest number.
  std::optional<int> take();

  [[nodiscard]] const std::string& host_of(int slot) const;
  [[nodiscard]] MachineSlot place_of(int slot) const;

 private:
  const RankMap& rank_map_;
  job::HostMap hosts_;
  std::vector<MachineSlot> firsts_;  ///< There is one for each host.
  std::set<int> vacant_;
  std::set<std::string> lost_;
};

}  // namespace starling::launcher
