#include "job/foreign_variables.hpp"

#include <algorithm>
#include <array>

#include "base/setting.hpp"
#include "job/environment.hpp"
#include "job/protocol.hpp"

namespace starling::job {
namespace {

struct AspectVariables {
  LaunchAspect aspect;
  std::string_view names;  ///< See base::first_variable.
};

constexpr auto aspect_variables = std::to_array<AspectVariables>({
    {LaunchAspect::timeout, "MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT I_MPI_MPIEXEC_TIMEOUT"},
    {LaunchAspect::hostfile,
     "HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE MCA_orte_default_hostfile MCA_prte_default_hostfile"},
    {LaunchAspect::ranks_per_host, "I_MPI_PERHOST"},
    {LaunchAspect::launcher, "HYDRA_LAUNCHER MCA_plm I_MPI_HYDRA_BOOTSTRAP HYDRA_BOOTSTRAP"},
    {LaunchAspect::remote_shell,
     "MCA_plm_rsh_agent MCA_plm_ssh_agent MCA_orte_rsh_agent HYDRA_LAUNCHER_EXEC HYDRA_BOOTSTRAP_EXEC "
     "I_MPI_HYDRA_BOOTSTRAP_EXEC"},
    {LaunchAspect::remote_shell_arguments,
     "MCA_plm_rsh_args MCA_plm_ssh_args HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS"},
    {LaunchAspect::variable_list, "MCA_mca_base_env_list"},
    {LaunchAspect::variable_list_delimiter, "MCA_mca_base_env_list_delimiter"},
    {LaunchAspect::tags, "MCA_orte_tag_output"},
    {LaunchAspect::time_stamps, "MCA_orte_timestamp_output"},
    {LaunchAspect::output_folder, "MCA_orte_output_filename"},
    {LaunchAspect::mapping, "MCA_rmaps_base_mapping_policy MCA_rmaps_default_mapping_policy HYDRA_MAPPING"},
    {LaunchAspect::ranking, "MCA_rmaps_base_ranking_policy MCA_rmaps_default_ranking_policy"},
    {LaunchAspect::binding, "MCA_hwloc_base_binding_policy MCA_hwloc_default_binding_policy HYDRA_BINDING"},
    {LaunchAspect::cpu_set, "MCA_hwloc_base_cpu_set MCA_hwloc_base_cpu_list MCA_hwloc_default_cpu_list"},
    {LaunchAspect::pinning, "I_MPI_PIN"},
    {LaunchAspect::pinning_domain, "I_MPI_PIN_DOMAIN"},
    {LaunchAspect::pinning_list, "I_MPI_PIN_PROCESSOR_LIST I_MPI_PIN_PROCS"},
    {LaunchAspect::pinning_exclusions, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST"},
});

bool is_foreign_variable(std::string_view name) {
  constexpr std::array prefixes{"OMPI_MCA_", "PRTE_MCA_", "MPIR_CVAR_", "MPICH_", "HYDRA_", "MPIEXEC_", "I_MPI_"};
  // These are for the compiler wrappers or for the program itself.
  constexpr std::array suffixes{"_CC", "_CXX", "_FC", "_F77", "_F90", "FLAGS", "MPICH_GPU_SUPPORT_ENABLED"};
  return std::ranges::any_of(prefixes, [name](const char* prefix) { return name.starts_with(prefix); }) &&
         std::ranges::none_of(suffixes, [name](const char* suffix) { return name.ends_with(suffix); });
}

bool agrees_with_its_setting(std::string_view name, std::string_view value) {
  const auto rows = base::foreign_settings();
  const auto row = std::ranges::find_if(rows, [name](const auto& each) { return base::is_among(name, each.names); });
  return row != rows.end() && std::ranges::any_of(base::all_settings(), [&](const base::AnySetting* setting) {
           return std::string_view(setting->name) == row->setting && setting->peek() == row->translate(value);
         });
}

}  // namespace

std::optional<base::ForeignVariable> deciding_variable(LaunchAspect aspect, const base::VariableLookup& lookup) {
  return base::first_variable(std::ranges::find(aspect_variables, aspect, &AspectVariables::aspect)->names, lookup);
}

bool is_launch_variable(std::string_view name) {
  return std::ranges::any_of(aspect_variables, [name](const auto& row) { return base::is_among(name, row.names); });
}

std::vector<std::string> ignored_foreign_variables() {
  const bool under_mpiexec = !text_in(launcher_variable).empty();
  std::vector<std::string> names;
  for (const std::string& entry : environment_entries()) {
    std::string_view value = entry;
    const std::string_view name = base::take_field(value, '=');
    if (value.empty() || !is_foreign_variable(name) || agrees_with_its_setting(name, value)) continue;
    if (!under_mpiexec || !is_launch_variable(name)) names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace starling::job
