#include "launcher/schedulers/rank_environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "launcher/schedulers/slurm.hpp"

namespace starling::launcher {
namespace {

using Entries = std::vector<std::string>;

/// These are the beginnings of the entries that choose a node's GPUs.
constexpr auto gpu_variables =
    std::to_array<std::string_view>({"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=", "HIP_VISIBLE_DEVICES=",
                                     "GPU_DEVICE_ORDINAL=", "ZE_AFFINITY_MASK="});

/// These are the beginnings of the other entries that a scheduler other than Slurm sets for each node.
constexpr auto node_variables = std::to_array<std::string_view>(
    {"SLINGSHOT_", "PBS_NODENUM=", "PBS_TASKNUM=", "PBS_MOMPORT=", "SGE_HGR_", "SGE_BINDING=", "FLUX_URI="});

bool begins_with_any(std::string_view entry, std::span<const std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return entry.starts_with(start); });
}

std::string_view name_in(std::string_view entry) { return entry.substr(0, entry.find('=')); }

std::optional<std::string> value_in(const Entries& entries, std::string_view name) {
  const auto found = std::ranges::find(entries, name, name_in);
  if (found == entries.end() || found->size() == name.size()) return std::nullopt;
  return found->substr(name.size() + 1);
}

void set_entry(Entries& entries, const std::string& entry) {
  const auto found = std::ranges::find(entries, name_in(entry), name_in);
  (found == entries.end() ? entries.emplace_back() : *found) = entry;
}

/// srun has passed on the rest of mpiexec's environment, with all that differs between nodes.
Entries environment_under_slurm(DaemonPlace place, const Entries& of_mpiexec, Entries entries) {
  const auto is_restored = [](std::string_view entry) {
    return is_withheld_from_srun(name_in(entry)) || describes_step(name_in(entry));
  };
  std::erase_if(entries, is_restored);
  std::ranges::copy_if(of_mpiexec, std::back_inserter(entries), is_restored);
  // The script may have chosen among its own node's GPUs. On another node the same numbers may be another job's.
  for (const std::string& entry : of_mpiexec) {
    if (place.beside_mpiexec && begins_with_any(entry, gpu_variables)) set_entry(entries, entry);
  }
  // As under srun, a task of a heterogeneous job finds its own component's request under the plain names.
  const std::string suffix = name_in_component("", place.component);
  for (const std::string& entry : of_mpiexec) {
    const std::string_view name = name_in(entry);
    if (!name.ends_with(suffix) || !is_withheld_from_srun(name)) continue;
    set_entry(entries, std::string(entry).erase(name.size() - suffix.size(), suffix.size()));
  }
  return entries;
}

}  // namespace

bool is_set_for_each_node(std::string_view entry) {
  return begins_with_any(entry, gpu_variables) || begins_with_any(entry, node_variables);
}

Entries rank_environment(Scheduler scheduler, DaemonPlace place, const Entries& of_mpiexec, const Entries& of_daemon) {
  if (scheduler == Scheduler::none) return of_mpiexec;
  if (scheduler == Scheduler::slurm) return environment_under_slurm(place, of_mpiexec, of_daemon);

  // The scheduler's scratch folder may have another name on each node, but a folder that the user has chosen holds.
  const std::optional<std::string> scratch = value_in(of_mpiexec, "TMPDIR");
  const bool lacks_scratch = scratch && ::access(scratch->c_str(), W_OK) < 0;
  Entries entries = of_mpiexec;
  for (const std::string& entry : of_daemon) {
    if (is_set_for_each_node(entry) || (lacks_scratch && entry.starts_with("TMPDIR="))) {
      set_entry(entries, entry);
    }
  }
  return entries;
}

}  // namespace starling::launcher
