// A profile as JSON. docs/profiling.md describes it, and cli/ reads it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "message/observation.hpp"

namespace starling::tool::profile {

struct Procedure {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  base::Clock::duration time{};
};

/// Point-to-point, collective, one-sided written and one-sided read.
using Flows = std::array<message::Tally, 4>;

struct RankProfile {
  base::Clock::duration time{};
  base::Clock::duration time_in_mpi{};
  std::map<std::string_view, Procedure> procedures;
  std::array<std::uint64_t, 64> sizes{};  ///< By the number of bits in the size.
  std::map<int, Flows> flows;             ///< By world rank.
};

/// For this process.
std::string rank_as_json(int rank, const RankProfile& profile);

inline constexpr const char* rank_separator = ",\n";

/// The whole file, given every rank's part in order.
std::string profile_as_json(std::string_view ranks);

}  // namespace starling::tool::profile
