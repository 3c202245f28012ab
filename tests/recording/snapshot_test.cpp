#include "recording/snapshot.hpp"

#include <gtest/gtest.h>

#include <new>

#include "base/mapping.hpp"
#include "recording/trace_file.hpp"

namespace starling::recording {
namespace {

/// A rank that has been in one call for a second, and has `events` before that.
class Snapshot : public testing::Test {
 protected:
  static constexpr Nanoseconds second = 1'000'000'000;
  static constexpr std::size_t events = 100;

  Snapshot() {
    const Nanoseconds start = host_time() - second;
    header_ = {.identity = {.job = 7},
               .site_count = 1,
               .event_count = events,
               .resumed = start,
               .entered = start,
               .current = {Sample::Activity::working, SiteNumber{0}},
               .samples = SampleLog(start)};
  }

  std::optional<Recording> read_back(std::size_t most_bytes = SIZE_MAX) {
    const std::string bytes = snapshot(file_, most_bytes);
    EXPECT_LE(bytes.size(), most_bytes);
    std::string_view rest = bytes;
    return read_snapshot(rest);
  }

  base::Descriptor file_ = base::make_memory_file("recording");
  base::Mapping mapping_{file_, events_offset(1) + events * sizeof(Event)};
  Header& header_ = *new (mapping_.address()) Header;
};

TEST_F(Snapshot, EndsTheCallThatHasNotReturned) {
  const Recording recording = read_back().value_or(Recording{});
  ASSERT_EQ(recording.events.size(), events + 1);
  EXPECT_EQ(recording.sites.at(0).calls, 1U);
  EXPECT_GE(recording.sites.at(0).time, second);
  EXPECT_EQ(recording.header.time, recording.sites.at(0).time);
  EXPECT_EQ(recording.events.back().end - recording.events.back().start, recording.header.time_in_mpi);
  EXPECT_GE(recording.header.samples.samples().size(), SampleLog::capacity / 2);
}

TEST_F(Snapshot, LeavesOutTheEventsThatDoNotFit) {
  const Recording recording = read_back(sizeof(Header) + sizeof(Site) + 10 * sizeof(Event) + 1).value_or(Recording{});
  EXPECT_EQ(recording.events.size(), 10U);
  EXPECT_EQ(recording.header.trace_full, 1U);
}

TEST_F(Snapshot, OfAWrittenRecordingIsOnlyItsIdentity) {
  header_.identity.written = 1;
  EXPECT_EQ(read_back(sizeof(Header::Identity)).value_or(Recording{}).header.identity.job, 7U);
}

TEST_F(Snapshot, IsRefusedAfterAWildStore) {
  header_.current.site = SiteNumber{1};
  EXPECT_FALSE(read_back());
}

TEST(TraceFile, NoEventTakesMoreThanItIsChargedFor) {
  constexpr int last_rank = 9'999'998;
  constexpr Nanoseconds years = Nanoseconds{14} * 365 * 86'400 * 1'000'000'000;
  const Site site{decltype(Site::procedure)("MPI_Sendrecv"),
                  decltype(Site::location)(std::string(30, '"') + "\xff\x01.c:1")};
  Recordings recordings;
  Recording& recording = recordings[last_rank];
  recording.header.rank = last_rank;
  recording.header.host = decltype(Header::host)(std::string(100, '\x01'));
  recording.header.trace_full = 1;
  recording.sites = {site};
  std::size_t charged = rank_size_in_trace;
  for (std::uint64_t ordinal = 0; ordinal < 1000; ++ordinal) {
    for (const Event::Kind kind : {Event::Kind::send, Event::Kind::receive, Event::Kind::call}) {
      recording.events.push_back(
          {kind, SiteNumber{0}, 0, years, 2 * years, 0, last_rank, INT_MAX, ordinal, 1ULL << 40});
      charged += size_in_trace(recording.events.back(), site);
    }
  }
  std::size_t written = 0;
  write_trace(recordings, "", [&](std::string_view text) { written += text.size(); });
  EXPECT_LE(written, charged);
  EXPECT_GE(written, charged * 9 / 10);
}

}  // namespace
}  // namespace starling::recording
