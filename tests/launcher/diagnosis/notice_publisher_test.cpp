#include "launcher/diagnosis/notice_publisher.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "launcher/events/notice_message.hpp"

namespace starling::launcher {
namespace {

using namespace std::chrono_literals;
using job::Fate;

constexpr std::uint64_t job_id = 0xfffffffffffffffe;  // The rounds' ids wrap around.
constexpr std::uint64_t other_job_id = 0x123456789abcdef0;

/// Ranks claim, end and exit at random. In the model, a process has ended if its host has said so, or if its rank has
/// exited without claiming a round that another has begun.
TEST(NoticePublisher, TellsAHostOfEveryEndOnce) {
  constexpr int size = 5;
  struct Rank {
    int claims = 0;
    bool running = false;
    bool exited = false;
  };
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    NoticePublisher publisher(job_id, size, 1s);
    job::NoticeLog host(job_id, size);
    const job::NoticeLog reader(host.file());
    std::vector<Rank> ranks(size);
    std::map<job::ProcessName, Fate> expected;
    int highest = 1;
    const auto end = [&](int number) {
      const job::Notice notice{host.name_of(number, ranks[number].claims), static_cast<Fate>(random() % 2)};
      expected[notice.process] = notice.fate;
      publisher.publish(notice);
      ranks[number].running = false;
    };
    const auto deliver = [&] {
      for (const job::Notice& notice : notices_in(notices_message(publisher.take_new()))) {
        EXPECT_TRUE(host.append(notice)) << seed;
      }
    };
    for (int step = 0; step < 40; ++step) {
      const int number = static_cast<int>(random() % size);
      Rank& rank = ranks[number];
      const unsigned choice = random() % 8;
      if (choice == 0 && !std::exchange(rank.exited, true)) {
        publisher.gone(number, rank.claims);
      } else if (choice == 1) {
        const job::Notice foreign{{other_job_id, number}, Fate::failed};
        expected[foreign.process] = foreign.fate;
        publisher.publish(foreign);
      } else if (rank.running) {
        end(number);
      } else if (!rank.exited) {
        rank.running = true;
        highest = std::max(highest, ++rank.claims);
        publisher.round_begun(rank.claims);
      }
      if (random() % 2 == 0) deliver();
      EXPECT_FALSE(rank.running && publisher.log().has(host.name_of(number, rank.claims))) << seed;
    }
    for (int number = 0; number < size; ++number) {
      if (ranks[number].running) end(number);
      for (int round = ranks[number].claims + 1; ranks[number].exited && round <= highest; ++round) {
        expected[host.name_of(number, round)] = Fate::failed;
      }
    }
    deliver();

    std::map<job::ProcessName, Fate> found;
    for (std::uint32_t index = 0; index < reader.count(); ++index)
      found[reader.at(index).process] = reader.at(index).fate;
    EXPECT_EQ(reader.count(), expected.size()) << seed;
    EXPECT_TRUE(found == expected) << seed;
    for (int number = 0; number < size; ++number) {
      for (const job::ProcessName name : {host.name_of(number, highest), job::ProcessName{other_job_id, number}}) {
        EXPECT_EQ(reader.has(name), expected.contains(name)) << seed;
      }
    }
  }
}

TEST(NoticePublisher, UpholdsAComplaintOnlyIfBothEndsOutliveItsPatience) {
  NoticePublisher publisher(job_id, 4, 8s);
  const auto name = [&](int rank) { return publisher.log().name_of(rank, 1); };
  publisher.complain({name(0), name(1), "its peer dies"}, 0s);
  publisher.complain({name(1), name(2), "it dies"}, 0s);
  publisher.complain({name(2), name(3), "both live"}, 1s);
  publisher.publish({name(1), Fate::failed});
  EXPECT_FALSE(publisher.take_upheld(8s));
  EXPECT_EQ(publisher.next_judgement(), 9s);
  EXPECT_EQ(publisher.take_upheld(9s).value_or(NoticePublisher::Complaint{}).cause, "both live");
}

}  // namespace
}  // namespace starling::launcher
