#include "job/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/system_file.hpp"
#include "job/control_groups.hpp"

namespace starling::job {
namespace {

/// A single cpu_set_t holds only 1,024 CPUs.
using Mask = std::array<cpu_set_t, max_cpus / CPU_SETSIZE>;

/// An unlimited quota is written "max" in version 2 of control groups, and -1 in version 1.
std::optional<int> whole_cpus(std::string_view quota_text, std::string_view period_text) {
  const auto quota = base::parse_number<long long>(base::take_field(quota_text, '\n'));
  const auto period = base::parse_number<long long>(base::take_field(period_text, '\n'));
  if (!quota || !period || *quota <= 0 || *period <= 0) return std::nullopt;
  return static_cast<int>(std::clamp<long long>(*quota / *period, 1, INT_MAX));
}

std::optional<int> version_1_quota(const std::string& folder) {
  return whole_cpus(base::read_system_file(folder + "/cpu.cfs_quota_us"),
                    base::read_system_file(folder + "/cpu.cfs_period_us"));
}

std::optional<int> version_2_quota(const std::string& folder) {
  const std::string text = base::read_system_file(folder + "/cpu.max");
  std::string_view rest = text;
  const std::string_view quota = base::take_field(rest, ' ');
  return whole_cpus(quota, rest);
}

}  // namespace

Cpus allowed_cpus(pid_t process) {
  Mask mask{};
  if (::sched_getaffinity(process, sizeof mask, mask.data()) < 0) return {};
  const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
  Cpus cpus;
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

std::optional<int> cpu_quota(std::string_view membership, const std::string& mount) {
  std::optional<int> tightest;
  for (const ControlGroup& group : control_groups("cpu", membership, mount)) {
    const auto quota = group.version == 2 ? version_2_quota(group.folder) : version_1_quota(group.folder);
    if (quota) tightest = std::min(*quota, tightest.value_or(INT_MAX));
  }
  return tightest;
}

int usable_cpu_count() {
  const int allowed = std::max(1, static_cast<int>(allowed_cpus().size()));
  return std::min(allowed, cpu_quota(base::read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup").value_or(allowed));
}

void try_to_bind(const Cpus& cpus) noexcept {
  Mask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  ::sched_setaffinity(0, sizeof mask, mask.data());
}

}  // namespace starling::job
