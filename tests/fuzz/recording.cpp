// The snapshot of a rank's recording, which the rank may have overwritten, and the files that are made from it.
#include "harness.hpp"
#include "recording/profile_file.hpp"
#include "recording/trace_file.hpp"

namespace starling::fuzz {
namespace {

using recording::Event;
using recording::Header;
using recording::Sample;
using recording::SiteNumber;

constexpr int recorded_ranks = 2;

/// A header is mostly text and unused samples, where mutations would be wasted. So an input has only its numbers, and
/// its first few samples.
constexpr std::size_t numbers_offset = offsetof(Header, site_count);
constexpr std::size_t numbers_size = offsetof(Header, samples) - numbers_offset + 128;

bool run_recording(std::string_view bytes) {
  recording::Recordings recordings;
  for (int rank = 0; rank < recorded_ranks; ++rank) {
    std::string whole = bytes_of(Header{.rank = rank, .job_size = recorded_ranks});
    const std::size_t taken = bytes.copy(&whole[numbers_offset], numbers_size);
    whole += bytes.substr(taken);
    std::string_view rest = whole;
    std::optional<recording::Recording> read = recording::read_snapshot(rest);
    if (!read) return false;
    recordings[rank] = std::move(*read);
    bytes = bytes.substr(bytes.size() - rest.size());
  }
  const std::string members = recording::profile_members(recordings, recording::find_wait_states(recordings));
  require(members.ends_with("]"));
  recording::write_trace(recordings, members, [](std::string_view text) { require(text.find('\0') == text.npos); });
  return true;
}

std::string rank_input(int rank, Sample current) {
  constexpr recording::Nanoseconds end = 5 * recording::SampleLog::first_interval;
  Header header{.site_count = 1, .peer_count = 1, .event_count = 2, .resumed = 1, .entered = 9, .copied = end};
  header.current = current;
  header.samples.fill(end / 2, current);
  const Event message{rank == 0 ? Event::Kind::send : Event::Kind::receive, SiteNumber{0}, 0, 1, 8, 0, 1 - rank};
  return bytes_of(header).substr(numbers_offset, numbers_size) +
         bytes_of(recording::Site{decltype(recording::Site::procedure)("MPI_Recv")},
                  recording::PeerTraffic{1 - rank, {{{1, 8}}}}, message,
                  Event{.site = SiteNumber{0}, .start = 1, .end = 9});
}

constexpr Sample awaiting(SiteNumber site, int partner) {
  return {Sample::Activity::awaiting_message, site, SiteNumber::none, partner};
}

Seeds recording_seeds() {
  return {rank_input(0, awaiting(SiteNumber{0}, 1)) + rank_input(1, awaiting(SiteNumber{0}, 0))};
}

Seeds recording_traps() {
  return {rank_input(0, awaiting(SiteNumber{1}, 1)) + rank_input(1, {}),
          rank_input(0, awaiting(SiteNumber::none, 1)) + rank_input(1, {}),
          rank_input(0, awaiting(SiteNumber{0}, 2)) + rank_input(1, {})};
}

const Registration recording_harness({"recording", run_recording, recording_seeds, recording_traps});

}  // namespace
}  // namespace starling::fuzz
