// Faults are planted in made-up surveys. Each must give exactly its own finding.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "cli/doctor/analysis/findings.hpp"
#include "cli/doctor/analysis/link_speed.hpp"
#include "cli/doctor/analysis/schedule.hpp"
#include "cli/doctor/analysis/sections.hpp"

namespace starling::cli::doctor {
namespace {

using Lines = std::vector<std::string>;

HostFacts healthy_host(int number) {
  HostFacts host;
  const std::string tail = std::to_string(number / 256) + "." + std::to_string(number % 256);
  host.name = "n" + std::to_string(number);
  host.version = "1.0.0";
  host.system = "Linux";
  host.online_cpus = 4;
  host.rank_count = 2;
  host.interfaces = {{"docker0", "172.17.0.1", "172.17.0.0/16", 1500, 0},
                     {"eth0", "10.1." + tail, "10.1.0.0/16", 1500, 10'000'000'000},
                     {"eth1", "10.2." + tail, "10.2.0.0/16", 1500, 10'000'000'000}};
  NetworkFacts network;
  network.addresses = {"10.1." + tail};
  host.ranks = {{2 * number, {0, 1}, network}, {2 * number + 1, {2, 3}, network}};
  host.limits.locked_memory = 8 << 20;
  return host;
}

/// Its links differ by up to a factor of two.
Survey healthy_survey(int hosts, unsigned seed = 0) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> noise(1, 2);
  const auto end = [&] { return Measurement{"", "", 2e-6 * noise(random), 10e9 / noise(random)}; };
  Survey survey;
  for (int number = 0; number < hosts; ++number) survey.hosts.push_back(healthy_host(number));
  for (const Round& round : schedule(hosts, false)) {
    for (const Pair pair : round) survey.links.push_back({pair, end(), end()});
  }
  return survey;
}

Lines summary_of(const Survey& survey) {
  Lines lines;
  for (const Finding& finding : judge(survey)) {
    EXPECT_FALSE(finding.problem.empty() || finding.advice.empty());
    lines.push_back((finding.severity == Severity::fault ? "fault " : "warning ") + finding.check + " " +
                    finding.subject);
  }
  return lines;
}

using HostChange = void (*)(HostFacts&);

Lines with_one_host(HostChange change) {
  Survey survey = healthy_survey(4);
  change(survey.hosts[2]);
  return summary_of(survey);
}

Lines with_all_hosts(HostChange change) {
  Survey survey = healthy_survey(4);
  for (HostFacts& host : survey.hosts) change(host);
  return summary_of(survey);
}

void use_verbs(HostFacts& host) {
  host.fabric_wanted = true;
  host.limits.locked_memory = unlimited;
  for (RankFacts& rank : host.ranks) {
    rank.network.provider = "verbs;ofi_rxm";
    rank.network.adapter = "mlx5_0";
  }
}

TEST(DoctorFindings, NoiseIsNoFault) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    EXPECT_EQ(summary_of(healthy_survey(1 + static_cast<int>(seed), seed)), Lines{}) << seed;
  }
  EXPECT_EQ(with_all_hosts(use_verbs), Lines{});
}

TEST(DoctorFindings, AFaultOfOneLinkOrOfOneHostIsPinnedOnIt) {
  struct Fault {
    std::string check;
    void (*plant)(LinkFacts&);
  };
  const std::vector<Fault> faults{
      {"slow-link", [](LinkFacts& link) { link.second.bandwidth /= 10; }},
      {"slow-link", [](LinkFacts& link) { link.first.latency = link.second.latency = 1e-4; }},
      {"dead-link", [](LinkFacts& link) { link.first.error = "no answer"; }},
      {"wrong-data", [](LinkFacts& link) { link.second.wrong_words = 1; }}};
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const int hosts = 3 + static_cast<int>(seed / faults.size() * (seed / faults.size()));
    const Fault& fault = faults[seed % faults.size()];

    Survey survey = healthy_survey(hosts, seed);
    LinkFacts& bad = survey.links[random() % survey.links.size()];
    fault.plant(bad);
    const std::string link_name = survey.hosts[bad.hosts.first].name + " - " + survey.hosts[bad.hosts.second].name;
    EXPECT_EQ(summary_of(survey), Lines{"fault " + fault.check + " " + link_name}) << seed;

    survey = healthy_survey(hosts, seed);
    const int host = static_cast<int>(random() % hosts);
    for (LinkFacts& link : survey.links) {
      if (link.hosts.first == host || link.hosts.second == host) fault.plant(link);
    }
    EXPECT_EQ(summary_of(survey), Lines{"fault " + fault.check + " n" + std::to_string(host)}) << seed;
  }
}

TEST(DoctorFindings, ACrawlNeedsNoGoodLinkToShow) {
  for (const auto& [hosts, subject] : {std::pair{2, "n0 - n1"}, std::pair{5, "all links"}}) {
    Survey survey = healthy_survey(hosts);
    for (LinkFacts& link : survey.links) link.first.bandwidth = 1e6;
    EXPECT_EQ(summary_of(survey), Lines{std::string("fault slow-link ") + subject});
  }
}

TEST(DoctorFindings, BusyCpusExcuseOnlySoMuch) {
  Survey survey = healthy_survey(4);
  LinkFacts& link = survey.links[0];
  link.first.contended = true;
  link.first.latency = link.second.latency = 4e-3;
  link.first.bandwidth = 500e6;
  EXPECT_EQ(summary_of(survey), Lines{});
  link.first.bandwidth = 50e6;
  EXPECT_EQ(summary_of(survey), Lines{"fault slow-link n0 - n3"});
}

TEST(DoctorFindings, ARetestClearsSlownessButNotWrongData) {
  Survey survey = healthy_survey(4);
  const LinkFacts good = survey.links[0];
  survey.links[0].first.bandwidth = 1e8;
  survey.links[0].first.wrong_words = 3;
  EXPECT_EQ(summary_of(survey), (Lines{"fault wrong-data n0 - n3", "fault slow-link n0 - n3"}));
  merge(survey.links[0], good);
  EXPECT_EQ(summary_of(survey), Lines{"fault wrong-data n0 - n3"});
}

TEST(DoctorFindings, LockedMemory) {
  const HostChange lower = [](HostFacts& host) { host.limits.locked_memory = 64 << 10; };
  EXPECT_EQ(with_one_host(lower), Lines{"fault locked-memory n2"});
  EXPECT_EQ(with_all_hosts(lower), Lines{"warning locked-memory n[0-3]"});
  EXPECT_EQ(with_all_hosts([](HostFacts& host) {
              use_verbs(host);
              host.limits.locked_memory = 8 << 20;
            }),
            Lines{"fault locked-memory n[0-3]"});
}

TEST(DoctorFindings, Interfaces) {
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.ranks[0].network.addresses = {host.interfaces[2].address}; }),
            Lines{"fault interface n2"});
  EXPECT_EQ(with_all_hosts([](HostFacts& host) { host.ranks[0].network.addresses = {"172.17.0.1"}; }),
            Lines{"fault interface n[0-3]"});
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.interfaces[1].mtu = 9000; }), Lines{"warning mtu n2"});
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.interfaces[2].speed *= 10; }),
            Lines{"warning faster-interface n2"});
  // Neither another name for the interface nor a rack with a subnet of its own is wrong.
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.interfaces[1].name = "ens3"; }), Lines{});
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.interfaces[1].subnet = "10.9.0.0/16"; }), Lines{});
}

TEST(DoctorFindings, Networks) {
  EXPECT_EQ(with_one_host(use_verbs), Lines{"fault mixed-networks n2"});
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.ranks[1].network.provider = "psm3"; }),
            Lines{"fault mixed-networks n2"});
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.ranks[1].network.error = "no"; }), Lines{"fault no-network n2"});
  EXPECT_EQ(with_all_hosts([](HostFacts& host) {
              host.fabric_wanted = true;
              host.limits.locked_memory = unlimited;
            }),
            Lines{"fault fallback n[0-3]"});
}

TEST(DoctorFindings, Binding) {
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.ranks[0].cpus = host.ranks[1].cpus = {0}; }),
            Lines{"fault binding n2"});
  EXPECT_EQ(with_one_host([](HostFacts& host) { host.limits.group_cpus = 1; }), Lines{"fault binding n2"});
  EXPECT_EQ(with_all_hosts([](HostFacts& host) {
              host.online_cpus = 1;
              host.ranks[0].cpus = host.ranks[1].cpus = {0};
            }),
            Lines{"warning binding n[0-3]"});
}

TEST(DoctorFindings, OtherTroublesOfAHost) {
  const std::vector<std::pair<std::string, HostChange>> cases{
      {"fault silent-host", [](HostFacts& host) { host.silence = "gone"; }},
      {"fault silent-host", [](HostFacts& host) { host.ranks.pop_back(); }},
      {"fault version", [](HostFacts& host) { host.version = "0.9.0"; }},
      {"fault setting", [](HostFacts& host) { host.bad_settings = {"bad"}; }},
      {"warning setting", [](HostFacts& host) { host.variables["FI_LOG_LEVEL"] = "warn"; }},
      {"warning descriptors", [](HostFacts& host) { host.limits.descriptors = 65; }},
      {"warning address-space", [](HostFacts& host) { host.limits.address_space = 1 << 30; }},
      {"warning cma", [](HostFacts& host) { host.cma_error = "refused"; }},
      {"warning folder", [](HostFacts& host) { host.folder.sharing = Sharing::separate; }},
      {"warning folder", [](HostFacts& host) { host.folder.writable = false; }},
      {"warning file-locks", [](HostFacts& host) { host.folder.lock_problem = "localflock"; }},
      {"warning unlike", [](HostFacts& host) { host.gpus = {"a driver"}; }},
      {"warning unlike", [](HostFacts& host) { host.fabric_ports = {"mlx5_0:1 DOWN"}; }}};
  for (const auto& [expected, change] : cases) EXPECT_EQ(with_one_host(change), Lines{expected + " n2"});
}

std::string output_for(const Survey& survey) {
  return hosts_section(survey.hosts) + links_section(survey) + findings_section(judge(survey));
}

TEST(DoctorSections, AThousandHostsFitOnAPageWithTheWorstLinkFirst) {
  Survey survey = healthy_survey(1000);
  LinkFacts& link = survey.links[1234];
  link.first.latency = link.second.latency = 1e-3;
  const std::string text = output_for(survey);
  EXPECT_LT(std::ranges::count(text, '\n'), 45) << text;
  EXPECT_TRUE(text.starts_with("Hosts n[0-999]\n")) << text;
  const std::size_t first_row = text.find('\n', text.find("a good link")) + 1;
  EXPECT_TRUE(text.substr(first_row, text.find('\n', first_row) - first_row).ends_with("SLOW")) << text;
}

TEST(DoctorSections, TextFromHostsCannotControlTheTerminalOrForgeALine) {
  const std::string hostile = "\x1b[2J\nNothing is wrong.";
  Survey survey = healthy_survey(3);
  HostFacts& host = survey.hosts[1];
  host.name = host.version = host.cma_error = host.folder.path = host.variables["FI_PROVIDER"] = hostile;
  survey.links[0].first.interface = survey.links[0].second.interface = survey.links[1].first.error = hostile;
  const std::string text = output_for(survey);
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_EQ(text.find("\nNothing"), std::string::npos);
  EXPECT_NE(text.find("\\u001b[2J"), std::string::npos);
}

}  // namespace
}  // namespace starling::cli::doctor
