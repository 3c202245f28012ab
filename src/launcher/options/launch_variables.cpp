#include "launcher/options/launch_variables.hpp"

#include <array>
#include <set>

#include "job/environment.hpp"
#include "job/foreign_variables.hpp"
#include "job/network_interfaces.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/policy_options.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/options/variable_options.hpp"

namespace starling::launcher {
namespace {

using job::LaunchAspect;

class VariableReader {
 public:
  explicit VariableReader(LaunchRequest& request) : request_(request) {}

  void read_variable_list();
  void read_settings();
  void read_remote_shell();
  void read_limits_and_hosts();
  void read_placement();
  void warn_of_other_placement();

 private:
  [[nodiscard]] std::string value_of(const base::AnySetting& setting) const;
  [[nodiscard]] std::string value_of(LaunchAspect aspect) const;
  /// Calls `read` on the value of the variable that decides the aspect, if there is one.
  void heed(LaunchAspect aspect, const std::function<void(std::string_view value)>& read);
  void read_intel_pinning();

  LaunchRequest& request_;
  Plan& plan_ = request_.plan();
  const base::VariableLookup lookup_ = [this](const char* name) { return job_variable(request_, name); };
};

std::string VariableReader::value_of(const base::AnySetting& setting) const {
  const char* own = lookup_(setting.name);
  std::string value = own && *own != '\0' ? own : base::foreign_value(setting.name, lookup_);
  setting.check(value);
  return value.empty() ? std::string(setting.form.fallback) : value;
}

std::string VariableReader::value_of(LaunchAspect aspect) const {
  return job::deciding_variable(aspect, lookup_).value_or(job::ForeignVariable{}).value;
}

void VariableReader::heed(LaunchAspect aspect, const std::function<void(std::string_view value)>& read) {
  const std::optional<job::ForeignVariable> variable = job::deciding_variable(aspect, lookup_);
  if (!variable) return;
  const PlacementPolicy before = plan_.policy;
  try {
    read(variable->value);
  } catch (const base::Error& error) {
    plan_.policy = before;
    request_.line.warnings.push_back(base::format("{} is ignored: {}", variable->name, error.what()));
  }
}

/// The list's variables come first, so that the options override them.
void VariableReader::read_variable_list() {
  const std::string delimiter = value_of(LaunchAspect::variable_list_delimiter) + ';';
  const std::string list = value_of(LaunchAspect::variable_list);
  std::vector<job::Variable> variables;
  for (std::string_view rest = list; !rest.empty();) {
    std::string_view text = base::take_field(rest, delimiter.front());
    const bool has_value = text.find('=') != std::string_view::npos;
    const std::string name(trimmed(base::take_field(text, '=')));
    if (name.empty()) continue;
    has_value ? variables.push_back({name, std::string(text)}) : request_.exported.push_back(name);
  }
  request_.variables.insert(request_.variables.begin(), variables.begin(), variables.end());
}

void VariableReader::read_settings() {
  plan_.fault_tolerance = job::fault_tolerance_setting.parse(value_of(job::fault_tolerance_setting));
  if (plan_.tolerates_failures()) plan_.host_timeout_seconds = std::stoi(value_of(job::host_timeout_setting));
  plan_.interfaces = value_of(job::interface_setting);
}

void VariableReader::read_remote_shell() {
  RemoteShell& shell = plan_.remote_shell;
  std::string_view launcher;
  heed(LaunchAspect::launcher, [&](std::string_view name) {
    // In Open MPI, rsh is the component that runs ssh, and a "^" rules the schedulers' components out.
    const bool of_open_mpi = job::deciding_variable(LaunchAspect::launcher, lookup_).value().name.ends_with("_plm");
    launcher = !of_open_mpi                                              ? read_launcher(name, "it")
               : name == "rsh" || name == "ssh" || name.starts_with('^') ? "ssh"
                                                                         : "";
  });
  const bool by_login = launcher == "ssh" || launcher == "rsh";
  if (by_login || launcher.empty()) {
    const std::string agents = value_of(LaunchAspect::remote_shell);
    // Open MPI takes a list of commands to look for.
    shell.command = job::words_of(agents.substr(0, agents.find(':')));
    if (shell.command.empty() && launcher == "rsh") shell.command = {"rsh"};
    shell.arguments = job::words_of(value_of(LaunchAspect::remote_shell_arguments));
    std::erase(shell.arguments, "--external-launcher");  // Slurm sets this one, for its own srun.
  }
  // The shell's $0 is the host, and $1 the daemon's command.
  if (launcher == "fork") shell.command = {"sh", "-c", "eval \"$1\""};
  shell.replaces_scheduler = by_login || launcher == "fork";

  if (std::vector<std::string> own = job::words_of(value_of(job::remote_shell_setting)); !own.empty()) {
    // With a scheduler as its launcher, Hydra takes this for the path of the scheduler's command.
    if (own.front().ends_with("srun")) {
      fail(ErrorClass::arg, "srun cannot stand in for ssh. In a Slurm allocation, mpiexec runs the srun in PATH");
    }
    shell.command = std::move(own);
    shell.replaces_scheduler = true;
  }
}

void VariableReader::read_limits_and_hosts() {
  if (!request_.has_timeout) {
    heed(LaunchAspect::timeout, [&](std::string_view value) { read_timeout(value, "it", request_); });
  }
  if (plan_.default_hostfile.empty()) plan_.default_hostfile = value_of(LaunchAspect::hostfile);
  if (!plan_.ranks_per_host && !plan_.policy.ranks_per_part) {
    heed(LaunchAspect::ranks_per_host, [&](std::string_view value) { plan_.ranks_per_host = read_count(value, "it"); });
  }
}

void VariableReader::read_placement() {
  PlacementPolicy& policy = plan_.policy;
  if (!plan_.rankfile.empty()) return;
  if (!request_.has_mapping) heed(LaunchAspect::mapping, [&](std::string_view text) { read_mapping(text, request_); });
  if (!policy.rank_by) heed(LaunchAspect::ranking, [&](std::string_view text) { read_ranking(text, request_); });
  if (policy.cpu_set.empty()) {
    heed(LaunchAspect::cpu_set,
         [&](std::string_view text) { policy.cpu_set = parse_cpu_list(text, CpuNumbering::logical); });
  }
  const auto binds = [&] { return policy.bind_to || !policy.cpu_lists.empty() || request_.orders_cpu_set; };
  if (!binds()) heed(LaunchAspect::binding, [&](std::string_view text) { read_binding(text, request_); });
  if (!binds() && !policy.cores_per_rank) read_intel_pinning();
}

/// As in Intel MPI, the switch overrides the domain, and the domain the list.
void VariableReader::read_intel_pinning() {
  PlacementPolicy& policy = plan_.policy;
  heed(LaunchAspect::pinning, [&](std::string_view text) { read_pinning_switch(text, policy); });
  if (policy.bind_to) return;
  heed(LaunchAspect::pinning_exclusions,
       [&](std::string_view text) { policy.excluded_cpus = parse_cpu_list(text, CpuNumbering::kernel); });
  if (value_of(LaunchAspect::pinning_domain).empty()) {
    return heed(LaunchAspect::pinning_list, [&](std::string_view text) { read_pinning_list(text, policy); });
  }
  const char* threads = lookup_("OMP_NUM_THREADS");
  heed(LaunchAspect::pinning_domain,
       [&](std::string_view text) { read_pinning_domain(text, threads ? threads : "", policy); });
}

void VariableReader::warn_of_other_placement() {
  constexpr std::array prefixes{"OMPI_MCA_rmaps",         "PRTE_MCA_rmaps", "OMPI_MCA_hwloc_", "PRTE_MCA_hwloc_",
                                "OMPI_MCA_orte_rankfile", "I_MPI_PIN",      "HYDRA_MEMBIND"};
  // These ask for what is so anyway, or only for messages.
  constexpr std::array harmless{"_base_oversubscribe", "_verbose", "_RESPECT_CPUSET", "_inherit"};
  std::set<std::string> names;
  const auto note = [&](std::string_view name) {
    if (std::ranges::any_of(prefixes, [name](const char* prefix) { return name.starts_with(prefix); }) &&
        std::ranges::none_of(harmless, [name](const char* suffix) { return name.ends_with(suffix); })) {
      names.emplace(name);
    }
  };
  for (std::string_view entry : job::environment_entries()) note(base::take_field(entry, '='));
  for (const job::Variable& variable : request_.variables) note(variable.name);
  for (const std::string& name : names) {
    if (job::decides_launch(name, lookup_)) continue;
    request_.line.warnings.push_back(
        base::format("{} is ignored. Use --map-by, --bind-to and the like", base::printable(name)));
  }
}

}  // namespace

void apply_launch_variables(LaunchRequest& request) {
  VariableReader reader(request);
  // A spawned job inherits variables that were meant for its parents' launch.
  const bool spawned = request.plan().spawned;
  if (!spawned) reader.read_variable_list();
  reader.read_settings();
  reader.read_remote_shell();
  if (spawned) return;
  reader.read_limits_and_hosts();
  reader.read_placement();
  reader.warn_of_other_placement();
}

void read_timeout(std::string_view text, std::string_view owner, LaunchRequest& request) {
  const std::chrono::milliseconds limit = read_seconds(text, owner);
  request.plan().timeout = limit.count() == 0 ? std::nullopt : std::optional(limit);
  request.has_timeout = true;
}

std::string_view read_launcher(std::string_view text, std::string_view owner) {
  return read_choice(text, "ssh, rsh, fork, slurm, srun, lsf, blaunch, sge, qrsh, pbs, pbsdsh", owner);
}

}  // namespace starling::launcher
