// Whole placements, from a command line to each rank's host and CPUs, on machines that hwloc imitates.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "../options/parsing.hpp"
#include "launcher/placement/cpu_binding.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {
namespace {

/// The kernel numbers the CPUs in the order of the hierarchy.
struct Shape {
  int sockets = 2;
  int cores = 4;
  int threads = 1;

  [[nodiscard]] Machine machine() const {
    job::Cpus cpus(sockets * cores * threads);
    std::iota(cpus.begin(), cpus.end(), 0);
    return {cpus, base::format("package:{} core:{} pu:{}", sockets, cores, threads)};
  }
};

/// Returns a word for each rank, with its host and its CPUs, as in "a0-1 b2", or "!" and the Error.
std::string layout_of(std::string_view options, const Machine& machine = Shape{}.machine()) try {
  Plan plan = test::parse_text(base::format("{} x", options)).plan;
  const RankMap rank_map = map_ranks_to_hosts(plan, {"m"}, {}, machine);
  std::vector<std::string> words(plan.size());
  for (int host = 0; host < std::ssize(rank_map.hosts); ++host) {
    const std::vector<int> ranks = rank_map.ranks_on(host);
    if (ranks.empty()) continue;
    const auto bindings = compute_cpu_bindings(plan.policy, static_cast<int>(ranks.size()), machine);
    for (std::size_t index = 0; index < ranks.size(); ++index) {
      words[ranks[index]] = rank_map.hosts[host] + cpu_list_text(bindings[index]);
    }
  }
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
  return text;
} catch (const base::Error& error) {
  return base::format("!{}", error.what());
}

/// These are the examples of Open MPI 4's manual.
TEST(Layout, RanksAsOpenMpiDoes) {
  const std::string options = "-H a,b --map-by ppr:2:socket --rank-by ";
  EXPECT_EQ(layout_of(options + "core"), "a0-1 a2-3 a4-5 a6-7 b0-1 b2-3 b4-5 b6-7");
  EXPECT_EQ(layout_of(options + "socket"), "a0-1 a4-5 a2-3 a6-7 b0-1 b4-5 b2-3 b6-7");
  EXPECT_EQ(layout_of(options + "socket:span"), "a0-1 a4-5 b0-1 b4-5 a2-3 a6-7 b2-3 b6-7");
  EXPECT_EQ(layout_of("-H a,b --npersocket 2"), "a0-3 a0-3 a4-7 a4-7 b0-3 b0-3 b4-7 b4-7");
}

/// These are what Hydra prints with HYDRA_TOPO_DEBUG.
TEST(Layout, BindsAsHydraDoes) {
  const Machine machine = Shape{2, 4, 2}.machine();
  EXPECT_EQ(layout_of("-n 4 -bind-to core:2", machine), "m0-3 m4-7 m8-11 m12-15");
  EXPECT_EQ(layout_of("-n 4 -bind-to core:3", machine), "m0-5 m6-11 m0-1,12-15 m2-7");
  EXPECT_EQ(layout_of("-n 4 -bind-to core:2 -map-by socket", machine), "m0-3 m8-11 m4-7 m12-15");
  EXPECT_EQ(layout_of("-n 4 -bind-to hwthread -map-by core:2", machine), "m0 m4 m8 m12");
  EXPECT_EQ(layout_of("-n 2 -bind-to user:0+2,1-3", machine), "m0,2 m1-3");
  EXPECT_EQ(layout_of("-n 3 -bind-to rr", {{0, 1, 2, 3}, "core:2 pu:2(indexes=0,2,1,3)"}), "m0 m1 m2");
}

TEST(Layout, ChoosesTheHosts) {
  EXPECT_EQ(layout_of("-H a:8,b:8 -n 6 --map-by ppr:2:socket --bind-to socket"), "a0-3 a0-3 a4-7 a4-7 b0-3 b0-3");
  EXPECT_EQ(layout_of("-H a:8,b:8 -n 4 --map-by socket:span"), "a0-3 a4-7 b0-3 b4-7");
  EXPECT_EQ(layout_of("-H a:8,b:8 -n 3 --map-by node --rank-by slot --bind-to core"), "a0 a4 b0");
  EXPECT_EQ(layout_of("-H a:3,b:1 --rank-by node --bind-to core"), "a0 b0 a1 a2");
  EXPECT_EQ(layout_of("-H a:3,b:1 -n 4 -rr --bind-to none"), "a b a b");
  EXPECT_EQ(layout_of("-H a:3,b:2,a --map-by seq --bind-to none"), "a b a");
  EXPECT_EQ(layout_of("-H m:2,a --nolocal --bind-to none"), "a");
  EXPECT_EQ(layout_of("-H a:3,b -genv I_MPI_PERHOST 2 --bind-to none"), "a a a b b");
  EXPECT_EQ(layout_of("--mca orte_default_hostfile /dev/null"), "m");
  EXPECT_TRUE(layout_of("-genv HYDRA_HOST_FILE /absent").starts_with("!HYDRA_HOST_FILE: cannot read"));
  EXPECT_EQ(layout_of("--nolocal"), "!no rank may run on mpiexec's own host, but the job has no other");
  EXPECT_EQ(layout_of("-H a:2 -n 3 --nooversubscribe"), "!there are 3 ranks to place, but nooversubscribe allows 2");
  EXPECT_EQ(layout_of("-n 9 --nooversubscribe"), "!there are 9 ranks to place, but nooversubscribe allows 8");
}

TEST(Layout, KeepsToTheListedCpus) {
  const Machine machine = Shape{2, 2, 2}.machine();
  EXPECT_EQ(layout_of("-n 2 --cpu-set 1,3 --bind-to core", machine), "m2-3 m6-7");
  EXPECT_EQ(layout_of("-n 2 --cpu-set 1,3", machine), "m2-3,6-7 m2-3,6-7");
  EXPECT_EQ(layout_of("-n 3 --cpu-set 1 --use-hwthread-cpus", machine), "m1 m1 m1");
  EXPECT_EQ(layout_of("-n 2 --map-by slot:PE=3:hwtcpus", machine), "m0-2 m3-5");
  EXPECT_EQ(layout_of("-n 2 --cpu-list 3,0 --bind-to cpu-list:ordered", machine), "m6-7 m0-1");
  EXPECT_EQ(layout_of("--cpu-set 2-3 --map-by ppr:2:socket", machine), "m4-5 m6-7");
  EXPECT_EQ(layout_of("-n 2 -genv I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0-1,6-9", machine), "m2-3 m4-5");
  EXPECT_EQ(layout_of("--cpu-set 4", machine), "!cannot bind to core 4, since the job's last one is 3");
  EXPECT_EQ(layout_of("-bind-to user:8", machine), "!cannot bind to CPU 8, since the job may use only 0-7");

  const std::vector<CpuList> lists{parse_slot_list("1:1"), parse_slot_list("0:*;1:0"), parse_slot_list("1-2"), {}};
  EXPECT_EQ(resolve_cpu_lists({}, lists, machine),
            (std::vector<job::Cpus>{{6, 7}, {0, 1, 2, 3, 4, 5}, {2, 3, 4, 5}, {}}));
  const std::vector<CpuList> other_forms{parse_slot_list("0:0,1:1"), parse_slot_list("S1:C0"),
                                         parse_slot_list("1:1:1")};
  EXPECT_EQ(resolve_cpu_lists({}, other_forms, machine), (std::vector<job::Cpus>{{0, 1, 6, 7}, {4, 5}, {7}}));
  EXPECT_THROW(resolve_cpu_lists({}, std::vector<CpuList>(1, parse_slot_list("2:0")), machine), base::Error);
}

/// The model lists every place, and sorts the list by the ranking's key.
TEST(Layout, AgreesWithSortingAllThePlaces) {
  struct Place {
    int host;
    int socket;
    int index;
  };
  using Key = std::array<int, 3> (*)(const Place&);
  const std::vector<std::pair<const char*, Key>> rankings{
      {"fill", [](const Place& place) { return std::array{place.host, place.socket, place.index}; }},
      {"socket", [](const Place& place) { return std::array{place.host, place.index, place.socket}; }},
      {"span", [](const Place& place) { return std::array{place.index, place.host, place.socket}; }},
      {"node", [](const Place& place) { return std::array{place.socket, place.index, place.host}; }},
  };
  std::mt19937 random(3);
  const auto up_to = [&random](int most) { return static_cast<int>(1 + random() % most); };
  for (int round = 0; round < 200; ++round) {
    const int hosts = up_to(4);
    const int per_socket = up_to(6);
    const int cores_each = up_to(4);
    const Shape shape{up_to(4), per_socket * cores_each + up_to(3), up_to(2)};
    const auto& [ranking, key] = rankings[random() % rankings.size()];

    std::vector<Place> places(hosts * shape.sockets * per_socket);
    for (int count = 0; count < std::ssize(places); ++count) {
      places[count] = {count % hosts, count / hosts % shape.sockets, count / hosts / shape.sockets};
    }
    std::ranges::sort(places, {}, key);
    std::string wanted;
    for (const Place& place : places) {
      job::Cpus cpus(cores_each * shape.threads);
      std::iota(cpus.begin(), cpus.end(), (place.socket * shape.cores + place.index * cores_each) * shape.threads);
      wanted += base::format("{}{}{}", wanted.empty() ? "" : " ", "abcd"[place.host], cpu_list_text(cpus));
    }
    const std::string options = base::format("-H {} --map-by ppr:{}:socket:PE={} --rank-by {}",
                                             std::string("a,b,c,d", 2 * hosts - 1), per_socket, cores_each, ranking);
    ASSERT_EQ(layout_of(options, shape.machine()), wanted) << options << " on " << shape.machine().synthetic;
  }
}

}  // namespace
}  // namespace starling::launcher
