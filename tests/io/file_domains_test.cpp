#include "io/file_domains.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace starling::io {
namespace {

void check_every_byte(ByteRange bounds, const Striping& striping, Bytes window, int most_aggregators) {
  const FileDomains domains(bounds, striping, window, most_aggregators);
  ASSERT_LE(domains.aggregators(), most_aggregators);
  ASSERT_LE(domains.window_size(), window);
  std::map<int, Count> last_rounds;
  std::map<int, std::set<Count>> osts;
  for (Bytes start = bounds.start; start < bounds.end; start = domains.end_of_window(start)) {
    const int aggregator = domains.aggregator_of(start);
    const Count round = domains.round_of(start);
    ASSERT_LT(aggregator, domains.aggregators());
    ASSERT_LE(domains.end_of_window(start) - start, domains.window_size());
    ASSERT_LE(domains.end_of_window(start), domains.end_of_extent(start));
    ASSERT_EQ(domains.aggregator_of(std::min(domains.end_of_extent(start), bounds.end) - 1), aggregator);
    ASSERT_GT(round, std::exchange(last_rounds.try_emplace(aggregator, -1).first->second, round));
    for (Bytes offset = start; offset < std::min(domains.end_of_window(start), bounds.end); ++offset) {
      ASSERT_EQ(domains.aggregator_of(offset), aggregator);
      ASSERT_EQ(domains.round_of(offset), round);
      if (striping.unit == 0) continue;
      ASSERT_EQ(domains.aggregator_of(offset - offset % striping.unit), aggregator);
      osts[aggregator].insert(offset / striping.unit % striping.factor);
      ASSERT_LE(std::ssize(osts[aggregator]), (striping.factor - 1) / most_aggregators + 1);
    }
  }
}

TEST(FileDomains, KeepTheirPromisesForAnyStriping) {
  std::minstd_rand random(1);
  const auto up_to = [&](int most) { return static_cast<int>(random() % most) + 1; };
  for (int trial = 0; trial < 3000 && !HasFailure(); ++trial) {
    const Bytes start = up_to(200) + (trial % 3 == 0 ? Bytes{1} << 61 : 0);
    const Striping striping = trial % 4 == 0 ? Striping{} : Striping{up_to(9), up_to(12)};
    check_every_byte({start, start + up_to(400)}, striping, up_to(20), up_to(30));
  }
}

TEST(StripingWithin, SuitsEveryComponentThatARangeTouches) {
  const FileLayout layout{{{0, 40}, {4, 1}}, {{40, 400}, {2, 8}}, {{400, 1000}, {6, Striping::all_osts}}};
  EXPECT_EQ(striping_within(layout, {50, 400}), (Striping{2, 8}));
  EXPECT_EQ(striping_within(layout, {0, 400}), (Striping{4, 4}));
  EXPECT_EQ(striping_within(layout, {0, 1000}), (Striping{12, 1}));
  EXPECT_EQ(striping_within(layout, {1000, 2000}), Striping{});

  const Bytes huge = 0xffff0000;
  EXPECT_EQ(striping_within({{{0, huge}, {huge, 2}}, {{huge, 4 * huge}, {1 << 20, 3}}}, {0, 4 * huge}),
            (Striping{1 << 20, 3}));
}

}  // namespace
}  // namespace starling::io
