// The rules for links. A host whose links all have one symptom gets one finding, in place of one for each link.
#include <algorithm>

#include "base/text.hpp"
#include "cli/doctor/analysis/findings.hpp"
#include "cli/doctor/analysis/folding.hpp"
#include "cli/doctor/analysis/link_speed.hpp"
#include "cli/doctor/analysis/properties.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli::doctor {
namespace {

struct LinkRule {
  const char* check;
  const char* advice_for_host;
  const char* advice_for_link;
  std::function<std::string(const LinkFacts&)> problem;  ///< It is empty for a link that passes.
};

void apply_rule(const LinkRule& rule, const Survey& survey, std::vector<Finding>& findings) {
  struct Tally {
    std::vector<const LinkFacts*> bad;
    std::vector<std::string> partners;  ///< At the far ends of the bad links.
    int good = 0;
  };
  std::vector<Tally> tallies(survey.hosts.size());
  std::vector<const LinkFacts*> bad;
  bool any_good = false;
  for (const LinkFacts& link : survey.links) {
    const auto [first, second] = link.hosts;
    if (!rule.problem(link).empty()) {
      bad.push_back(&link);
      for (const auto [host, partner] : {Pair{first, second}, Pair{second, first}}) {
        tallies[host].bad.push_back(&link);
        tallies[host].partners.push_back(survey.hosts[partner].name);
      }
    } else if (works(link)) {
      any_good = true;
      ++tallies[first].good;
      ++tallies[second].good;
    }
  }
  const auto name_of = [&](const LinkFacts& link) {
    return base::format("{} - {}", survey.hosts[link.hosts.first].name, survey.hosts[link.hosts.second].name);
  };
  if (!any_good && bad.size() > 1) {
    findings.push_back({Severity::fault, rule.check, "all links",
                        base::format("for example, {}: {}", name_of(*bad.front()), rule.problem(*bad.front())),
                        rule.advice_for_link});
    return;
  }

  const auto is_blamed = [&](int host) { return tallies[host].good == 0 && tallies[host].bad.size() > 1; };
  for (int host = 0; host < std::ssize(tallies); ++host) {
    if (!is_blamed(host)) continue;
    const LinkFacts& example = *tallies[host].bad.front();
    findings.push_back({Severity::fault, rule.check, survey.hosts[host].name,
                        base::format("its links to {} are all bad. For example, {}: {}",
                                     host_list(tallies[host].partners), name_of(example), rule.problem(example)),
                        rule.advice_for_host});
  }
  for (const LinkFacts* link : bad) {
    if (is_blamed(link->hosts.first) || is_blamed(link->hosts.second)) continue;
    findings.push_back({Severity::fault, rule.check, name_of(*link), rule.problem(*link), rule.advice_for_link});
  }
}

std::string failure_of(const LinkFacts& link) {
  if (works(link)) return "";
  // An end that has only waited has less to say than one that has met an error, so the longer text is given.
  const std::string& errors =
      link.first.error.size() >= link.second.error.size() ? link.first.error : link.second.error;
  if (link.first.latency == 0 || link.second.latency == 0) return errors;
  return "short messages pass but long ones do not, as when MTUs differ: " + errors;
}

std::string slowness_of(const LinkFacts& link, const Baseline& baseline, const Survey& survey) {
  std::vector<std::string> parts;
  if (baseline.has_low_bandwidth(link) || Baseline::crawls(link)) {
    const int sender = link.first.bandwidth <= link.second.bandwidth ? link.hosts.first : link.hosts.second;
    parts.push_back(base::format("{} sends {}, {}", survey.hosts[sender].name, bandwidth_text(bandwidth_of(link)),
                                 baseline.has_low_bandwidth(link)
                                     ? "against " + bandwidth_text(baseline.bandwidth()) + " on a good link"
                                     : "which is too little for any cluster"));
  }
  if (baseline.has_high_latency(link)) {
    parts.push_back(base::format("the latency is {}, against {} on a good link", seconds_text(latency_of(link)),
                                 seconds_text(baseline.latency())));
  }
  return joined(parts, ", and ");
}

}  // namespace

std::vector<Finding> judge_links(const Survey& survey) {
  const Baseline baseline(survey.links);
  std::vector<Finding> findings;
  apply_rule({"wrong-data", "Do not compute on this host until its memory and its adapter have been tested.",
              "Do not compute over this path. Try another provider, and report this with --output.",
              [](const LinkFacts& link) {
                const std::uint64_t words = link.first.wrong_words + link.second.wrong_words;
                return words > 0 ? counted(words, "word") + " of data arrived wrong" : "";
              }},
             survey, findings);
  apply_rule({"dead-link", "Check this host's cable, port, firewall and MTU, and STARLING_INTERFACE there.",
              "Check the switches, routes, firewalls and MTUs between the hosts. STARLING_INTERFACE chooses another "
              "network.",
              failure_of},
             survey, findings);
  apply_rule({"slow-link",
              "Check this host's cable, its port's rate and errors (ethtool, ibstat), traffic shaping (tc qdisc), and "
              "whether another job is using it.",
              "Check the switches and cables between the hosts, traffic shaping (tc qdisc), and whether another job is "
              "using them.",
              [&](const LinkFacts& link) { return slowness_of(link, baseline, survey); }},
             survey, findings);
  return findings;
}

}  // namespace starling::cli::doctor
