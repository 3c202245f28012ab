// The options and variables of the other MPIs' launchers.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "base/system_file.hpp"
#include "job/foreign_variables.hpp"
#include "job/network_interfaces.hpp"
#include "launcher/options/option_table.hpp"
#include "launcher/options/text_file.hpp"
#include "parsing.hpp"

namespace starling::launcher {
namespace {

void for_each_listed_option(const std::function<void(std::string_view options, std::string_view outcome)>& visit) {
  for_each_line(read_text_file(FOREIGN_OPTIONS, "list"), FOREIGN_OPTIONS, [&](std::string_view line) {
    base::take_field(line, '|');
    std::string_view options = trimmed(base::take_field(line, '|'));
    while (!options.empty()) visit(trimmed(base::take_field(options, ';')), trimmed(line));
  });
}

TEST(ForeignOptions, HaveTheListedOutcomes) {
  for_each_listed_option([](std::string_view options, std::string_view wanted) {
    const std::string outcome = test::outcome_of(base::format("{} x", options));
    if (wanted.starts_with('!')) {
      EXPECT_TRUE(outcome.starts_with('!') && outcome.find(wanted.substr(1)) != std::string::npos)
          << options << " gave: " << outcome;
    } else {
      EXPECT_EQ(outcome, wanted) << options;
    }
  });
}

TEST(ForeignOptions, AreAllListed) {
  const auto bare = [](std::string_view word) {
    return std::string(word.substr(std::min(word.find_first_not_of('-'), word.size())));
  };
  std::set<std::string> listed;
  for_each_listed_option([&](std::string_view options, std::string_view) {
    for (const std::string_view word : split_at_blanks(options)) listed.insert(bare(word));
  });
  const auto expect_listed = [&](const auto& rows) {
    for (const auto& row : rows) {
      for (std::string_view word : split_at_blanks(row.spellings)) {
        EXPECT_TRUE(listed.contains(bare(base::take_field(word, ',')))) << row.spellings;
      }
    }
  };
  expect_listed(foreign_synonyms());
  std::ranges::for_each(foreign_options(), expect_listed);
  expect_listed(refused_options());
}

/// Sets variables, given as "A=1 B=2", for as long as it lasts.
class Environment {
 public:
  explicit Environment(std::string_view entries) {
    for (std::string_view value : split_at_blanks(entries)) {
      names_.emplace_back(base::take_field(value, '='));
      ::setenv(names_.back().c_str(), std::string(value).c_str(), 1);
    }
  }
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  ~Environment() {
    for (const std::string& name : names_) ::unsetenv(name.c_str());
  }

 private:
  std::vector<std::string> names_;
};

std::string outcome_with(std::string_view entries, std::string_view options = "") {
  const Environment environment(entries);
  return test::outcome_of(base::format("{} x", options));
}

TEST(ForeignVariables, AreHeededInTheEnvironmentAndAsOptions) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"MPIEXEC_TIMEOUT=5", "timeout=5"},
      {"I_MPI_JOB_TIMEOUT=5", "timeout=5"},
      {"OMPI_MCA_btl_tcp_if_include=ib0", "interfaces=ib0"},
      {"OMPI_MCA_oob_tcp_if_exclude=lo,eth0", "interfaces=^lo,eth0"},
      {"OMPI_MCA_btl_tcp_if_exclude=eth0 OMPI_MCA_oob_tcp_if_include=eth0", "interfaces=^eth0"},
      {"I_MPI_HYDRA_IFACE=ib0 STARLING_INTERFACE=eth1", "interfaces=eth1"},
      {"OMPI_MCA_plm_rsh_agent=oarsh:ssh OMPI_MCA_plm_rsh_args=-q", "shell=[oarsh] shell-arguments=[-q]"},
      {"PRTE_MCA_plm_ssh_agent=a STARLING_LAUNCHER_EXEC=b", "shell=[b] no-scheduler"},
      {"OMPI_MCA_plm=rsh", "no-scheduler"},
      {"HYDRA_LAUNCHER=ssh HYDRA_LAUNCHER_EXEC=a HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher",
       "shell=[a] no-scheduler"},
      {"I_MPI_HYDRA_BOOTSTRAP=lsf I_MPI_HYDRA_BOOTSTRAP_EXEC=blaunch", ""},
      {"HYDRA_HOST_FILE=f I_MPI_PERHOST=2", "default-hostfile=f slots=2"},
      {"OMPI_MCA_orte_default_hostfile=none", ""},
      {"OMPI_MCA_orte_tag_output=1 OMPI_MCA_orte_output_filename=d:nojobid:nocopy",
       "prefix=[%r] out=d/rank.%R/stdout err=d/rank.%R/stderr"},
      {"OMPI_MCA_rmaps_base_mapping_policy=numa:PE=2 PRTE_MCA_hwloc_default_binding_policy=core",
       "map=numa pe=2 bind=core"},
      {"OMPI_MCA_rmaps_base_ranking_policy=node OMPI_MCA_hwloc_base_cpu_set=1", "rank=turns/machine set=[L1]"},
      {"PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_rmaps_base_oversubscribe=1", ""},
      {"HYDRA_BINDING=user:1,0", "lists=[[1],[0]]"},
      {"I_MPI_PIN=off I_MPI_PIN_DOMAIN=core", "bind=machine"},
      {"I_MPI_PIN=1 I_MPI_PIN_DOMAIN=auto:compact", ""},
      {"I_MPI_PIN_DOMAIN=omp OMP_NUM_THREADS=4", "bind=hwthread parts=4"},
      {"I_MPI_PIN_DOMAIN=Socket I_MPI_PIN_PROCESSOR_LIST=1", "bind=socket"},
      {"I_MPI_PIN_DOMAIN=[0x5,1A]", "lists=[[0,2],[1,3,4]]"},
      {"I_MPI_PIN_PROCESSOR_LIST=4,0-1", "lists=[[4],[0],[1]]"},
      {"I_MPI_PIN_PROCESSOR_LIST=allcores I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0", "bind=core excluded=[0]"},
  };
  for (const auto& [entries, wanted] : cases) {
    EXPECT_EQ(outcome_with(entries), wanted) << entries;
    std::string options;
    for (const std::string_view entry : split_at_blanks(entries)) options += base::format("-genv {} ", entry);
    const std::string outcome = test::outcome_of(options + "x");
    EXPECT_EQ(trimmed(outcome.substr(0, outcome.find('$'))), wanted) << options;
  }
}

TEST(ForeignVariables, GiveWayToOptions) {
  EXPECT_EQ(outcome_with("MPIEXEC_TIMEOUT=5", "--timeout 0"), "");
  EXPECT_EQ(outcome_with("I_MPI_PIN_PROCESSOR_LIST=1", "--map-by core"), "map=core");
  EXPECT_EQ(outcome_with("I_MPI_PIN_PROCESSOR_LIST=1", "--cpu-set 0"), "set=[L0]");
  const std::vector<std::array<std::string_view, 3>> cases{
      {"I_MPI_HYDRA_BOOTSTRAP=slurm", "--mca plm_rsh_agent a", "shell=[a]"},
      {"OMPI_MCA_plm_rsh_args=-q", "-bootstrap-exec-args -p2", "shell-arguments=[-p2]"},
      {"OMPI_MCA_plm_rsh_args=-q", "--launcher-exec a", "shell=[a] no-scheduler"},
      {"OMPI_MCA_plm_rsh_agent=a", "-launcher rsh", "shell=[rsh] no-scheduler"},
      {"OMPI_MCA_hwloc_base_binding_policy=core", "--prtemca hwloc_default_binding_policy none", "bind=machine"},
  };
  for (const auto& [entries, options, wanted] : cases) {
    const std::string outcome = outcome_with(entries, options);
    EXPECT_EQ(outcome.substr(0, outcome.find(" $")), wanted) << entries;
  }
  EXPECT_EQ(outcome_with("OMPI_MCA_btl_tcp_if_include=a", "-genv HYDRA_IFACE b"),
            "interfaces=b $HYDRA_IFACE=b $STARLING_INTERFACE=b");
  EXPECT_EQ(outcome_with("I_MPI_PIN=0 HYDRA_MAPPING=numa", "--bind-to core --map-by slot"), "bind=core");
  EXPECT_EQ(outcome_with("OMPI_MCA_mca_base_env_list=A=1;B;C=2", "-x A=3 -genvnone"), "only=[B] $A=1 $C=2 $A=3");
  EXPECT_EQ(outcome_with("OMPI_MCA_mca_base_env_list=A=1;2+B=3 OMPI_MCA_mca_base_env_list_delimiter=+"), "$A=1;2 $B=3");
}

TEST(ForeignVariables, DoNotPlaceASpawnedJob) {
  EXPECT_EQ(outcome_with("MPIEXEC_TIMEOUT=5 HYDRA_HOST_FILE=f I_MPI_PIN=0 HYDRA_LAUNCHER_EXEC=a", "--spawned 0"),
            "shell=[a]");
}

TEST(ForeignVariables, DrawAWarningIfTheirPlacementIsNotFollowed) {
  EXPECT_EQ(outcome_with("I_MPI_PIN_DOMAIN=4:scatter"),
            "warning: I_MPI_PIN_DOMAIN is ignored: \"4:scatter\" is not supported. Use --map-by and --bind-to");
  EXPECT_TRUE(outcome_with("OMPI_MCA_hwloc_base_binding_policy=core:ordered").starts_with("warning: "));
  EXPECT_TRUE(outcome_with("OMPI_MCA_rmaps_base_mapping_policy=rankfile:file=r:bogus").starts_with("warning: "));
  EXPECT_TRUE(outcome_with("HYDRA_BINDING=core:wide").starts_with("warning: HYDRA_BINDING is ignored: "));
  EXPECT_TRUE(outcome_with("I_MPI_PIN_ORDER=scatter").starts_with("warning: I_MPI_PIN_ORDER is ignored. "));
  EXPECT_NE(outcome_with("", "--mca rmaps seq").find("warning: OMPI_MCA_rmaps is ignored"), std::string::npos);
}

TEST(ForeignVariables, StandForSettingsUnderAnyLauncher) {
  const Environment environment("HYDRA_IFACE=a I_MPI_HYDRA_IFACE=b I_MPI_CC=icx MPIEXEC_TIMEOUT=1 OMPI_MCA_pml=ucx");
  using Names = std::vector<std::string>;
  EXPECT_EQ(job::interface_setting.peek(), "a");
  EXPECT_EQ(job::ignored_foreign_variables(), (Names{"I_MPI_HYDRA_IFACE", "MPIEXEC_TIMEOUT", "OMPI_MCA_pml"}));

  const Environment under_mpiexec("STARLING_LAUNCHER=socket STARLING_INTERFACE=c");
  EXPECT_EQ(job::interface_setting.peek(), "c");
  EXPECT_EQ(job::ignored_foreign_variables(), (Names{"HYDRA_IFACE", "I_MPI_HYDRA_IFACE", "OMPI_MCA_pml"}));

  const Environment progress("MPIR_CVAR_ASYNC_PROGRESS=maybe I_MPI_ASYNC_PROGRESS=Enable");
  EXPECT_EQ(base::stand_in_for("STARLING_PROGRESS_THREAD", ::getenv).value_or(base::ForeignVariable{}).value, "1");
}

}  // namespace
}  // namespace starling::launcher
