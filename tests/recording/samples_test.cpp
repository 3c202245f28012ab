#include "recording/samples.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace starling::recording {
namespace {

/// The model keeps every change of state, by the time at which the state ends.
void expect_samples_of(const std::map<Nanoseconds, int>& model, Nanoseconds start, const SampleLog& log) {
  ASSERT_TRUE(log.intact());
  Nanoseconds instant = (start / log.interval() + 1) * log.interval();
  ASSERT_EQ(log.first(), instant);
  for (const Sample& sample : log.samples()) {
    ASSERT_EQ(sample.partner, model.lower_bound(instant)->second);
    instant += log.interval();
  }
  EXPECT_GT(instant, model.rbegin()->first);
}

TEST(SampleLog, HasTheStateAtEveryMultipleOfItsInterval) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937_64 random(seed);
    const auto start = static_cast<Nanoseconds>(random() >> 4);
    SampleLog log(start);
    std::map<Nanoseconds, int> model;
    Nanoseconds now = start;
    for (int state = 0; state < 3000; ++state) {
      now += 1 + static_cast<Nanoseconds>(random() % (std::uint64_t{2} << random() % (10 + seed)));
      log.fill(now, {.partner = state});
      model[now] = state;
    }
    expect_samples_of(model, start, log);
    EXPECT_TRUE(log.interval() == SampleLog::first_interval || log.samples().size() >= SampleLog::capacity / 2);
    log.coarsen(8 * log.interval());
    expect_samples_of(model, start, log);
  }
}

TEST(SampleLog, FindsTheSamplesSinceATime) {
  constexpr Nanoseconds step = SampleLog::first_interval;
  SampleLog log(10 * step);
  log.fill(15 * step, {});
  EXPECT_EQ(log.since(0).size(), 5U);
  EXPECT_EQ(log.since(13 * step).size(), 3U);
  EXPECT_EQ(log.since(13 * step + 1).size(), 2U);
  EXPECT_EQ(log.since(99 * step).size(), 0U);
}

}  // namespace
}  // namespace starling::recording
