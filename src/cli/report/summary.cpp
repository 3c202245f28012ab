#include <algorithm>
#include <set>
#include <span>

#include "base/text.hpp"
#include "cli/report/sites.hpp"
#include "cli/report/views.hpp"
#include "cli/report/wording.hpp"

namespace starling::cli {
namespace {

constexpr std::size_t procedures_shown = 10;
constexpr std::size_t sites_shown = 10;
constexpr std::size_t delays_shown = 5;
constexpr std::size_t programs_shown = 3;
constexpr double longest_bar = 30;

using TableRow = std::vector<std::string>;

/// Every column but the last is aligned to the right. Names go in the last, since their width on a terminal is unknown.
std::string table(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size() - 1);
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text = "\n";
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < widths.size(); ++column) {
      text += base::format("  {:>{}}", row[column], widths[column]);
    }
    text += (row.back().empty() ? "" : "  ") + row.back() + "\n";
  }
  return text;
}

template <typename Item>
std::span<const Item> first_of(const std::vector<Item>& items, std::size_t most) {
  return {items.data(), std::min(items.size(), most)};
}

std::string and_more(std::size_t count) { return base::format("and {} more, which --html lists", count); }

std::string heading(const Profile& profile) {
  std::set<std::string_view> hosts;
  std::set<std::string_view> programs;
  std::string names;
  double longest = 0;
  for (const Profile::Rank& rank : profile.ranks) {
    hosts.insert(rank.host);
    longest = std::max(longest, rank.seconds);
    if (programs.insert(rank.program).second && programs.size() <= programs_shown) {
      names += (programs.size() > 1 ? ", " : "") + abridged(rank.program);
    }
  }
  if (programs.size() > programs_shown) names += base::format(" and {} more", programs.size() - programs_shown);
  return base::format("{} on {} ran for {}: {}\n", counted(profile.ranks.size(), "rank"), counted(hosts.size(), "host"),
                      seconds_text(longest), names);
}

std::string ending(const Profile& profile) {
  const auto cut_short = std::ranges::count(profile.ranks, false, &Profile::Rank::finalized);
  if (cut_short == 0) return "";
  return base::format("{} ended without finalising MPI. A call that had not returned counts up to that moment.\n",
                      counted(cut_short, "rank"));
}

std::string time_table(const Profile& profile) {
  const auto row = [](double inside, double all, const std::string& who) {
    return TableRow{seconds_text(inside), seconds_text(std::max(all - inside, 0.0)), share_text(inside, all), who};
  };
  const auto extreme = [&](std::string_view which, auto rank) {
    return row(rank->mpi_seconds, rank->seconds,
               base::format("{} in MPI: rank {} on {}", which, rank - profile.ranks.begin(), abridged(rank->host)));
  };
  const auto count = static_cast<double>(profile.ranks.size());
  return table({{"in MPI", "outside", "share", ""},
                row(profile.mpi_seconds / count, profile.seconds / count, "mean"),
                extreme("least", std::ranges::min_element(profile.ranks, {}, &Profile::Rank::mpi_seconds)),
                extreme("most", std::ranges::max_element(profile.ranks, {}, &Profile::Rank::mpi_seconds))});
}

std::string procedure_table(const Profile& profile) {
  if (profile.procedures.empty()) return "\n  No calls were recorded.\n";
  std::vector<TableRow> rows;
  const auto add_row = [&](TableRow row, const std::string& on_device) {
    if (profile.device_share > 0) row.insert(row.end() - 1, on_device);
    rows.push_back(std::move(row));
  };
  add_row({"time", "of MPI", "calls", "bytes", "procedure, over all ranks"}, "on GPU");
  for (const Profile::Procedure& procedure : first_of(profile.procedures, procedures_shown)) {
    add_row({seconds_text(procedure.seconds), share_text(procedure.seconds, profile.mpi_seconds),
             count_text(procedure.calls), bytes_text(procedure.bytes), abridged(procedure.name)},
            share_text(static_cast<double>(procedure.device_bytes), static_cast<double>(procedure.bytes)));
  }
  if (profile.procedures.size() > procedures_shown) {
    add_row({"", "", "", "", and_more(profile.procedures.size() - procedures_shown)}, "");
  }
  if (profile.device_share == 0) return table(rows);
  return table(rows) +
         base::format("\n  {} of all procedures' bytes were in GPU buffers.\n", share_text(profile.device_share, 1));
}

std::string site_table(const Profile& profile) {
  if (profile.sites.empty()) return "";
  std::vector<TableRow> rows{{"time", "waiting", "moving", "calls", "bytes", "call site, over all ranks"}};
  for (const Profile::Site& site : first_of(profile.sites, sites_shown)) {
    rows.push_back({seconds_text(site.seconds), seconds_text(site.waiting_seconds), seconds_text(site.moving_seconds),
                    count_text(site.calls), bytes_text(site.bytes),
                    site_text(site) + (site.function.empty() ? "" : " in " + abridged(site.function))});
  }
  if (profile.sites.size() > sites_shown) {
    rows.push_back({"", "", "", "", "", and_more(profile.sites.size() - sites_shown)});
  }
  return table(rows);
}

std::string delay_table(const Profile& profile) {
  if (profile.delays.empty()) return "";
  std::vector<TableRow> rows{{"waiting", "of MPI", "for whom, and where that rank was"}};
  for (const Profile::Delay& delay : first_of(profile.delays, delays_shown)) {
    const std::string others = delay.late_ranks == 1
                                   ? ""
                                   : base::format(" ({}) and {} more", share_text(delay.latest_seconds, delay.seconds),
                                                  count_text(delay.late_ranks - 1));
    rows.push_back({seconds_text(delay.seconds), share_text(delay.seconds, profile.mpi_seconds),
                    base::format("rank {}{}, {}", delay.latest_rank, others, delay.place)});
  }
  return table(rows);
}

std::string traffic_table(const Profile& profile) {
  std::vector<TableRow> rows{{"traffic", "messages", "bytes", "pairs", "heaviest pair"}};
  for (const Profile::Traffic& traffic : profile.traffic) {
    const auto heaviest = std::ranges::max_element(traffic.pairs, {}, &Profile::Pair::bytes);
    rows.push_back({std::string(traffic.title), count_text(traffic.messages), bytes_text(traffic.bytes),
                    count_text(traffic.pairs.size()),
                    traffic.pairs.empty()
                        ? ""
                        : base::format("{} to {}, {}", heaviest->from, heaviest->to, bytes_text(heaviest->bytes))});
  }
  return table(rows);
}

std::string size_table(const Profile& profile) {
  if (profile.sizes.empty()) return "";
  const auto most = static_cast<double>(std::ranges::max(profile.sizes, {}, &Profile::Size::calls).calls);
  std::vector<TableRow> rows{{"size from", "calls", ""}};
  for (const auto& [least, calls] : profile.sizes) {
    const auto length = static_cast<std::size_t>(longest_bar * static_cast<double>(calls) / most);
    rows.push_back({bytes_text(least), count_text(calls), std::string(length, '#')});
  }
  return table(rows);
}

}  // namespace

std::string summary(const Profile& profile) {
  return heading(profile) + ending(profile) + time_table(profile) + procedure_table(profile) + site_table(profile) +
         delay_table(profile) + traffic_table(profile) + size_table(profile);
}

}  // namespace starling::cli
