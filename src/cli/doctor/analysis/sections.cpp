#include "cli/doctor/analysis/sections.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/system_file.hpp"
#include "base/text.hpp"
#include "cli/doctor/analysis/folding.hpp"
#include "cli/doctor/analysis/link_speed.hpp"
#include "cli/doctor/analysis/properties.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli::doctor {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t most_values = 8;
constexpr std::size_t most_links = 15;
constexpr std::size_t most_findings_of_a_check = 8;

/// Puts the text after `lead`, and indents further lines as far.
std::string wrapped(const std::string& lead, std::string_view text) {
  const std::string safe = base::printable(text);
  std::string lines;
  std::string line = lead;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::string_view word = base::take_field(rest, ' ');
    if (line.size() > lead.size() && line.size() + 1 + word.size() > line_width) {
      lines += line + '\n';
      line.assign(lead.size(), ' ');
    }
    line.append(line.size() > lead.size() ? " " : "").append(word);
  }
  return lines + line + '\n';
}

/// A value that all hosts have stands alone. Otherwise each value follows its hosts.
std::string host_row(const std::vector<HostFacts>& hosts, std::string_view label, const HostProperty& property) {
  const std::vector<HostGroup> groups = group_by(hosts, property);
  const auto described = std::ranges::count(hosts, "", &HostFacts::silence);
  std::string text;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const std::string lead = base::format("  {:<15}", index == 0 ? label : "");
    if (index == most_values) return text + wrapped(lead, base::format("and {} more", groups.size() - index));
    const HostGroup& group = groups[index];
    text += wrapped(lead, std::ssize(group.hosts) == described ? group.value : group.names() + ": " + group.value);
  }
  return text;
}

std::string adapters_cell(const HostFacts& host) {
  std::map<std::string, std::size_t> ranks_on;
  for (const RankFacts& rank : host.ranks) {
    if (!rank.network.adapter.empty()) ++ranks_on[rank.network.adapter];
  }
  std::vector<std::string> parts;
  parts.reserve(ranks_on.size());
  for (const auto& [adapter, ranks] : ranks_on) parts.push_back(adapter + " for " + counted(ranks, "rank"));
  return joined(parts);
}

std::string addresses_cell(const HostFacts& host) {
  if (host.ranks.empty() || host.ranks.front().network.addresses.empty()) return "";
  const std::vector<std::string>& all = host.ranks.front().network.addresses;
  return all.size() == 1 ? all.front() : all.front() + ", then " + joined({all.begin() + 1, all.end()});
}

std::string other_limits_cell(const HostFacts& host) {
  const Limits& limits = host.limits;
  std::vector<std::string> parts{counted(limits.descriptors, "descriptor"), "stack " + limit_text(limits.stack)};
  if (limits.address_space != unlimited) parts.push_back("address space " + limit_text(limits.address_space));
  if (limits.group_memory != unlimited) parts.push_back("memory " + limit_text(limits.group_memory));
  if (limits.group_cpus != unlimited) parts.push_back("a quota of " + counted(limits.group_cpus, "CPU"));
  return joined(parts);
}

std::string folder_cell(const HostFacts& host) {
  constexpr std::array sharing{"", ", shared", ", not shared"};
  const FolderFacts& folder = host.folder;
  return base::format("{} ({}{}{})", folder.path, folder.file_system, folder.writable ? "" : ", read-only",
                      sharing.at(static_cast<std::size_t>(folder.sharing)));
}

/// The file for a bug report also has the scheduler's variables, which would only crowd the table.
std::string settings_cell(const HostFacts& host) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : host.variables) {
    if (name.starts_with("STARLING_") || name.starts_with("FI_")) parts.push_back(base::format("{}={}", name, value));
  }
  return parts.empty() ? "the defaults" : joined(parts, " ");
}

using LinkRow = std::array<std::string, 5>;

LinkRow link_row(const Survey& survey, const LinkFacts& link, const Baseline& baseline) {
  const std::string name = base::format("{} - {}", abridged(survey.hosts[link.hosts.first].name),
                                        abridged(survey.hosts[link.hosts.second].name));
  if (!works(link)) return {name, "-", "-", "-", "FAILED"};
  std::vector<std::string> remarks;
  const std::set interfaces{abridged(link.first.interface), abridged(link.second.interface)};
  if (!interfaces.contains("")) remarks.push_back(joined({interfaces.begin(), interfaces.end()}, "/"));
  if (is_contended(link)) remarks.emplace_back("busy CPUs");
  if (baseline.is_slow(link)) remarks.emplace_back("SLOW");
  if (link.first.wrong_words + link.second.wrong_words > 0) remarks.emplace_back("WRONG DATA");
  return {name, seconds_text(latency_of(link)), bandwidth_text(link.first.bandwidth),
          bandwidth_text(link.second.bandwidth), joined(remarks)};
}

std::string link_table(const std::vector<LinkRow>& rows) {
  std::size_t width = 0;
  for (const LinkRow& row : rows) width = std::max(width, row[0].size());
  std::string text;
  for (const LinkRow& row : rows) {
    text += base::format("  {:<{}}  {:>9}  {:>10}  {:>10}{}{}\n", row[0], width, row[1], row[2], row[3],
                         row[4].empty() ? "" : "   ", row[4]);
  }
  return text;
}

}  // namespace

std::string hosts_section(const std::vector<HostFacts>& hosts) {
  std::vector<std::string> names;
  std::vector<std::string> silent;
  for (const HostFacts& host : hosts) (host.silence.empty() ? names : silent).push_back(host.name);
  std::string text = wrapped(names.size() == 1 ? "Host " : "Hosts ", host_list(names));
  const auto row = [&](std::string_view label, const HostProperty& property) {
    text += host_row(hosts, label, property);
  };
  row("software", [](const HostFacts& host) { return base::format("Starling {} on {}", host.version, host.system); });
  row("transport", [](const HostFacts& host) { return transport_of(host).empty() ? "none" : transport_of(host); });
  row("adapters", adapters_cell);
  row("interface", [](const HostFacts& host) {
    return preferred_interface(host) ? interface_text(*preferred_interface(host)) : "";
  });
  row("address", addresses_cell);
  row("fabric ports", fabric_ports_text);
  row("binding", binding_text);
  row("locked memory", [](const HostFacts& host) { return limit_text(host.limits.locked_memory); });
  row("other limits", other_limits_cell);
  row("CMA", [](const HostFacts& host) { return host.cma_error.empty() ? "works" : "fails: " + host.cma_error; });
  row("GPUs", gpus_text);
  row("folder", folder_cell);
  row("settings", settings_cell);
  if (!silent.empty()) text += wrapped(base::format("  {:<15}", "no answer from"), host_list(silent));
  return text;
}

std::string links_section(const Survey& survey) {
  const std::size_t hosts = survey.hosts.size();
  if (hosts == 1) return "Links\n  To test some, run this on several hosts: mpiexec -host a,b starling doctor\n";
  if (survey.links.empty()) return "Links\n  None could be tried.\n";
  const Baseline baseline(survey.links);
  std::vector<const LinkFacts*> shown;
  shown.reserve(survey.links.size());
  for (const LinkFacts& link : survey.links) shown.push_back(&link);
  const bool abridging = shown.size() > most_links;
  const auto sort_key = [&](const LinkFacts* link) {
    const double merit = !works(*link) ? -1 : bandwidth_of(*link);
    return std::tuple(abridging && works(*link) && !baseline.is_slow(*link), abridging ? merit : 0, link->hosts.first,
                      link->hosts.second);
  };
  std::ranges::sort(shown, {}, sort_key);
  if (abridging) shown.resize(most_values);

  std::vector<LinkRow> rows{{"", "latency", "forth", "back", ""}};
  if (abridging && baseline.bandwidth() > 0) {
    const std::string bandwidth = bandwidth_text(baseline.bandwidth());
    rows.push_back({"a good link", seconds_text(baseline.latency()), bandwidth, bandwidth, ""});
  }
  for (const LinkFacts* link : shown) rows.push_back(link_row(survey, *link, baseline));
  std::string text =
      base::format("Links: {} of {} tested{}\n{}", count_text(survey.links.size()), count_text(hosts * (hosts - 1) / 2),
                   abridging ? ", and these are the worst" : "", link_table(rows));
  if (std::ranges::any_of(survey.links, is_contended)) {
    text += "  Where CPUs were busy the times are too long, and only a far slower link is reported.\n";
  }
  return text;
}

std::string findings_section(const std::vector<Finding>& findings) {
  if (findings.empty()) return "Nothing is wrong.\n";
  std::string text;
  std::map<std::string, std::size_t> counts;
  std::size_t hidden = 0;
  for (const Finding& finding : findings) {
    if (++counts[finding.check] > most_findings_of_a_check) {
      ++hidden;
      continue;
    }
    text += wrapped(finding.severity == Severity::fault ? "FAULT    " : "warning  ",
                    base::format("{}: {}.", finding.subject, finding.problem));
    text += wrapped("         ", finding.advice) + '\n';
  }
  const std::size_t faults = std::ranges::count(findings, Severity::fault, &Finding::severity);
  return base::format("{}{} and {}.{}\n", text, counted(faults, "fault"), counted(findings.size() - faults, "warning"),
                      hidden > 0 ? base::format(" --output lists the {} that are not shown.", hidden) : "");
}

}  // namespace starling::cli::doctor
