#include "launcher/options/launch_variables.hpp"

#include <array>
#include <cstring>
#include <set>

#include "job/environment.hpp"
#include "job/foreign_variables.hpp"
#include "job/network_interfaces.hpp"
#include "launcher/options/intel_pinning.hpp"
#include "launcher/options/output_options.hpp"
#include "launcher/options/policy_options.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/options/variable_options.hpp"

namespace starling::launcher {
namespace {

using job::LaunchAspect;

/// What one MPI's variables say about reaching other hosts.
struct ForeignShell {
  bool open_mpi;
  base::ForeignVariable launcher;
  std::string commands;  ///< Open MPI takes several to look for, with colons between them.
  std::string arguments;
};

RemoteShell remote_shell_for(const ForeignShell& foreign) {
  std::string_view launcher = foreign.launcher.value;
  if (foreign.open_mpi) {
    // Its component rsh runs ssh, and a "^" rules the schedulers' components out.
    launcher = launcher == "rsh" || launcher == "ssh" || launcher.starts_with('^') ? "ssh" : "";
  } else if (!launcher.empty()) {
    launcher = read_launcher(launcher, foreign.launcher.name);
  }
  // The shell's $0 is the host, and $1 the daemon's command.
  if (launcher == "fork") return {{"sh", "-c", "eval \"$1\""}, {}, true};
  if (!launcher.empty() && launcher != "ssh" && launcher != "rsh") return {};

  RemoteShell shell{job::words_of(foreign.commands.substr(0, foreign.commands.find(':'))),
                    job::words_of(foreign.arguments), !launcher.empty()};
  if (shell.command.empty() && launcher == "rsh") shell.command = {"rsh"};
  std::erase(shell.arguments, "--external-launcher");  // Slurm sets this one, for its own srun.
  return shell;
}

class VariableReader {
 public:
  explicit VariableReader(LaunchRequest& request) : request_(request) {}

  void read_variable_list();
  void read_settings();
  void read_remote_shell();
  void read_limits_and_hosts();
  void read_output();
  void read_placement();
  void warn_of_other_placement();

 private:
  [[nodiscard]] std::string value_of(const base::AnySetting& setting) const;
  /// What the options give, under any of its names, wins over the environment.
  [[nodiscard]] std::optional<base::ForeignVariable> variable_for(LaunchAspect aspect) const;
  [[nodiscard]] std::string value_of(LaunchAspect aspect) const;
  /// Calls `read` on the value of the variable that decides the aspect, if there is one.
  void heed(LaunchAspect aspect, const std::function<void(std::string_view value)>& read);
  void read_intel_pinning();

  LaunchRequest& request_;
  Plan& plan_ = request_.plan();
  const base::VariableLookup given_ = [this](const char* name) { return given_variable(request_, name); };
  const base::VariableLookup lookup_ = [this](const char* name) { return job_variable(request_, name); };
};

std::string VariableReader::value_of(const base::AnySetting& setting) const {
  const char* own = lookup_(setting.name);
  std::string value =
      own && *own != '\0' ? own : base::stand_in_for(setting.name, lookup_).value_or(base::ForeignVariable{}).value;
  setting.check(value);
  return value.empty() ? std::string(setting.form.fallback) : value;
}

std::optional<base::ForeignVariable> VariableReader::variable_for(LaunchAspect aspect) const {
  const std::optional<base::ForeignVariable> given = job::deciding_variable(aspect, given_);
  return given ? given : job::deciding_variable(aspect, lookup_);
}

std::string VariableReader::value_of(LaunchAspect aspect) const {
  return variable_for(aspect).value_or(base::ForeignVariable{}).value;
}

void VariableReader::heed(LaunchAspect aspect, const std::function<void(std::string_view value)>& read) {
  const std::optional<base::ForeignVariable> variable = variable_for(aspect);
  if (!variable) return;
  const LaunchRequest before = request_;
  try {
    read(variable->value);
    if (plan_.policy.lists_cpus() && !before.line.plan.policy.lists_cpus()) plan_.cpus_variable = variable->name;
  } catch (const base::Error& error) {
    request_ = before;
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
  // A rank cannot tell the options' variables from the environment's, so it is given the setting where they differ.
  for (const base::ForeignSetting& row : base::foreign_settings()) {
    const auto given = base::stand_in_for(row.setting, given_);
    const char* own = lookup_(row.setting);
    if (!given || (own && *own != '\0')) continue;
    if (given->value != base::stand_in_for(row.setting, lookup_).value_or(*given).value) {
      request_.set_variable(row.setting, given->value);
    }
  }
  plan_.fault_tolerance = job::fault_tolerance_setting.parse(value_of(job::fault_tolerance_setting));
  if (plan_.tolerates_failures()) plan_.host_timeout_seconds = std::stoi(value_of(job::host_timeout_setting));
  plan_.interfaces = value_of(job::interface_setting);
}

/// The launcher, the command and its arguments all come from one MPI's variables: the one that the options use, if any.
void VariableReader::read_remote_shell() {
  constexpr std::array aspects{LaunchAspect::launcher, LaunchAspect::remote_shell,
                               LaunchAspect::remote_shell_arguments};
  const auto only_of = [](bool open_mpi, const base::VariableLookup& lookup) -> base::VariableLookup {
    return [open_mpi, &lookup](const char* name) {
      return (std::strstr(name, "_MCA_") != nullptr) == open_mpi ? lookup(name) : nullptr;
    };
  };
  const auto has_any = [&](const base::VariableLookup& lookup) {
    return std::ranges::any_of(aspects,
                               [&](LaunchAspect each) { return job::deciding_variable(each, lookup).has_value(); });
  };
  const bool open_mpi = has_any(only_of(true, has_any(given_) ? given_ : lookup_));
  const auto choice = [&](LaunchAspect aspect, bool only_given = false) {
    auto variable = job::deciding_variable(aspect, only_of(open_mpi, given_));
    if (!variable && !only_given) variable = job::deciding_variable(aspect, only_of(open_mpi, lookup_));
    return variable.value_or(base::ForeignVariable{});
  };

  const std::string own = value_of(job::remote_shell_setting);
  try {
    plan_.remote_shell =
        remote_shell_for({open_mpi, choice(LaunchAspect::launcher), choice(LaunchAspect::remote_shell).value,
                          choice(LaunchAspect::remote_shell_arguments).value});
  } catch (const base::Error& error) {
    request_.line.warnings.push_back(base::format("{}. It is ignored", error.what()));
  }
  if (std::vector<std::string> command = job::words_of(own); !command.empty()) {
    // With a scheduler as its launcher, Hydra takes this for the path of the scheduler's command.
    if (command.front().ends_with("srun")) {
      fail(ErrorClass::arg, "srun cannot stand in for ssh. In a Slurm allocation, mpiexec runs the srun in PATH");
    }
    plan_.remote_shell = {std::move(command), job::words_of(choice(LaunchAspect::remote_shell_arguments, true).value),
                          true};
  }
}

void VariableReader::read_limits_and_hosts() {
  if (!request_.has_timeout) {
    heed(LaunchAspect::timeout, [&](std::string_view value) { read_timeout(value, "it", request_); });
  }
  const std::optional<base::ForeignVariable> hostfile = variable_for(LaunchAspect::hostfile);
  if (plan_.default_hostfile.empty() && hostfile && hostfile->value != "none") {
    plan_.default_hostfile = hostfile->value;
    plan_.hostfile_variable = hostfile->name;
  }
  heed(LaunchAspect::ranks_per_host, [&](std::string_view value) { plan_.default_slots = read_count(value, "it"); });
}

void VariableReader::read_output() {
  OutputOptions& output = plan_.output;
  const auto is_on = [this](LaunchAspect aspect) { return base::parse_switch(value_of(aspect)).value_or(false); };
  if (output.prefix.empty() && is_on(LaunchAspect::tags)) output.prefix = rank_tag;
  output.time_stamps |= is_on(LaunchAspect::time_stamps);
  if (!output.has_files()) {
    heed(LaunchAspect::output_folder, [&](std::string_view text) { read_output_folder(text, output); });
  }
}

void VariableReader::read_placement() {
  PlacementPolicy& policy = plan_.policy;
  if (!plan_.rankfile.empty()) return;
  if (!policy.lists_cpus()) {
    heed(LaunchAspect::cpu_set,
         [&](std::string_view text) { policy.cpu_set = parse_cpu_list(text, CpuNumbering::logical); });
  }
  const auto heed_placement = [this](LaunchAspect aspect, void (*read)(std::string_view, LaunchRequest&)) {
    heed(aspect, [&](std::string_view text) {
      read(text, request_);
      settle_placement(request_);
    });
  };
  settle_placement(request_);
  if (!request_.has_mapping) heed_placement(LaunchAspect::mapping, read_mapping);
  if (!policy.rank_by) heed_placement(LaunchAspect::ranking, read_ranking);
  if (!policy.bind_to && policy.cpu_lists.empty()) heed_placement(LaunchAspect::binding, read_binding);
  const bool maps_within_hosts = policy.map_by.value_or(HardwareLevel::machine) != HardwareLevel::machine;
  if (!policy.bind_to && !policy.lists_cpus() && !policy.cores_per_rank && !maps_within_hosts) read_intel_pinning();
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
    if (job::is_launch_variable(name)) continue;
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
  reader.read_output();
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
