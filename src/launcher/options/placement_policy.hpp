// Where the user wants the ranks, as plain data. launcher/placement/ says how it is applied.
#pragma once

#include <optional>
#include <vector>

#include "launcher/options/cpu_list.hpp"

namespace starling::launcher {

/// A level of a host's hardware hierarchy. An object at such a level is a "part" in mpiexec's help. Binding to the
/// whole `machine` means no binding.
enum class HardwareLevel { hwthread, core, l1cache, l2cache, l3cache, numa, package, machine };

/// The value of --rank-by, which renumbers the ranks once they have their places.
struct Ranking {
  enum class Order {
    mapped,       ///< Host by host, in the order of mapping.
    fill,         ///< Host by host, in the order of the CPUs.
    round_robin,  ///< Host by host, over the parts in turn. With the level `machine`, over the hosts in turn.
    span,         ///< Over the parts of all the hosts in turn.
  };

  Order order = Order::mapped;
  std::optional<HardwareLevel> level{};  ///< The default is the level of the mapping.

  bool operator==(const Ranking&) const = default;
};

struct PlacementPolicy {
  std::optional<HardwareLevel> map_by;
  int mapped_parts = 1;               ///< How many consecutive parts are mapped to as if they were one.
  std::optional<int> ranks_per_part;  ///< The N of ppr.
  std::optional<int> cores_per_rank;  ///< If this is set, each rank gets so many cores instead of an even share.
  bool hwthreads_as_cores = false;    ///< This applies to `cores_per_rank` and to logical numbers.
  bool spans_hosts = false;           ///< Whether ranks go to the parts of all the hosts in turn.
  bool one_per_entry = false;         ///< Whether each entry of a list of hosts is one slot, whatever its count.
  bool avoids_own_host = false;
  bool may_oversubscribe = true;

  std::optional<Ranking> rank_by;

  std::optional<HardwareLevel> bind_to;
  int bound_parts = 1;           ///< How many consecutive parts each rank is bound to.
  bool in_kernel_order = false;  ///< Whether the ranks take the CPUs in turn by the kernel's numbers.
  /// If there are any, a machine's ranks are bound to these in turn, in place of all the above.
  std::vector<CpuList> cpu_lists;
  CpuList cpu_set;  ///< If it is not empty, only these CPUs are used.
  CpuList excluded_cpus;

  bool operator==(const PlacementPolicy&) const = default;

  [[nodiscard]] bool lists_cpus() const { return !cpu_lists.empty() || !cpu_set.empty() || !excluded_cpus.empty(); }
  [[nodiscard]] HardwareLevel core_level() const {
    return hwthreads_as_cores ? HardwareLevel::hwthread : HardwareLevel::core;
  }
  [[nodiscard]] HardwareLevel mapping_level() const { return map_by.value_or(core_level()); }
};

}  // namespace starling::launcher
