#include "topology/hardware.hpp"

#ifdef STARLING_HWLOC

#include <hwloc.h>

#include <memory>

#include "base/error.hpp"
#include "base/lasting.hpp"
#include "base/shared_library.hpp"

namespace starling::topology {
namespace {

/// Every 2.x release has this name.
constexpr const char* library_name = "libhwloc.so.15";

constexpr std::array<hwloc_obj_type_t, part_names.size()> part_types{
    HWLOC_OBJ_PACKAGE, HWLOC_OBJ_DIE,     HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE,
    HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE,     HWLOC_OBJ_PU};

/// The library and its picture of the host, which any thread may read.
struct Hwloc : base::SharedLibrary {
  Hwloc() : SharedLibrary(library_name, "{}. Install hwloc or add its folder to LD_LIBRARY_PATH") {
    // Structures and constants differ between major versions.
    if (const unsigned major = find<decltype(hwloc_get_api_version)>("hwloc_get_api_version")() >> 16;
        major != HWLOC_API_VERSION >> 16) {
      fail(ErrorClass::other, "{} is of hwloc {}, but Starling was built with the headers of hwloc {}", library_name,
           major, HWLOC_API_VERSION >> 16);
    }
    base::checked(find<decltype(hwloc_topology_init)>("hwloc_topology_init")(&host), "start hwloc");
    std::unique_ptr<hwloc_topology, decltype(destroy)> unless_loaded(host, destroy);
    // Processes with different cgroups must number the parts alike.
    find<decltype(hwloc_topology_set_flags)>("hwloc_topology_set_flags")(host, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    // This component moves the thread to every CPU in turn. Other architectures do not have it.
    find<decltype(hwloc_topology_set_components)>("hwloc_topology_set_components")(
        host, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    base::checked(find<decltype(hwloc_topology_load)>("hwloc_topology_load")(host), "explore this host with hwloc");
    host = unless_loaded.release();
  }

  decltype(&hwloc_topology_destroy) destroy = find<decltype(hwloc_topology_destroy)>("hwloc_topology_destroy");
  decltype(&hwloc_bitmap_alloc) new_set = find<decltype(hwloc_bitmap_alloc)>("hwloc_bitmap_alloc");
  decltype(&hwloc_bitmap_free) free_set = find<decltype(hwloc_bitmap_free)>("hwloc_bitmap_free");
  decltype(&hwloc_bitmap_isincluded) within = find<decltype(hwloc_bitmap_isincluded)>("hwloc_bitmap_isincluded");
  decltype(&hwloc_get_cpubind) get_binding = find<decltype(hwloc_get_cpubind)>("hwloc_get_cpubind");
  decltype(&hwloc_get_type_depth) depth_of = find<decltype(hwloc_get_type_depth)>("hwloc_get_type_depth");
  decltype(&hwloc_get_obj_by_depth) object_at = find<decltype(hwloc_get_obj_by_depth)>("hwloc_get_obj_by_depth");
  hwloc_topology_t host = nullptr;
};

}  // namespace

std::array<Part, part_names.size()> locate() {
  const Hwloc& hwloc = base::lasting<Hwloc>();
  const std::unique_ptr<hwloc_bitmap_s, decltype(hwloc.free_set)> binding(hwloc.new_set(), hwloc.free_set);
  if (!binding) throw std::bad_alloc();
  base::checked(hwloc.get_binding(hwloc.host, binding.get(), HWLOC_CPUBIND_PROCESS), "learn this process's CPUs");

  std::array<Part, part_names.size()> parts;
  for (std::size_t kind = 0; kind < parts.size(); ++kind) {
    const int depth = hwloc.depth_of(hwloc.host, part_types[kind]);
    if (depth == HWLOC_TYPE_DEPTH_UNKNOWN || depth == HWLOC_TYPE_DEPTH_MULTIPLE) continue;
    parts[kind].exists = true;
    hwloc_obj_t part = hwloc.object_at(hwloc.host, depth, 0);
    while (part && !hwloc.within(binding.get(), part->cpuset)) part = part->next_cousin;
    if (part) parts[kind].instance = static_cast<int>(part->logical_index);
  }
  return parts;
}

}  // namespace starling::topology

#else

namespace starling::topology {

std::array<Part, part_names.size()> locate() { return {}; }

}  // namespace starling::topology

#endif
