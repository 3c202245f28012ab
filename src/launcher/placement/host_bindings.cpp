#include "launcher/placement/host_bindings.hpp"

#include "launcher/placement/cpu_binding.hpp"

namespace starling::launcher {
namespace {

bool is_level(std::optional<HardwareLevel> level) {
  return !level || (*level >= HardwareLevel::hwthread && *level <= HardwareLevel::machine);
}

bool is_cpu_list(const CpuList& list) {
  return std::ranges::all_of(list, [](const CpuRange& range) {
    return range.first >= 0 && range.first <= range.last && range.last <= CpuRange::open_end &&
           range.package >= CpuRange::whole_machine && range.hwthread.value_or(0) >= 0;
  });
}

std::vector<job::Cpus> machine_bindings(const Plan& plan, int ranks, std::string& warning) {
  try {
    return compute_cpu_bindings(plan.policy, ranks);
  } catch (const base::Error& error) {
    if (plan.cpus_variable.empty()) throw;
    warning = base::format("{} is ignored: {}", plan.cpus_variable, error.what());
  }
  PlacementPolicy policy = plan.policy;
  policy.cpu_lists.clear();
  policy.cpu_set.clear();
  policy.excluded_cpus.clear();
  return compute_cpu_bindings(policy, ranks);
}

}  // namespace

bool has_valid_placement(const Plan& plan) {
  const PlacementPolicy& policy = plan.policy;
  return is_level(policy.map_by) && is_level(policy.bind_to) && is_level(policy.rank_by.value_or(Ranking{}).level) &&
         std::ranges::all_of(plan.assumed_parts, is_level, &PartCount::level) &&
         std::min({policy.mapped_parts, policy.bound_parts, policy.ranks_per_part.value_or(1),
                   policy.cores_per_rank.value_or(1)}) > 0 &&
         is_cpu_list(policy.cpu_set) && std::ranges::all_of(policy.cpu_lists, is_cpu_list) &&
         std::ranges::all_of(plan.rank_cpus, is_cpu_list) &&
         (plan.rank_cpus.empty() || std::ssize(plan.rank_cpus) == plan.size());
}

void check_assumed_parts(const Plan& plan) {
  for (const PartCount& assumed : plan.assumed_parts) {
    const int count = count_parts(plan.policy, assumed.level);
    if (count == assumed.count) continue;
    fail(ErrorClass::arg,
         "ppr and span need hosts that are alike, but mpiexec's host has {} of the parts that they count, and this one "
         "has {}. Give the ranks for each host with -ppn, and leave out span",
         assumed.count, count);
  }
}

HostBindings host_bindings(const Plan& plan, const std::vector<int>& ranks, MachineSlot first) {
  if (!plan.rank_cpus.empty()) {
    std::vector<CpuList> lists;
    lists.reserve(ranks.size());
    for (const int rank : ranks) lists.push_back(plan.rank_cpus[rank]);
    return {resolve_cpu_lists(plan.policy, lists)};
  }
  const int machine_ranks = plan.slots.empty() ? first.machine_ranks : plan.former_machine_ranks(ranks);
  HostBindings bindings{std::vector<job::Cpus>(ranks.size())};
  if (machine_ranks == 0) return bindings;
  const std::vector<job::Cpus> all = machine_bindings(plan, machine_ranks, bindings.warning);
  for (int index = 0; index < std::ssize(ranks); ++index) {
    const MachineSlot slot =
        plan.slots.empty() ? MachineSlot{first.index + index, machine_ranks} : plan.slots[ranks[index]];
    if (slot.machine_ranks > 0) bindings.cpus[index] = all[slot.index];
  }
  return bindings;
}

}  // namespace starling::launcher
