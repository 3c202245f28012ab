// A profile as JSON. docs/profiling.md describes it, and cli/ reads it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "pt2pt/traffic.hpp"

namespace starling::tool::profile {

struct ProcedureTotals {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t device_bytes = 0;
  base::Clock::duration time{};
};

/// The traffic with one peer, in this order: point-to-point, collective, one-sided written and one-sided read.
using PeerTotals = std::array<pt2pt::MessageCount, 4>;

struct RankProfile {
  base::Clock::duration time{};
  base::Clock::duration time_in_mpi{};
  std::map<std::string_view, ProcedureTotals> procedures;
  std::array<std::uint64_t, 64> sizes{};  ///< Message counts, indexed by the bit width of the size.
  std::map<int, PeerTotals> peers;        ///< The key is the peer's world rank.
};

/// Formats this process's entry.
std::string rank_as_json(int rank, const RankProfile& profile);

/// The entry of a rank whose profile was lost with a failed process. Its host is "(lost)", and its counts are zero.
std::string lost_rank_as_json(int rank);

inline constexpr const char* rank_separator = ",\n";

/// Returns the whole file, given every rank's entry in order.
std::string profile_as_json(std::string_view ranks);

}  // namespace starling::tool::profile
