#include "cli/doctor/analysis/schedule.hpp"

#include <algorithm>
#include <bit>

namespace starling::cli::doctor {

std::vector<Round> schedule(int hosts, bool all_pairs) {
  if (hosts < 2) return {};
  // In the circle method an odd number of hosts stand in a circle. Each round takes one as its pivot, and pairs those
  // that are equally far from it. The pivot meets the host that is left over, if there is one.
  const int circle = hosts % 2 == 1 ? hosts : hosts - 1;
  const int logarithm = static_cast<int>(std::bit_width(static_cast<unsigned>(hosts - 1)));
  const int count = all_pairs ? circle : std::min(circle, std::max(7, logarithm));
  std::vector<Round> rounds(count);
  for (int index = 0; index < count; ++index) {
    // Two neighbouring pivots make a path through all the hosts. The others are spread, to give each host far partners.
    const int pivot = index < 2 ? index : static_cast<int>(std::int64_t{index} * circle / count);
    if (circle < hosts) rounds[index].push_back({pivot, circle});
    for (int distance = 1; distance <= circle / 2; ++distance) {
      const int one = (pivot + distance) % circle;
      const int other = (pivot + circle - distance) % circle;
      rounds[index].push_back({std::min(one, other), std::max(one, other)});
    }
  }
  return rounds;
}

std::vector<Round> schedule_again(const std::vector<Pair>& pairs) {
  constexpr std::size_t most_rounds = 8;
  std::vector<Round> rounds(std::min(pairs.size(), most_rounds));
  for (const Pair pair : pairs) {
    const auto clashes = [&](Pair other) {
      return pair.first == other.first || pair.first == other.second || pair.second == other.first ||
             pair.second == other.second;
    };
    Round* emptiest = nullptr;
    for (Round& round : rounds) {
      if ((!emptiest || round.size() < emptiest->size()) && std::ranges::none_of(round, clashes)) emptiest = &round;
    }
    if (emptiest) emptiest->push_back(pair);
  }
  return rounds;
}

}  // namespace starling::cli::doctor
