// A set of ranks, which takes space for each range of consecutive ranks and not for each rank.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace starling::job {

class RankSet {
 public:
  RankSet() = default;
  explicit RankSet(std::span<const int> ranks);

  void add(int rank) { add_range(rank, rank + 1); }
  void add(const RankSet& others);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int lowest() const { return ends_.begin()->first; }
  [[nodiscard]] RankSet complement(int job_size) const;

  /// Returns text such as "rank 3" or "ranks 1, 4-7". A long list is cut short.
  [[nodiscard]] std::string text(int most_ranges = 12) const;

  // See base/wire_format.hpp.
  void put(std::string& bytes) const;
  static RankSet take(std::string_view& bytes, int job_size);

 private:
  void add_range(int first, int end);

  std::map<int, int> ends_;  ///< The key is a range's first rank. No two ranges touch.
  int size_ = 0;
};

}  // namespace starling::job
