#include "cli/doctor/coordinator.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/doctor/analysis/link_speed.hpp"
#include "cli/doctor/analysis/properties.hpp"
#include "cli/doctor/working_folder.hpp"

namespace starling::cli::doctor {
namespace {

/// A host has this long to reply after its own time for a step is up.
constexpr Seconds reply_margin{20};

/// A link that seems slow is tested this many more times, and is reported only if it never does better.
constexpr int retests = 2;

/// Each test of a dead host takes the whole timeout, so it gets no more after this many.
constexpr int failures_of_a_dead_host = 3;

}  // namespace

Coordinator::Coordinator(const job::Job& job, Seconds timeout)
    : timeout_(timeout), leaders_(accept_leaders(job, timeout)), own_agent_(job, timeout), records_(leaders_.size()) {
  for (const Leader& leader : leaders_) {
    HostFacts& host = survey_.hosts.emplace_back();
    host.name = leader.host;
    if (leader.rank != 0 && !leader.connection.is_open()) {
      host.silence = base::format("no TCP connection reached {} in {} s", leaders_.front().host, timeout.count());
    }
  }
}

Coordinator::Messages Coordinator::ask(const Messages& requests, Seconds limit) {
  const Deadline deadline = after(limit + reply_margin);
  for (const auto& [host, request] : requests) leaders_[host].connection.send(request);
  Messages replies;
  for (const auto& [host, request] : requests) {
    Connection& connection = leaders_[host].connection;
    Json reply = host == 0 ? own_agent_.answer(request) : connection.receive(deadline);
    if (!reply.is_null()) {
      replies[host] = std::move(reply);
    } else if (survey_.hosts[host].silence.empty()) {
      survey_.hosts[host].silence = connection.is_open() ? "the doctor's rank there stopped answering"
                                                         : "the connection to the doctor's rank there broke";
      connection = {};
    }
  }
  return replies;
}

void Coordinator::describe_hosts() {
  const ScratchFile marker;
  Messages requests;
  for (int host = 0; host < std::ssize(leaders_); ++host) {
    requests[host] = {{"do", "describe"}, {"marker", host == 0 ? "" : marker.name()}};
  }
  for (const auto& [host, reply] : ask(requests, 2 * local_step_limit)) {
    try {
      survey_.hosts[host] = reply;
    } catch (const Json::exception&) {
      survey_.hosts[host].silence = "its description cannot be read, so it may have another release of Starling";
    }
  }
  if (std::ranges::any_of(survey_.hosts,
                          [](const HostFacts& host) { return host.folder.sharing == Sharing::shared; })) {
    survey_.hosts.front().folder.sharing = Sharing::shared;
  }
}

bool Coordinator::is_worth_testing(Pair pair) const {
  for (const int host : {pair.first, pair.second}) {
    const bool dead = records_[host].passed == 0 && records_[host].failed >= failures_of_a_dead_host;
    if (dead || !survey_.hosts[host].silence.empty()) return false;
  }
  const std::string transport = transport_of(survey_.hosts[pair.first]);
  return !transport.empty() && transport == transport_of(survey_.hosts[pair.second]);
}

std::vector<LinkFacts> Coordinator::run_round(Round round) {
  std::erase_if(round, [&](Pair pair) { return !is_worth_testing(pair); });
  Messages requests;
  for (const auto [first, second] : round) requests[first] = requests[second] = {{"do", "open"}};
  const Messages opened = ask(requests, local_step_limit);

  requests.clear();
  std::map<int, Measurement> ends;
  const auto has_card = [&](int host) { return opened.contains(host) && !opened.at(host).at("card").is_null(); };
  for (const auto [first, second] : round) {
    for (const auto [host, peer] : {Pair{first, second}, Pair{second, first}}) {
      if (has_card(host) && has_card(peer)) {
        requests[host] = {{"do", "test"}, {"peer", leaders_[peer].rank}, {"card", opened.at(peer).at("card")}};
      } else if (opened.contains(host)) {
        ends[host].error = opened.at(host).at("error");
      }
    }
  }
  for (const auto& [host, reply] : ask(requests, timeout_)) ends[host] = reply;

  std::vector<LinkFacts> links;
  for (const Pair pair : round) {
    // A host that has fallen silent has a finding of its own.
    if (!ends.contains(pair.first) || !ends.contains(pair.second)) continue;
    links.push_back({pair, ends[pair.first], ends[pair.second]});
    for (const int host : {pair.first, pair.second})
      ++(works(links.back()) ? records_[host].passed : records_[host].failed);
  }
  return links;
}

void Coordinator::test_links(bool all_pairs) {
  std::vector<LinkFacts>& links = survey_.links;
  for (const Round& round : schedule(static_cast<int>(leaders_.size()), all_pairs)) {
    for (LinkFacts& link : run_round(round)) links.push_back(std::move(link));
  }
  for (int pass = 0; pass < retests; ++pass) {
    const Baseline baseline(links);
    std::vector<Pair> suspects;
    for (const LinkFacts& link : links) {
      if (baseline.is_slow(link)) suspects.push_back(link.hosts);
    }
    for (const Round& round : schedule_again(suspects)) {
      for (const LinkFacts& again : run_round(round))
        merge(*std::ranges::find(links, again.hosts, &LinkFacts::hosts), again);
    }
  }
}

}  // namespace starling::cli::doctor
