#include "job/rank_set.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/wire_format.hpp"

namespace starling::job {

RankSet::RankSet(std::span<const int> ranks) {
  for (const int rank : ranks) add(rank);
}

void RankSet::add(const RankSet& others) {
  for (const auto& [first, end] : others.ends_) add_range(first, end);
}

void RankSet::add_range(int first, int end) {
  if (first >= end) return;
  auto range = ends_.upper_bound(first);
  if (range != ends_.begin() && std::prev(range)->second >= first) --range;
  for (; range != ends_.end() && range->first <= end; range = ends_.erase(range)) {
    first = std::min(first, range->first);
    end = std::max(end, range->second);
    size_ -= range->second - range->first;
  }
  ends_.emplace_hint(range, first, end);
  size_ += end - first;
}

RankSet RankSet::complement(int job_size) const {
  RankSet others;
  int next = 0;
  for (const auto& [first, end] : ends_) others.add_range(std::exchange(next, end), first);
  others.add_range(next, job_size);
  return others;
}

std::string RankSet::text(int most_ranges) const {
  std::string text = size_ == 1 ? "rank" : "ranks";
  int left = size_;
  for (int count = 0; const auto& [first, end] : ends_) {
    if (++count > most_ranges) return base::format("{} and {} more", text, base::grouped(left));
    text += base::format("{} {}", count == 1 ? "" : ",", first);
    if (end - first > 1) text += base::format("-{}", end - 1);
    left -= end - first;
  }
  return text;
}

void RankSet::put(std::string& bytes) const {
  base::put_number(bytes, static_cast<int>(ends_.size()));
  for (const auto& [first, end] : ends_) {
    base::put_number(bytes, first);
    base::put_number(bytes, end);
  }
}

RankSet RankSet::take(std::string_view& bytes, int job_size) {
  RankSet ranks;
  for (int count = base::take_number_up_to(bytes, job_size); count > 0; --count) {
    const int first = base::take_number_up_to(bytes, job_size);
    ranks.add_range(first, base::take_number_up_to(bytes, job_size));
  }
  return ranks;
}

}  // namespace starling::job
