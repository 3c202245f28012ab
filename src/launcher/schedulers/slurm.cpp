#include "launcher/schedulers/slurm.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "job/environment.hpp"
#include "launcher/schedulers/slurm_gres.hpp"

namespace starling::launcher {
namespace {

/// This is Slurm's own limit.
constexpr int most_components = 128;

// clang-format off
constexpr auto withheld_variables = std::to_array<std::string_view>({
    // These lay out the tasks.
    "SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE", "SLURM_NTASKS_PER_SOCKET", "SLURM_NTASKS_PER_CORE",
    "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES", "SLURM_DISTRIBUTION", "SLURM_DIST_PLANESIZE", "SLURM_HOSTFILE",
    "SLURM_ARBITRARY_NODELIST", "SLURM_OVERCOMMIT", "SLURM_EXACT", "SLURM_EXCLUSIVE",
    // These give a task its CPUs and memory.
    "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_CPUS_PER_GPU", "SLURM_THREADS_PER_CORE",
    "SLURM_NCORES_PER_SOCKET", "SLURM_NSOCKETS_PER_NODE", "SLURM_HINT", "SLURM_CPU_BIND", "SLURM_MEM_BIND",
    "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE",
    // These give a task its GPUs.
    "SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK", "SLURM_GPU_BIND",
    "SLURM_TRES_BIND", "SLURM_GRES", "SLURM_STEP_GRES", "SLURM_GRES_FLAGS",
    // These change the streams or the program.
    "SLURM_LABELIO", "SLURM_UNBUFFEREDIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE", "SRUN_INPUT",
    "SRUN_OUTPUT", "SRUN_ERROR", "SLURM_DEBUG", "SLURM_BCAST", "SLURM_SEND_LIBS", "SLURM_SRUN_MULTI", "SLURM_MPI_TYPE"});

constexpr auto step_variables = std::to_array<std::string_view>({
    "SLURM_TASKS_PER_NODE", "SLURM_NNODES", "SLURM_JOB_NUM_NODES", "SLURM_NODELIST", "SLURM_JOB_NODELIST",
    "SLURM_JOB_CPUS_PER_NODE", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", "SLURM_CPU_BIND_LIST",
    "SLURM_CPU_BIND_TYPE", "SLURM_CPU_BIND_VERBOSE", "SLURM_HET_SIZE", external_launcher_variable, "PWD"});
// clang-format on

constexpr auto gpu_requests_not_by_node = std::to_array<std::string_view>(
    {"SLURM_GPUS", "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET", "SLURM_NTASKS_PER_GPU"});

std::string_view without_component(std::string_view name) {
  return name.substr(0, std::min(name.find("_HET_GROUP_"), name.find("_PACK_GROUP_")));
}

class Component {
 public:
  /// A job that is not heterogeneous has no number.
  explicit Component(std::optional<int> number);

  [[nodiscard]] std::string variable(std::string_view name) const {
    return number_ ? name_in_component(name, *number_) : std::string(name);
  }
  [[nodiscard]] std::string_view value(std::string_view name) const { return job::text_in(variable(name).c_str()); }
  [[nodiscard]] std::optional<int> number() const { return number_; }

  std::vector<std::string> nodes;
  std::vector<int> slots;

 private:
  std::optional<int> number_;
};

Component::Component(std::optional<int> number) : number_(number) {
  const std::string list = variable("SLURM_JOB_NODELIST");
  const std::string tasks = variable("SLURM_TASKS_PER_NODE");
  const std::string cpus = variable("SLURM_JOB_CPUS_PER_NODE");
  nodes = parse_variable(list, expand_slurm_nodes);
  if (nodes.empty()) throw UnreadableAllocation("Slurm", list + " is not set");
  slots = parse_variable(tasks, expand_slurm_counts);
  // In a job step, such as an interactive shell, SLURM_TASKS_PER_NODE counts only the tasks of the step.
  if (slots.size() != nodes.size()) slots = parse_variable(cpus, expand_slurm_counts);
  if (slots.size() != nodes.size()) {
    fail(ErrorClass::arg, "{} has {} hosts, but neither {} nor {} has as many counts", list, nodes.size(), tasks, cpus);
  }
}

std::vector<Component> read_components() {
  const int count = job::number_in("SLURM_HET_SIZE").value_or(1);
  if (count < 1 || count > most_components) fail(ErrorClass::arg, "SLURM_HET_SIZE is {}", count);
  std::vector<Component> components;
  components.reserve(count);
  for (int number = 0; number < count; ++number) {
    components.emplace_back(count > 1 ? std::optional(number) : std::nullopt);
  }
  return components;
}

/// The key is the value of --gres, which is empty if the option is not needed.
using NodeGroups = std::map<std::string, std::vector<std::string>>;

NodeGroups group_by_gres(const Component& component, const std::vector<std::string>& nodes) {
  const auto is_given = [&](std::string_view name) { return !component.value(name).empty(); };
  const bool may_need_request = std::ranges::any_of(gpu_requests_not_by_node, is_given) ||
                                component.value("SLURM_TRES_PER_TASK").find("gres") != std::string_view::npos;
  GresByNode gres = may_need_request ? gres_to_request(component.value("SLURM_JOB_ID")) : GresByNode{};
  NodeGroups groups;
  for (const std::string& node : nodes) groups[gres[node]].push_back(node);
  // Each group becomes a component of the step, and a component of the job cannot be divided so.
  return component.number() && groups.size() > 1 ? NodeGroups{{"", nodes}} : groups;
}

void add_options(std::vector<std::string>& words, const Component& component, const std::string& gres,
                 const std::vector<std::string>& nodes, bool outlives_tasks) {
  if (const std::optional<int> number = component.number()) words.push_back(base::format("--het-group={}", *number));
  if (!gres.empty()) words.push_back("--gres=" + gres);
  if (nodes.size() < component.nodes.size()) {
    std::string& list = words.emplace_back("--nodelist=");
    for (const std::string& node : nodes) list += node + ',';
    list.pop_back();
  }
  // Without --wait=0, a site's WaitTime would end the job soon after the ranks of one host had finished.
  words.insert(words.end(), {base::format("--nodes={}", nodes.size()), base::format("--ntasks={}", nodes.size()),
                             "--ntasks-per-node=1", "--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--wait=0",
                             outlives_tasks ? "--kill-on-bad-exit=0" : "--kill-on-bad-exit=1", "--quiet", "--chdir=/",
                             "--export=ALL"});
  if (outlives_tasks) words.emplace_back("--no-kill");
}

}  // namespace

Allocation read_slurm_allocation() {
  Allocation allocation;
  allocation.scheduler = Scheduler::slurm;
  std::set<std::string> seen;
  for (const Component& component : read_components()) {
    const int number = component.number().value_or(0);
    for (std::size_t index = 0; index < component.nodes.size(); ++index) {
      const std::string& name = component.nodes[index];
      const bool is_new = seen.insert(name).second || number == 0;
      allocation.add({is_new ? name : base::format("{}+{}", name, number), component.slots[index]}, {name, number});
    }
  }
  return allocation;
}

std::vector<std::string> srun_command(std::span<const Node> nodes,
                                      const std::function<std::vector<std::string>(int component)>& task_words,
                                      bool outlives_tasks) {
  std::vector<std::string> words{"srun"};
  for (const Component& component : read_components()) {
    const int number = component.number().value_or(0);
    std::vector<std::string> names;
    for (const Node& node : nodes) {
      if (node.index == number) names.push_back(node.name);
    }
    if (names.empty()) continue;
    for (const auto& [gres, group] : group_by_gres(component, names)) {
      if (words.size() > 1) words.emplace_back(":");
      add_options(words, component, gres, group, outlives_tasks);
      std::ranges::move(task_words(number), std::back_inserter(words));
    }
  }
  return words;
}

bool is_withheld_from_srun(std::string_view name) {
  return std::ranges::count(withheld_variables, without_component(name)) > 0;
}

bool describes_step(std::string_view name) { return std::ranges::count(step_variables, without_component(name)) > 0; }

std::string name_in_component(std::string_view variable, int component) {
  return base::format("{}_HET_GROUP_{}", variable, component);
}

}  // namespace starling::launcher
