// A machine's hardware hierarchy, as hwloc reports it, restricted to the CPUs that a job may use.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/cpus.hpp"
#include "launcher/options/placement_policy.hpp"

struct hwloc_topology;

namespace starling::launcher {

struct Machine {
  job::Cpus allowed = job::allowed_cpus();
  std::string synthetic{};  ///< Another machine than this one, in hwloc's notation.
};

class Topology {
 public:
  /// Returns nothing on failure. No other thread may be using the environment.
  static std::optional<Topology> load(const Machine& machine);

  /// Leaves out every other CPU. Throws an Error if none remains.
  void restrict_to(const job::Cpus& cpus);

  [[nodiscard]] job::Cpus cpus() const { return parts(HardwareLevel::machine).front(); }

  /// The CPUs of each part, in the order of the hierarchy. The result is never empty. If the machine reports no cores,
  /// its hardware threads stand in for them. For any other missing level, the whole machine does.
  [[nodiscard]] std::vector<job::Cpus> parts(HardwareLevel level) const;

  /// Splits `count` consecutive parts, or as many as are left, evenly along their hierarchy.
  [[nodiscard]] std::vector<job::Cpus> split(HardwareLevel level, std::size_t first, std::size_t count,
                                             std::size_t shares) const;

 private:
  explicit Topology(hwloc_topology* topology);

  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

/// Returns text such as "0-3,8", as the kernel writes it.
std::string cpu_list_text(const job::Cpus& cpus);

bool share_cpus(const job::Cpus& one, const job::Cpus& other);
void add_cpus(job::Cpus& cpus, const job::Cpus& more);

}  // namespace starling::launcher
