#include "job/hardware.hpp"

namespace starling::job {

Locality CpuMap::locality_of(const Cpus& allowed, int index_on_host) const {
  if (synthetic && !cpus.empty()) return cpus[index_on_host % cpus.size()];
  if (allowed.empty() || allowed.back() >= std::ssize(cpus)) return {};
  Locality common = cpus[allowed.front()];
  for (const int cpu : allowed) {
    for (const auto part : {&Locality::package, &Locality::numa_node, &Locality::l3_cache}) {
      if (common.*part != cpus[cpu].*part) common.*part = Locality::unknown;
    }
  }
  return common;
}

}  // namespace starling::job

#ifdef STARLING_HWLOC

#include <hwloc.h>

#include <memory>

#include "base/error.hpp"
#include "base/shared_library.hpp"
#include "base/singleton.hpp"

namespace starling::job {
namespace {

constexpr std::array<hwloc_obj_type_t, resource_names.size()> resource_types{
    HWLOC_OBJ_PACKAGE, HWLOC_OBJ_DIE,     HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE,
    HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L1CACHE, HWLOC_OBJ_CORE,     HWLOC_OBJ_PU};

#ifdef STARLING_HWLOC_ARCHIVE

#define STARLING_HWLOC_FUNCTION(name) decltype(&hwloc_##name) name = &hwloc_##name
struct HwlocLibrary {};

#else

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument names a member.
#define STARLING_HWLOC_FUNCTION(name) decltype(&hwloc_##name) name = find<decltype(hwloc_##name)>("hwloc_" #name)
struct HwlocLibrary : base::SharedLibrary {
  /// Every hwloc 2.x release has this soname.
  static constexpr const char* soname = "libhwloc.so.15";

  HwlocLibrary() : SharedLibrary(soname, "{}. Install hwloc or add its folder to LD_LIBRARY_PATH") {
    // Structures and constants differ between major versions.
    if (const unsigned major = find<decltype(hwloc_get_api_version)>("hwloc_get_api_version")() >> 16;
        major != HWLOC_API_VERSION >> 16) {
      fail(ErrorClass::other, "{} is of hwloc {}, but Starling was built with the headers of hwloc {}", soname, major,
           HWLOC_API_VERSION >> 16);
    }
  }
};

#endif

/// The one instance is never destroyed, because a program may call MPI from its exit handlers.
struct Hwloc : HwlocLibrary {
  STARLING_HWLOC_FUNCTION(bitmap_alloc);
  STARLING_HWLOC_FUNCTION(bitmap_free);
  STARLING_HWLOC_FUNCTION(bitmap_isincluded);
  STARLING_HWLOC_FUNCTION(get_cpubind);
  STARLING_HWLOC_FUNCTION(get_obj_by_depth);
  STARLING_HWLOC_FUNCTION(get_type_depth);
  STARLING_HWLOC_FUNCTION(topology_destroy);
  STARLING_HWLOC_FUNCTION(topology_init);
  STARLING_HWLOC_FUNCTION(topology_is_thissystem);
  STARLING_HWLOC_FUNCTION(topology_load);
  STARLING_HWLOC_FUNCTION(topology_set_components);
  STARLING_HWLOC_FUNCTION(topology_set_flags);
};

/// hwloc's topology of this host, which any thread may read.
class HostTopology {
 public:
  HostTopology() {
    hwloc_topology_t host = nullptr;
    base::checked(hwloc_.topology_init(&host), "start hwloc");
    host_.reset(host);
    // Processes in different cgroups must give the resources the same numbers.
    hwloc_.topology_set_flags(host, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    // The x86 component would migrate the thread to every CPU in turn. Other architectures do not have it.
    hwloc_.topology_set_components(host, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    base::checked(hwloc_.topology_load(host), "explore this host with hwloc");
  }

  [[nodiscard]] bool synthetic() const { return hwloc_.topology_is_thissystem(host_.get()) == 0; }

  /// The first resource of a type, which links to the others. Null if the host has none, or has them at several depths.
  [[nodiscard]] hwloc_obj_t first(hwloc_obj_type_t type) const {
    const int depth = hwloc_.get_type_depth(host_.get(), type);
    if (depth == HWLOC_TYPE_DEPTH_UNKNOWN || depth == HWLOC_TYPE_DEPTH_MULTIPLE) return nullptr;
    return hwloc_.get_obj_by_depth(host_.get(), depth, 0);
  }

  /// The first resource of a type that contains all these CPUs.
  [[nodiscard]] std::optional<int> containing(hwloc_obj_type_t type, hwloc_const_cpuset_t cpus) const {
    for (hwloc_obj_t resource = first(type); resource; resource = resource->next_cousin) {
      if (hwloc_.bitmap_isincluded(cpus, resource->cpuset)) return static_cast<int>(resource->logical_index);
    }
    return std::nullopt;
  }

  [[nodiscard]] auto binding() const {
    std::unique_ptr<hwloc_bitmap_s, decltype(hwloc_.bitmap_free)> cpus(hwloc_.bitmap_alloc(), hwloc_.bitmap_free);
    if (!cpus) throw std::bad_alloc();
    base::checked(hwloc_.get_cpubind(host_.get(), cpus.get(), HWLOC_CPUBIND_PROCESS), "learn this process's CPUs");
    return cpus;
  }

 private:
  const Hwloc& hwloc_ = base::singleton<Hwloc>();
  std::unique_ptr<hwloc_topology, decltype(Hwloc::topology_destroy)> host_{nullptr, hwloc_.topology_destroy};
};

}  // namespace

std::array<HardwareResource, resource_names.size()> locate_process() {
  const HostTopology& host = base::singleton<HostTopology>();
  const auto binding = host.binding();
  std::array<HardwareResource, resource_names.size()> resources;
  for (std::size_t kind = 0; kind < resources.size(); ++kind) {
    resources[kind] = {host.first(resource_types[kind]) != nullptr,
                       host.containing(resource_types[kind], binding.get())};
  }
  return resources;
}

CpuMap map_cpus() try {
  const HostTopology host;  // The map is far smaller than hwloc's topology, which is therefore not kept.
  CpuMap map{.cpus = {}, .synthetic = host.synthetic()};
  for (hwloc_obj_t cpu = host.first(HWLOC_OBJ_PU); cpu; cpu = cpu->next_cousin) {
    const auto index_of = [&](hwloc_obj_type_t type) {
      return static_cast<std::int16_t>(host.containing(type, cpu->cpuset).value_or(Locality::unknown));
    };
    const std::size_t number = map.synthetic ? cpu->logical_index : cpu->os_index;
    if (number >= map.cpus.size()) map.cpus.resize(number + 1);
    map.cpus[number] = {index_of(HWLOC_OBJ_PACKAGE), index_of(HWLOC_OBJ_NUMANODE), index_of(HWLOC_OBJ_L3CACHE)};
  }
  return map;
} catch (const base::Error&) {
  return {};
}

}  // namespace starling::job

#else

namespace starling::job {

std::array<HardwareResource, resource_names.size()> locate_process() { return {}; }
CpuMap map_cpus() { return {}; }

}  // namespace starling::job

#endif
