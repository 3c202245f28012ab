#include "launcher/placement/cpu_binding.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace starling::launcher {
namespace {

using job::Cpus;
using Shares = std::vector<Cpus>;

Shares parts_within(const Topology& topology, HardwareLevel level, const Cpus& whole) {
  Shares parts = topology.parts(level);
  std::erase_if(parts, [&whole](const Cpus& part) { return !share_cpus(part, whole); });
  return parts;
}

Cpus resolve_range(const Topology& topology, const CpuRange& range, HardwareLevel core_level) {
  Cpus allowed = topology.cpus();
  Cpus cpus;
  if (range.numbering == CpuNumbering::kernel) {
    for (int cpu = range.first; cpu <= range.last; cpus.push_back(cpu++)) {
      if (std::ranges::binary_search(allowed, cpu)) continue;
      fail(ErrorClass::arg, "cannot bind to CPU {}, since the job may use only {}", cpu, cpu_list_text(allowed));
    }
    return cpus;
  }
  std::string place;
  if (range.package != CpuRange::whole_machine) {
    const Shares packages = topology.parts(HardwareLevel::package);
    if (range.package >= std::ssize(packages)) {
      fail(ErrorClass::arg, "cannot bind to socket {}, since the job's last one is {}", range.package,
           packages.size() - 1);
    }
    allowed = packages[range.package];
    place = base::format(" in socket {}", range.package);
  }
  const Shares cores = parts_within(topology, core_level, allowed);
  const std::size_t last = range.last == CpuRange::open_end ? cores.size() - 1 : range.last;
  if (last >= cores.size()) {
    fail(ErrorClass::arg, "cannot bind to {} {}{}, since the job's last one is {}",
         core_level == HardwareLevel::core ? "core" : "hardware thread", last, place, cores.size() - 1);
  }
  for (std::size_t index = range.first; index <= last; ++index) {
    const Cpus& core = cores[index];
    if (range.hwthread >= std::ssize(core)) {
      fail(ErrorClass::arg, "cannot bind to that hardware thread of core {}{}, which has {}", index, place,
           core.size());
    }
    add_cpus(cpus, range.hwthread ? Cpus{core[*range.hwthread]} : core);
  }
  return cpus;
}

Cpus resolve_list(const Topology& topology, const CpuList& list, const PlacementPolicy& policy) {
  Cpus cpus;
  for (const CpuRange& range : list) add_cpus(cpus, resolve_range(topology, range, policy.core_level()));
  return cpus;
}

bool narrows_cpus(const PlacementPolicy& policy) { return !policy.cpu_set.empty() || !policy.excluded_cpus.empty(); }

/// Returns the topology of the CPUs that the policy leaves to the ranks.
Topology usable_topology(const PlacementPolicy& policy, const Machine& machine) {
  std::optional<Topology> topology = Topology::load(machine);
  if (!topology) fail(ErrorClass::other, "cannot read the machine's topology, which the placement needs");
  if (narrows_cpus(policy)) {
    Cpus cpus = policy.cpu_set.empty() ? topology->cpus() : resolve_list(*topology, policy.cpu_set, policy);
    for (const CpuRange& range : policy.excluded_cpus) {
      std::erase_if(cpus, [&range](int cpu) { return cpu >= range.first && cpu <= range.last; });
    }
    topology->restrict_to(cpus);
  }
  return std::move(*topology);
}

/// The share that each rank takes in place of an even one.
struct CountedShare {
  HardwareLevel level;
  std::size_t count;
};

std::optional<CountedShare> counted_share(const PlacementPolicy& policy) {
  if (policy.bind_to && policy.bound_parts > 1)
    return {{*policy.bind_to, static_cast<std::size_t>(policy.bound_parts)}};
  if (policy.cores_per_rank) return {{policy.core_level(), static_cast<std::size_t>(*policy.cores_per_rank)}};
  return std::nullopt;
}

/// Gives each rank consecutive parts, and starts over when `whole` runs out of them.
Shares count_out(const Topology& topology, const Cpus& whole, std::size_t ranks, CountedShare share) {
  const Shares parts = parts_within(topology, share.level, whole);
  const std::size_t each = std::min(share.count, parts.size());
  Shares shares(ranks);
  for (std::size_t slot = 0; slot < ranks * each; ++slot) add_cpus(shares[slot / each], parts[slot % parts.size()]);
  return shares;
}

Shares map_ranks(const Topology& topology, const PlacementPolicy& policy, int ranks) {
  HardwareLevel level = policy.map_by.value_or(policy.bind_to.value_or(HardwareLevel::machine));
  const std::optional<CountedShare> counted = counted_share(policy);
  const std::size_t width = policy.mapped_parts;
  // Several cores do not fit in one core, so `core:PE=4` means that the ranks take consecutive cores of the machine.
  if (counted && width == 1 && level <= std::max(counted->level, HardwareLevel::core)) level = HardwareLevel::machine;

  const std::size_t groups = (topology.parts(level).size() + width - 1) / width;
  std::vector<std::vector<int>> occupants(groups);
  for (int rank = 0; rank < ranks; ++rank) occupants[rank / policy.ranks_per_part.value_or(1) % groups].push_back(rank);

  Shares shares(ranks);
  for (std::size_t group = 0; group < groups && !occupants[group].empty(); ++group) {
    const std::size_t count = occupants[group].size();
    Shares split = topology.split(level, group * width, width, counted ? 1 : count);
    if (counted) split = count_out(topology, split.front(), count, *counted);
    for (std::size_t occupant = 0; occupant < count; ++occupant) {
      shares[occupants[group][occupant]] = std::move(split[occupant]);
    }
  }
  return shares;
}

std::size_t first_part_touched(const Shares& parts, const Cpus& share) {
  return std::ranges::find_if(parts, [&share](const Cpus& part) { return share_cpus(part, share); }) - parts.begin();
}

/// Puts the shares in the order of the hierarchy, and then takes one from each part of the level in turn.
Shares in_turns(const Topology& topology, const Shares& shares, HardwareLevel level) {
  const Shares hwthreads = topology.parts(HardwareLevel::hwthread);
  std::multimap<std::size_t, Cpus> by_position;
  for (const Cpus& share : shares) by_position.emplace(first_part_touched(hwthreads, share), share);

  const Shares parts = topology.parts(level);
  std::map<std::size_t, int> taken;
  std::multimap<int, Cpus> by_turn;
  for (const auto& [position, share] : by_position) by_turn.emplace(taken[first_part_touched(parts, share)]++, share);

  Shares ordered;
  for (const auto& [turn, share] : by_turn) ordered.push_back(share);
  return ordered;
}

Shares rank_shares(const Topology& topology, const PlacementPolicy& policy, Shares shares) {
  const Ranking ranking = policy.rank_by.value_or(Ranking{});
  if (ranking.order == Ranking::Order::fill) return in_turns(topology, shares, HardwareLevel::machine);
  const HardwareLevel level = ranking.level.value_or(policy.mapping_level());
  if (ranking.order == Ranking::Order::mapped || level == HardwareLevel::machine) return shares;
  return in_turns(topology, shares, level);
}

Cpus round_to_parts(const Cpus& share, const Shares& parts, bool only_the_first) {
  Cpus cpus;
  for (const Cpus& part : parts) {
    if (!share_cpus(part, share)) continue;
    add_cpus(cpus, part);
    if (only_the_first) break;
  }
  return cpus;
}

bool binds_anything(const PlacementPolicy& policy, int ranks, const Cpus& allowed) {
  if (allowed.size() < 2) return false;
  if (policy.bind_to) return policy.bind_to != HardwareLevel::machine;
  return std::cmp_less_equal(ranks, allowed.size()) && (ranks > 1 || policy != PlacementPolicy{});
}

Shares in_rotation(const Shares& choices, int ranks) {
  Shares shares(ranks);
  for (int rank = 0; rank < ranks; ++rank) shares[rank] = choices[rank % choices.size()];
  return shares;
}

Shares bind_ranks(const Topology& topology, const PlacementPolicy& policy, int ranks) {
  if (policy.in_kernel_order) {
    Shares hwthreads = topology.parts(HardwareLevel::hwthread);
    std::ranges::sort(hwthreads);
    return in_rotation(hwthreads, ranks);
  }
  Shares shares = rank_shares(topology, policy, map_ranks(topology, policy, ranks));
  if (policy.bind_to) {
    const Shares parts = topology.parts(*policy.bind_to);
    for (Cpus& share : shares) share = round_to_parts(share, parts, !counted_share(policy));
  }
  return shares;
}

}  // namespace

Shares compute_cpu_bindings(const PlacementPolicy& policy, int ranks, const Machine& machine) {
  if (!policy.cpu_lists.empty()) {
    const std::span used = std::span(policy.cpu_lists).first(std::min<std::size_t>(ranks, policy.cpu_lists.size()));
    return in_rotation(resolve_cpu_lists(policy, used, machine), ranks);
  }
  if (narrows_cpus(policy)) {
    const Topology topology = usable_topology(policy, machine);
    const Cpus cpus = topology.cpus();
    // As in Open MPI, every rank has the whole of a set unless it is to be divided in some way.
    const bool divides = policy.cpu_set.empty() || policy.bind_to || policy.cores_per_rank ||
                         policy.map_by.value_or(HardwareLevel::machine) != HardwareLevel::machine;
    return divides && binds_anything(policy, ranks, cpus) ? bind_ranks(topology, policy, ranks) : Shares(ranks, cpus);
  }
  if (!binds_anything(policy, ranks, machine.allowed)) return Shares(ranks);
  const std::optional<Topology> topology = Topology::load(machine);
  return topology ? bind_ranks(*topology, policy, ranks) : Shares(ranks);
}

Shares resolve_cpu_lists(const PlacementPolicy& policy, std::span<const CpuList> lists, const Machine& machine) {
  const Topology topology = usable_topology(policy, machine);
  Shares shares;
  for (const CpuList& list : lists) shares.push_back(resolve_list(topology, list, policy));
  return shares;
}

int count_parts(const PlacementPolicy& policy, HardwareLevel level, const Machine& machine) {
  return static_cast<int>(usable_topology(policy, machine).parts(level).size());
}

}  // namespace starling::launcher
