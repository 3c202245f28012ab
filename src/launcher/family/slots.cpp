#include "launcher/family/slots.hpp"

#include <algorithm>

namespace starling::launcher {

std::optional<int> Slots::take() {
  while (!vacant_.empty()) {
    const int slot = vacant_.extract(vacant_.begin()).value();
    if (!lost_.contains(host_of(slot))) return slot;
  }
  return std::nullopt;
}

const std::string& Slots::host_of(int slot) const { return rank_map_.hosts[hosts_.host_of(job::Process{slot})]; }

MachineSlot Slots::place_of(int slot) const {
  const int host = hosts_.host_of(job::Process{slot});
  const std::vector<int> ranks = rank_map_.ranks_on(host);
  MachineSlot place = firsts_[host];
  place.index += static_cast<int>(std::ranges::lower_bound(ranks, slot) - ranks.begin());
  return place;
}

}  // namespace starling::launcher
