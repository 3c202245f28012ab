#include "launcher/placement/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <iterator>

#include "base/error.hpp"

namespace starling::launcher {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

/// hwloc's plug-ins find devices and take milliseconds to load, and only the environment can turn them off.
hwloc_topology_t make_topology() {
  constexpr const char* variable = "HWLOC_PLUGINS_PATH";
  const bool users_own = std::getenv(variable) != nullptr;
  if (!users_own) ::setenv(variable, "", 0);
  hwloc_topology_t topology = nullptr;
  const bool made = hwloc_topology_init(&topology) == 0;
  if (!users_own) ::unsetenv(variable);
  return made ? topology : nullptr;
}

bool try_to_restrict(hwloc_topology_t topology, const job::Cpus& cpus) {
  const Bitmap set(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!set) return false;
  for (const int cpu : cpus) hwloc_bitmap_set(set.get(), cpu);
  return hwloc_topology_restrict(topology, set.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) == 0;
}

job::Cpus cpus_in(hwloc_const_bitmap_t set) {
  job::Cpus cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu)) cpus.push_back(cpu);
  return cpus;
}

std::vector<hwloc_obj_t> objects_at(hwloc_topology_t topology, HardwareLevel level) {
  constexpr std::array types{HWLOC_OBJ_PU,      HWLOC_OBJ_CORE,     HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                             HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE};
  const hwloc_obj_type_t type = types[static_cast<std::size_t>(level)];
  std::vector<hwloc_obj_t> objects;
  for (hwloc_obj_t next = nullptr; (next = hwloc_get_next_obj_by_type(topology, type, next)) != nullptr;) {
    // The same CPUs can be near several kinds of memory.
    const auto overlaps = [&](hwloc_obj_t other) { return hwloc_bitmap_intersects(next->cpuset, other->cpuset) != 0; };
    if (level != HardwareLevel::numa || std::ranges::none_of(objects, overlaps)) objects.push_back(next);
  }
  if (!objects.empty()) return objects;
  return objects_at(topology, level == HardwareLevel::core ? HardwareLevel::hwthread : HardwareLevel::machine);
}

}  // namespace

Topology::Topology(hwloc_topology* topology) : topology_(topology, hwloc_topology_destroy) {}

std::optional<Topology> Topology::load(const Machine& machine) {
  Topology loaded(make_topology());
  hwloc_topology_t topology = loaded.topology_.get();
  if (!topology) return std::nullopt;
  // The x86 component runs on every CPU to learn what Linux has already reported. Other architectures do not have it.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if ((!machine.synthetic.empty() && hwloc_topology_set_synthetic(topology, machine.synthetic.c_str()) < 0) ||
      hwloc_topology_load(topology) < 0 || !try_to_restrict(topology, machine.allowed)) {
    return std::nullopt;
  }
  return loaded;
}

void Topology::restrict_to(const job::Cpus& cpus) {
  if (!try_to_restrict(topology_.get(), cpus)) fail(ErrorClass::arg, "the lists of CPUs leave none for the ranks");
}

std::vector<job::Cpus> Topology::parts(HardwareLevel level) const {
  std::vector<job::Cpus> all;
  for (hwloc_obj_t object : objects_at(topology_.get(), level)) all.push_back(cpus_in(object->cpuset));
  return all;
}

std::vector<job::Cpus> Topology::split(HardwareLevel level, std::size_t first, std::size_t count,
                                       std::size_t shares) const {
  std::vector<hwloc_obj_t> objects = objects_at(topology_.get(), level);
  std::vector<hwloc_cpuset_t> sets(shares);
  hwloc_distrib(topology_.get(), &objects[first], std::min(count, objects.size() - first), sets.data(), shares, INT_MAX,
                0);
  std::vector<job::Cpus> all;
  for (hwloc_cpuset_t set : sets) {
    const Bitmap owned(set, hwloc_bitmap_free);
    all.push_back(owned ? cpus_in(set) : job::Cpus{});
  }
  return all;
}

std::string cpu_list_text(const job::Cpus& cpus) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    text += base::format("{}{}", first == 0 ? "" : ",", cpus[first]);
    if (last > first) text += base::format("-{}", cpus[last]);
  }
  return text;
}

bool share_cpus(const job::Cpus& one, const job::Cpus& other) {
  return std::ranges::any_of(one, [&other](int cpu) { return std::ranges::binary_search(other, cpu); });
}

void add_cpus(job::Cpus& cpus, const job::Cpus& more) {
  job::Cpus both;
  std::ranges::set_union(cpus, more, std::back_inserter(both));
  cpus = std::move(both);
}

}  // namespace starling::launcher
