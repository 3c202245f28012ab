// Hands out parts of a range of numbers. What was given back last is taken again first, as far as it fits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <map>

#include "call.hpp"

namespace stand_in {

constexpr std::uint64_t round_up(std::uint64_t number, std::uint64_t unit) { return (number + unit - 1) / unit * unit; }

class RangeAllocator {
 public:
  RangeAllocator(std::uint64_t start, std::uint64_t end) : holes_{{start, end}} {}

  /// Throws a Refusal if there is no room.
  std::uint64_t take(std::uint64_t size, std::uint64_t alignment) {
    const auto fits = [&](std::uint64_t start, std::uint64_t end) { return start <= end && size <= end - start; };
    std::uint64_t start = round_up(last_given_back_, alignment);
    auto hole = holes_.upper_bound(start);
    hole = hole == holes_.begin() ? holes_.end() : std::prev(hole);
    if (hole == holes_.end() || !fits(start, hole->second)) {
      hole = std::ranges::find_if(holes_,
                                  [&](const auto& each) { return fits(round_up(each.first, alignment), each.second); });
      require(hole != holes_.end(), Result::out_of_memory);
      start = round_up(hole->first, alignment);
    }
    if (start + size < hole->second) holes_.emplace(start + size, hole->second);
    hole->second = start;
    if (hole->first == start) holes_.erase(hole);
    last_given_back_ = 0;
    return start;
  }

  void give_back(std::uint64_t start, std::uint64_t size) {
    last_given_back_ = start;
    const auto hole = holes_.emplace(start, start + size).first;
    join_next(hole);
    if (hole != holes_.begin()) join_next(std::prev(hole));
  }

 private:
  using Holes = std::map<std::uint64_t, std::uint64_t>;

  void join_next(Holes::iterator hole) {
    const auto next = std::next(hole);
    if (next == holes_.end() || next->first != hole->second) return;
    hole->second = next->second;
    holes_.erase(next);
  }

  Holes holes_;  ///< The end of each, by its start.
  std::uint64_t last_given_back_ = 0;
};

}  // namespace stand_in
