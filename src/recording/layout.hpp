// A recording: what one rank has measured for its profile and its trace.
//
// The rank keeps it up to date in an anonymous file, so that another process can read it after the rank has been
// killed. The file holds a Header, `most_sites` Sites, a PeerTraffic for each rank of the job, and then the Events.
// Only the pages that are used take memory.
#pragma once

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/clock.hpp"
#include "recording/samples.hpp"

namespace starling::recording {

/// Times in a recording are on the host's monotonic clock, except those of the samples.
inline Nanoseconds host_time(base::Clock::time_point time = base::Clock::now()) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

/// No time or offset exceeds this, which is the year 2065 on the job's clock, and so three can be added.
inline constexpr Nanoseconds longest_time = INT64_MAX / 3;
constexpr bool is_time(Nanoseconds time) { return time >= 0 && time <= longest_time; }

/// Longer text is cut.
template <std::size_t Capacity>
class FixedText {
 public:
  FixedText() = default;
  explicit FixedText(std::string_view text) { text.copy(characters_.data(), Capacity); }

  [[nodiscard]] std::string_view view() const { return {characters_.begin(), std::ranges::find(characters_, '\0')}; }

 private:
  std::array<char, Capacity> characters_{};
};

struct Site {
  FixedText<48> procedure{};
  FixedText<96> location{};  ///< Such as "heat.py:12", or "heat+0x1a2f" until the line has been looked up.
  FixedText<112> function{};
  FixedText<256> object{};  ///< The path of the executable or library. It is empty for a caller in Python.
  std::uint64_t offset = 0;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t device_bytes = 0;
  Nanoseconds time = 0;
  Nanoseconds sampled_time = 0;  ///< The part of the time for which the samples followed these calls.
};
inline constexpr std::size_t most_sites = 4096;

struct PeerTraffic {
  struct Count {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  std::int64_t rank = 0;
  std::array<Count, 4> counts{};  ///< Point-to-point, collective, one-sided written and one-sided read.
};

/// An entry of the trace. A call's messages come before the call itself.
struct Event {
  enum class Kind : std::uint16_t { call, send, receive };

  Kind kind = Kind::call;
  SiteNumber site = SiteNumber::none;
  std::uint32_t thread = 0;
  Nanoseconds start = 0;
  Nanoseconds end = 0;  ///< When the call returned, or the program learnt that the receive was complete.

  // Only a message has these.
  std::uint64_t context = 0;
  std::int32_t peer = 0;
  std::int32_t tag = 0;
  std::uint64_t ordinal = 0;  ///< How many earlier ones the rank has seen with the same kind, context, peer and tag.
  std::uint64_t bytes = 0;
};

/// At `time` on the host's clock, the job's clock was `offset` ahead.
struct ClockReading {
  Nanoseconds time = 0;
  Nanoseconds offset = 0;
};

struct Header {
  /// This must change whenever the layout does. It also tells a recording in another byte order.
  static constexpr std::uint32_t current_version = 0x53524301;

  struct Identity {
    std::uint32_t version = current_version;
    std::uint32_t written = 0;  ///< Whether the job has written its files itself.
    std::uint64_t job = 0;
  };

  Identity identity{};
  std::int32_t rank = 0;
  std::int32_t job_size = 1;
  FixedText<72> host{};
  FixedText<1024> program{};
  FixedText<PATH_MAX> profile_file{};  ///< Either of the two may be empty.
  FixedText<PATH_MAX> trace_file{};

  std::uint32_t site_count = 0;
  std::uint32_t peer_count = 0;
  std::uint64_t event_count = 0;
  std::uint32_t trace_full = 0;
  std::uint32_t finalized = 0;

  ClockReading first_reading{};
  ClockReading last_reading{};
  Nanoseconds sample_offset = 0;  ///< The offset that the samples use, which never changes.

  Nanoseconds time = 0;  ///< How long recording was on, before `resumed`.
  Nanoseconds time_in_mpi = 0;
  Nanoseconds resumed = 0;                ///< It is zero while recording is off.
  Nanoseconds entered = 0;                ///< When the call of `current` began.
  Nanoseconds copied = 0;                 ///< Only a snapshot has this: when it was taken.
  std::array<std::uint64_t, 64> sizes{};  ///< Counts of messages, by the bit width of their size.
  Sample current{};                       ///< What the rank has been doing since its last sample.
  SampleLog samples{};
};

inline constexpr std::size_t sites_offset = sizeof(Header);
inline constexpr std::size_t peers_offset = sites_offset + most_sites * sizeof(Site);
constexpr std::size_t events_offset(std::uint32_t job_size) { return peers_offset + job_size * sizeof(PeerTraffic); }

}  // namespace starling::recording
