// Reading the schedulers' allocations, and what is given to srun and to the ranks.
#include "launcher/schedulers/allocation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "job/environment.hpp"
#include "launcher/schedulers/flux.hpp"
#include "launcher/schedulers/rank_environment.hpp"
#include "launcher/schedulers/slurm.hpp"
#include "launcher/schedulers/slurm_gres.hpp"

namespace starling::launcher {
namespace {

using Entries = std::vector<std::string>;

/// Replaces the whole environment for as long as it lasts.
class OnlyVariables {
 public:
  explicit OnlyVariables(const Entries& entries) { become(entries); }
  ~OnlyVariables() { become(before_); }

 private:
  static void become(const Entries& entries) {
    ::clearenv();
    for (std::string_view entry : entries) {
      const std::string name(base::take_field(entry, '='));
      ::setenv(name.c_str(), std::string(entry).c_str(), 1);
    }
  }

  Entries before_ = job::environment_entries();
};

/// Shows the hosts, or an Error after a "!", or an UnreadableAllocation after a "?".
std::string shown_hosts(const std::function<HostList()>& read) try {
  std::string shown;
  for (const HostSlots& slots : read()) shown += base::format("{}*{} ", slots.host, slots.count);
  return shown;
} catch (const UnreadableAllocation& error) {
  return base::format("?{}", error.what());
} catch (const base::Error& error) {
  return base::format("!{}", error.what());
}

std::string allocation_with(const Entries& entries) {
  const OnlyVariables variables(entries);
  return shown_hosts([] { return read_allocation().hosts; });
}

std::string pe_hosts(std::string_view text) {
  return shown_hosts([=] { return parse_pe_hostfile(text, "f"); });
}

const Entries heterogeneous_job{"SLURM_JOB_ID=7",
                                "SLURM_HET_SIZE=2",
                                "SLURM_JOB_NODELIST=a[1-2]",
                                "SLURM_JOB_NODELIST_HET_GROUP_0=a[1-2]",
                                "SLURM_TASKS_PER_NODE_HET_GROUP_0=2(x2)",
                                "SLURM_JOB_NODELIST_HET_GROUP_1=a2,b,c",
                                "SLURM_TASKS_PER_NODE_HET_GROUP_1=1,3,1"};

TEST(Allocation, GridEngineFileIsReadHoweverItIsSpaced) {
  for (const char* text : {"a.x 4 all.q@a.x UNDEFINED\nb 2 all.q@b 0,0:0,1\na.x 1 long.q@a.x <NULL>\n",
                           "\xef\xbb\xbf a.x\t4\tq\r\n\r\nb  2\r\nc 0 q\r\na.x 1"}) {
    EXPECT_EQ(pe_hosts(text), "a.x*4 b*2 a.x*1 ") << text;
  }
  EXPECT_EQ(pe_hosts("a 1 q\r\n\r\nb\r\n"), "!f, line 3: \"b\" has no number of slots after it");
  EXPECT_TRUE(pe_hosts("a all.q@a 4").starts_with("!f, line 1: \"all.q@a\" is not a number of slots"));
  EXPECT_EQ(pe_hosts("a;ls 4"), "!f, line 1: \"a;ls\" is not a host's name");
}

TEST(Allocation, LsfGivesItsHostsInAnyOfItsVariables) {
  EXPECT_EQ(allocation_with({"LSB_JOBID=1", "LSB_MCPU_HOSTS=a 4  b\t2 ", "LSB_HOSTS=a"}), "a*4 b*2 ");
  EXPECT_EQ(allocation_with({"LSB_JOBID=1", "LSB_HOSTS=a a b"}), "a*1 a*1 b*1 ");
  EXPECT_EQ(allocation_with({"LSB_JOBID=1", "LSB_MCPU_HOSTS=a 4 b"}),
            "!LSB_MCPU_HOSTS: \"b\" has no number of slots after it");
}

TEST(Allocation, WhatIsMissingIsUnreadableAndNotAnError) {
  for (const Entries& entries : std::vector<Entries>{{"SLURM_JOB_ID=1"},
                                                     {"SLURM_JOB_ID=1", "SLURM_HET_SIZE=2", "SLURM_JOB_NODELIST=a"},
                                                     {"PBS_JOBID=1"},
                                                     {"PBS_NODEFILE=/absent"},
                                                     {"PBS_NODEFILE=/dev/null"},
                                                     {"LSB_JOBID=1"},
                                                     {"LSB_JOBID=1", "LSB_DJOB_HOSTFILE=/absent"},
                                                     {"JOB_ID=1", "NSLOTS=4"},
                                                     {"FLUX_URI=local:///absent", "PATH=/absent"},
                                                     {"FLUX_URI=x", "FLUX_JOB_ID=f1", "FLUX_JOB_NNODES=2"},
                                                     {"OAR_NODEFILE=/dev/null"}}) {
    EXPECT_TRUE(allocation_with(entries).starts_with("?cannot read the ")) << entries.back();
  }
  EXPECT_EQ(allocation_with({}), "");
  EXPECT_EQ(allocation_with({"JOB_ID=1", "NSLOTS=1"}), "");
  EXPECT_EQ(allocation_with({"FLUX_URI=x", "FLUX_JOB_ID=f1", "FLUX_JOB_NNODES=1", "LSB_JOBID=1", "LSB_HOSTS=a"}), "");
}

TEST(Allocation, AHostIsFoundWithOrWithoutItsDomain) {
  const OnlyVariables variables({"LSB_JOBID=1", "LSB_HOSTS=a.x B 10.0.0.1"});
  const Allocation allocation = read_allocation();
  const auto node_of = [&](std::string_view host) { return allocation.find(host) ? allocation.find(host)->name : "-"; };
  EXPECT_EQ(node_of("A") + node_of("a.x") + node_of("b.y") + node_of("a.y") + node_of("10.0.0.2"), "a.xa.xB--");
}

TEST(Allocation, FluxGivesEachBrokersCores) {
  const Allocation allocation = parse_flux_resources(R"({"version": 1, "execution": {"nodelist": ["a[8-9]", "b", "g"],
    "R_lite": [{"rank": "0,3", "children": {"core": "0-3", "gpu": "0"}}, {"rank": "1", "children": {"core": "2,5"}},
               {"rank": "4", "children": {"gpu": "0"}}]}})");
  EXPECT_EQ(shown_hosts([&] { return allocation.hosts; }), "a8*4 a9*2 b*4 ");
  EXPECT_EQ(allocation.find("b")->index, 3);
  for (const char* text : {"", "{}", R"({"execution": {"R_lite": [{"rank": 0, "children": {}}], "nodelist": []}})",
                           R"({"execution": {"R_lite": [], "nodelist": ["a"]}})"}) {
    EXPECT_THROW(parse_flux_resources(text), base::Error) << text;
  }
}

TEST(Allocation, AHeterogeneousJobHasAllItsComponents) {
  EXPECT_EQ(allocation_with(heterogeneous_job), "a1*2 a2*2 a2+1*1 b*3 c*1 ");
}

TEST(Srun, AsksEachComponentForItsNodes) {
  const OnlyVariables variables(heterogeneous_job);
  const std::vector<Node> nodes{{"b", 1}, {"a1", 0}, {"a2", 0}, {"a2", 1}};
  std::string line;
  for (const std::string& word : srun_command(nodes, [](int number) { return Entries{std::to_string(number)}; })) {
    if (!word.starts_with("--") || std::ranges::any_of(Entries{"--het", "--node"}, [&](const std::string& start) {
          return word.starts_with(start);
        })) {
      line += word + " ";
    }
  }
  EXPECT_EQ(line, "srun --het-group=0 --nodes=2 0 : --het-group=1 --nodelist=b,a2 --nodes=2 1 ");
}

TEST(Srun, AsksForTheGresThatTheJobHoldsOnEachNode) {
  const GresByNode gres = parse_job_gres(R"(JobId=8 ArrayJobId=7 ArrayTaskId=0 JobName=a
     Nodes=z CPU_IDs=0 Mem=1 GRES=gpu:1(IDX:0)

JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=a
   JOB_GRES=gpu:5
     Nodes=a[1-2] CPU_IDs=0-3 Mem=400 GRES=gpu:a100:2(IDX:0,3),disk(CNT:50)
     Nodes=b CPU_IDs=0 Mem=100 GRES=gpu:1(IDX:1)
     Nodes=c CPU_IDs=0 Mem=100 GRES=
)",
                                         "7");
  EXPECT_EQ(gres, (GresByNode{{"a1", "gpu:a100:2,disk:50"}, {"a2", "gpu:a100:2,disk:50"}, {"b", "gpu:1"}}));
}

TEST(RankEnvironment, UnderSlurmDescribesTheJobAndTheNodeButNotTheDaemons) {
  Entries entries = rank_environment(
      Scheduler::slurm, {.component = 1},
      {"A=1", "SLURM_NTASKS=8", "SLURM_CPUS_PER_TASK=4", "SLURM_CPUS_PER_TASK_HET_GROUP_1=2", "CUDA_VISIBLE_DEVICES=0"},
      {"A=1", "SLURM_NTASKS=2", "SLURM_STEP_NUM_TASKS=2", "SLURM_EXTERNAL_LAUNCHER=1", "CUDA_VISIBLE_DEVICES=3"});
  std::ranges::sort(entries);
  EXPECT_EQ(entries, (Entries{"A=1", "CUDA_VISIBLE_DEVICES=3", "SLURM_CPUS_PER_TASK=2",
                              "SLURM_CPUS_PER_TASK_HET_GROUP_1=2", "SLURM_NTASKS=8"}));
}

TEST(RankEnvironment, UnderSlurmHasTheScriptsChoiceOfGpusOnItsOwnNode) {
  EXPECT_EQ(rank_environment(Scheduler::slurm, {.beside_mpiexec = true}, {"CUDA_VISIBLE_DEVICES=", "SLURM_NODEID=0"},
                             {"CUDA_VISIBLE_DEVICES=0,1", "ROCR_VISIBLE_DEVICES=0,1", "SLURM_NODEID=1"}),
            (Entries{"CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=0,1", "SLURM_NODEID=1"}));
}

TEST(RankEnvironment, TakesOnlyTheNodesOwnVariablesFromOtherSchedulers) {
  const Entries of_daemon{"TMPDIR=/there", "CUDA_VISIBLE_DEVICES=3", "A=2", "B=2"};
  const Entries of_mpiexec{"A=1", "CUDA_VISIBLE_DEVICES=0", "TMPDIR=/absent"};
  EXPECT_EQ(rank_environment(Scheduler::none, {}, of_mpiexec, of_daemon), of_mpiexec);
  EXPECT_EQ(rank_environment(Scheduler::pbs, {}, of_mpiexec, of_daemon),
            (Entries{"A=1", "CUDA_VISIBLE_DEVICES=3", "TMPDIR=/there"}));
  EXPECT_EQ(rank_environment(Scheduler::pbs, {}, {"TMPDIR=/tmp"}, of_daemon).front(), "TMPDIR=/tmp");
}

}  // namespace
}  // namespace starling::launcher
