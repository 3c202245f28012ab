#include "job/supervision/merged_reports.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "base/wire_format.hpp"
#include "job/rank_report.hpp"

namespace starling::job {
namespace {

/// Two ranks that wait for each other are easier to read about one by one.
constexpr int fewest_in_a_pattern = 3;

constexpr int most_entries_for_a_place = 8;
constexpr std::size_t commonest_places_kept = 4;
constexpr std::size_t rarest_places_kept = 8;

using RanksByPlace = std::map<ReportedPlace, int>;

/// Returns the places that are too many. A place is the rarer if fewer ranks share its heading, and then if fewer share
/// its stack. So a rank in MPI is not lost among thousands that compute, each of which may be on a line of its own.
std::vector<ReportedPlace> surplus_places(const RanksByPlace& ranks_at) {
  std::vector<ReportedPlace> places;
  std::map<std::string, std::int64_t> ranks_under;
  for (const auto& [place, ranks] : ranks_at) {
    places.push_back(place);
    ranks_under[place.heading] += ranks;
  }
  const auto keep_first = [&](std::size_t count, auto key) {
    std::ranges::sort(places, {}, [&](const ReportedPlace& place) { return std::pair(key(place), place); });
    places.erase(places.begin(), places.begin() + static_cast<std::ptrdiff_t>(std::min(count, places.size())));
  };
  keep_first(commonest_places_kept, [&](const ReportedPlace& place) { return -ranks_at.at(place); });
  keep_first(rarest_places_kept,
             [&](const ReportedPlace& place) { return std::pair(ranks_under[place.heading], ranks_at.at(place)); });
  return places;
}

}  // namespace

void MergedReports::add(int rank, std::string report, std::string process) {
  entries_.push_back({Entry::Kind::alike, RankSet({&rank, 1}), std::move(report), std::move(process)});
}

void MergedReports::add(MergedReports others) { std::ranges::move(others.entries_, std::back_inserter(entries_)); }

void MergedReports::add_for_the_rest(std::string report) {
  RankSet reported;
  for (const Entry& entry : entries_) reported.add(entry.ranks);
  RankSet rest = reported.complement(job_size_);
  if (!rest.empty()) entries_.push_back({Entry::Kind::alike, std::move(rest), std::move(report)});
}

void MergedReports::fold() {
  merge_equal_entries();
  find_patterns();
  merge_equal_entries();
  limit_entries();
  merge_equal_entries();
}

/// This leaves the entries in the order of their ranks.
void MergedReports::merge_equal_entries() {
  std::map<std::pair<Entry::Kind, std::string>, std::size_t> positions;
  for (Entry& entry : std::exchange(entries_, {})) {
    const auto [position, is_new] = positions.try_emplace({entry.kind, without_details(entry.report)}, entries_.size());
    if (is_new) {
      entries_.push_back(std::move(entry));
      continue;
    }
    Entry& merged = entries_[position->second];
    merged.ranks.add(entry.ranks);
    merged.process.clear();
    if (merged.report != entry.report) merged.report = position->first.second;
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) { return entry.ranks.lowest(); });
}

void MergedReports::find_patterns() {
  std::map<std::string, std::vector<Entry*>> candidates;
  for (Entry& entry : entries_) {
    if (entry.kind == Entry::Kind::pattern) {
      candidates[entry.report].push_back(&entry);
    } else if (entry.kind == Entry::Kind::alike && entry.ranks.size() == 1) {
      candidates[as_pattern(without_details(entry.report), entry.ranks.lowest(), job_size_)].push_back(&entry);
    }
  }
  for (const auto& [pattern, entries] : candidates) {
    std::int64_t ranks = 0;
    for (const Entry* entry : entries) ranks += entry->ranks.size();
    if (ranks < fewest_in_a_pattern) continue;
    for (Entry* entry : entries) *entry = {Entry::Kind::pattern, std::move(entry->ranks), pattern};
  }
}

/// A place keeps the entries that have the most ranks.
void MergedReports::limit_entries() {
  std::ranges::sort(entries_, {},
                    [](const Entry& entry) { return std::pair(-entry.ranks.size(), entry.ranks.lowest()); });
  RanksByPlace ranks_at;
  for (const Entry& entry : entries_) {
    if (entry.kind != Entry::Kind::elsewhere) ranks_at[place_in(entry.report)] += entry.ranks.size();
  }
  for (const ReportedPlace& place : surplus_places(ranks_at)) ranks_at.erase(place);

  std::map<ReportedPlace, int> entries_at;
  for (Entry& entry : entries_) {
    const ReportedPlace place = place_in(entry.report);
    if (!ranks_at.contains(place)) {
      entry = {Entry::Kind::elsewhere, std::move(entry.ranks), "in other places"};
    } else if (entry.kind != Entry::Kind::likewise && ++entries_at[place] > most_entries_for_a_place) {
      entry = {Entry::Kind::likewise, std::move(entry.ranks), place.heading + ", likewise" + place.stack};
    }
  }
}

std::string MergedReports::text(Processes processes) const {
  std::string lines;
  for (const Entry& entry : entries_) {
    lines += base::format("  {}{}: ", entry.ranks.text(), entry.kind == Entry::Kind::pattern ? " (each as r)" : "");
    if (processes == Processes::shown && !entry.process.empty()) lines += entry.process + ", ";
    for (const char letter : strip_markup(entry.report)) letter == '\n' ? lines += "\n      " : lines += letter;
    lines += '\n';
  }
  return lines;
}

void MergedReports::put(std::string& bytes) const {
  base::put_number(bytes, static_cast<int>(entries_.size()));
  for (const Entry& entry : entries_) {
    base::put_number(bytes, static_cast<int>(entry.kind));
    entry.ranks.put(bytes);
    base::put_text(bytes, entry.report);
    base::put_text(bytes, entry.process);
  }
}

MergedReports MergedReports::take(std::string_view& bytes, int job_size) {
  MergedReports reports(job_size);
  for (int count = base::take_number_up_to(bytes, job_size); count > 0; --count) {
    Entry& entry = reports.entries_.emplace_back();
    entry.kind = static_cast<Entry::Kind>(base::take_number_up_to(bytes, static_cast<int>(Entry::Kind::elsewhere)));
    entry.ranks = RankSet::take(bytes, job_size);
    if (entry.ranks.empty()) base::fail_garbled();
    entry.report = base::take_text(bytes);
    entry.process = base::take_text(bytes);
  }
  return reports;
}

}  // namespace starling::job
