#include "recording/messages.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace starling::recording {
namespace {

/// Receives are completed in any order within a batch, and either end may have been paused for a batch. Both ends of a
/// message have its number as their size.
TEST(MatchMessages, PairsEachSendWithTheReceiveThatWasPostedForIt) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Recordings recordings;
    std::map<std::tuple<int, int, std::uint64_t, int>, std::uint64_t> counts;
    std::set<std::uint64_t> expected;
    std::uint64_t number = 0;
    for (int batch = 0; batch < 100; ++batch) {
      const auto pick = [&](unsigned count) { return static_cast<int>(random() % count); };
      const int sender = pick(3);
      const int receiver = pick(3);
      const std::uint64_t context = pick(2);
      const int tag = pick(2);
      const bool sends_shown = pick(4) != 0;
      const bool receives_shown = pick(4) != 0;
      std::vector<std::uint64_t> completed(1 + pick(4));
      std::iota(completed.begin(), completed.end(), number);
      std::ranges::shuffle(completed, random);
      for (const std::uint64_t received : completed) {
        Event event{.context = context, .tag = tag, .ordinal = counts[{sender, receiver, context, tag}]++};
        const auto record = [&](int rank, Event::Kind kind, int peer, std::uint64_t message) {
          event.kind = kind;
          event.peer = peer;
          event.bytes = message;
          event.start = static_cast<Nanoseconds>(message);
          recordings[rank].events.insert(recordings[rank].events.end(), {event, Event{}});
        };
        if (sends_shown) record(sender, Event::Kind::send, receiver, number);
        if (receives_shown) record(receiver, Event::Kind::receive, sender, received);
        if (sends_shown && receives_shown) expected.insert(number);
        ++number;
      }
    }
    std::set<std::uint64_t> found;
    for (const auto [send, receive] : match_messages(recordings)) {
      ASSERT_EQ(send->bytes, receive->bytes) << "seed " << seed;
      found.insert(send->bytes);
    }
    EXPECT_EQ(found, expected) << "seed " << seed;
  }
}

TEST(MatchMessages, LeavesOutAMessageWhoseCallDidNotFit) {
  Recordings recordings;
  recordings[0].events = {{.kind = Event::Kind::send, .peer = 1}, {}};
  recordings[1].events = {{}, {.kind = Event::Kind::receive, .peer = 0}};
  EXPECT_TRUE(match_messages(recordings).empty());
  recordings[1].events.emplace_back();
  EXPECT_EQ(match_messages(recordings).size(), 1U);
}

}  // namespace
}  // namespace starling::recording
