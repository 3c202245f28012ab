#include "job/rank_report.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/system_file.hpp"
#include "base/text.hpp"
#include "job/connected_processes.hpp"

namespace starling::job {
namespace {

// A delimiter stands both before and after the text that it marks.
constexpr char rank_delimiter = '\1';
constexpr char detail_delimiter = '\2';

constexpr std::size_t most_ranges = 12;
constexpr std::size_t max_groups_per_prefix = 8;

/// Two ranks that wait for each other are easier to read about one by one.
constexpr std::size_t fewest_in_a_pattern = 3;

using Ranks = std::vector<int>;

/// Returns the text with each delimited part replaced by what `change` returns for it.
std::string rewrite(std::string_view text, char delimiter, auto change) {
  std::string result;
  while (!text.empty()) {
    result += base::take_field(text, delimiter);
    if (!text.empty()) result += change(base::take_field(text, delimiter));
  }
  return result;
}

std::string without_details(std::string_view report) {
  return rewrite(report, detail_delimiter, [](std::string_view) { return ""; });
}

/// Rewrites the ranks in a report relative to `rank`, as in "r+1", going the shorter way round the ring of ranks.
std::string as_pattern(std::string_view report, int rank, int job_size) {
  return rewrite(report, rank_delimiter, [&](std::string_view number) -> std::string {
    int distance = (base::parse_number<int>(number).value_or(0) % job_size - rank + job_size) % job_size;
    if (distance > job_size / 2) distance -= job_size;
    return distance == 0 ? "r" : base::format("r{:+}", distance);
  });
}

struct ReportGroup {
  Ranks ranks;
  std::string report;
  bool pattern = false;
};

std::vector<ReportGroup> group_reports(const std::map<int, std::string>& reports, int job_size) {
  std::map<std::string, Ranks> alike;
  for (const auto& [rank, report] : reports) alike[without_details(report)].push_back(rank);

  std::vector<ReportGroup> groups;
  std::map<std::string, Ranks> patterns;
  for (const auto& [stripped, ranks] : alike) {
    if (ranks.size() == 1) {
      patterns[as_pattern(stripped, ranks.front(), job_size)].push_back(ranks.front());
      continue;
    }
    const std::string& first = reports.at(ranks.front());
    const bool same = std::ranges::all_of(ranks, [&](int rank) { return reports.at(rank) == first; });
    groups.push_back({ranks, same ? first : stripped});
  }
  for (auto& [pattern, ranks] : patterns) {
    std::ranges::sort(ranks);
    if (ranks.size() >= fewest_in_a_pattern) {
      groups.push_back({ranks, pattern, true});
    } else {
      for (const int rank : ranks) groups.push_back({{rank}, reports.at(rank)});
    }
  }
  std::ranges::sort(groups, {}, [](const ReportGroup& group) { return group.ranks.front(); });
  return groups;
}

std::string as_lines(const ReportGroup& group) {
  std::string lines = base::format("  rank{} {}{}: ", group.ranks.size() > 1 ? "s" : "", as_ranges(group.ranks),
                                   group.pattern ? " (each as r)" : "");
  for (const char letter : strip_markup(group.report)) letter == '\n' ? lines += "\n      " : lines += letter;
  return lines + '\n';
}

}  // namespace

std::string format_rank(Process process) {
  if (is_connected_process(process)) {
    return base::format("rank {} of another job", connected_process_address(process).name.rank);
  }
  return base::format("rank {0}{1}{0}", rank_delimiter, static_cast<int>(process));
}

std::string as_ranges(const std::vector<int>& ranks) {
  std::string text;
  std::size_t ranges = 0;
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (++ranges > most_ranges) {
      return base::format("{} and {} more", text, base::grouped(static_cast<std::int64_t>(ranks.size() - first)));
    }
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += base::format("{}{}", first == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += base::format("-{}", ranks[last]);
  }
  return text;
}

std::string as_detail(std::string_view text) { return base::format("{0}{1}{0}", detail_delimiter, text); }

std::string strip_markup(std::string_view report) {
  std::string text(report);
  std::erase_if(text, [](char letter) { return letter == rank_delimiter || letter == detail_delimiter; });
  return text;
}

std::string merge_reports(const std::map<int, std::string>& reports_by_rank, int job_size) {
  struct Prefix {
    std::size_t groups = 0;
    Ranks left_out;
  };
  std::map<std::string, Prefix> prefixes;
  std::string lines;
  for (const ReportGroup& group : group_reports(reports_by_rank, job_size)) {
    const std::string stripped = without_details(group.report);
    Prefix& prefix = prefixes[stripped.substr(0, stripped.find(','))];
    if (++prefix.groups <= max_groups_per_prefix) {
      lines += as_lines(group);
    } else {
      prefix.left_out.insert(prefix.left_out.end(), group.ranks.begin(), group.ranks.end());
    }
  }
  for (auto& [words, prefix] : prefixes) {
    std::ranges::sort(prefix.left_out);
    if (!prefix.left_out.empty()) lines += as_lines({prefix.left_out, words + ", likewise"});
  }
  return lines;
}

}  // namespace starling::job
