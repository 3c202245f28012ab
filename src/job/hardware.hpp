// The hardware of this host, and where this process is bound within it, according to hwloc. The first query loads the
// library, unless that is linked in, so a process that asks nothing pays nothing.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "job/cpus.hpp"

namespace starling::job {

/// hwloc's names for the types of resource, from the largest to the smallest on most machines.
inline constexpr std::array<std::string_view, 8> resource_names{"Package", "Die",     "NUMANode", "L3Cache",
                                                                "L2Cache", "L1Cache", "Core",     "PU"};

struct HardwareResource {
  bool exists = false;          ///< Whether the host has a resource of this type.
  std::optional<int> instance;  ///< The instance that contains all of this process's CPUs, if any does.
};

/// Reads the process's current binding. Throws if hwloc cannot be loaded. In a build without hwloc, no resource exists.
std::array<HardwareResource, resource_names.size()> locate_process();

/// The package, the NUMA node and the L3 cache that contain a CPU or a set of CPUs. Sorting puts near ones together.
struct Locality {
  static constexpr std::int16_t unknown = -1;  ///< This also stands for a set of CPUs that spans several.

  std::int16_t package = unknown;
  std::int16_t numa_node = unknown;
  std::int16_t l3_cache = unknown;

  auto operator<=>(const Locality&) const = default;
};

/// What a process needs in order to find its locality without hwloc, so that one process can explore for the others.
struct CpuMap {
  std::vector<Locality> cpus;  ///< The index is the kernel's number for the CPU.
  bool synthetic = false;      ///< Whether the map is of some other machine, as HWLOC_SYNTHETIC gives.

  /// The locality of a process that may run on the `allowed` CPUs. No process can be bound on a synthetic machine, so
  /// there the host's processes lie on the CPUs in order.
  [[nodiscard]] Locality locality_of(const Cpus& allowed, int index_on_host) const;
};

/// Takes milliseconds, and more on a large host. The map is empty if hwloc is missing or fails.
CpuMap map_cpus();

}  // namespace starling::job
