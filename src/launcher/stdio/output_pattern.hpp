// The patterns from which the prefixes of lines and the names of the ranks' files are made. Those of Hydra are %r for
// the rank, %h for its host, %p for the host's number, %g for the job's number, which is 0, %t for the seconds since
// the start, and %% for a "%". %R is the rank, padded with zeros to the width of the job's size.
#pragma once

#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "job/host_map.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {

class PatternExpander {
 public:
  PatternExpander(const RankMap& rank_map, int ranks) : rank_map_(rank_map), hosts_(rank_map.runs), ranks_(ranks) {}

  /// A source beyond the job's ranks is a spawned job, which counts as being on mpiexec's host.
  [[nodiscard]] std::string expand(std::string_view pattern, int source) const;

 private:
  const RankMap& rank_map_;
  job::HostMap hosts_;
  int ranks_;
  base::Clock::time_point started_ = base::Clock::now();
};

/// Returns the local time, as in "[2026-03-01 14:05:09.250] ".
std::string time_stamp();

}  // namespace starling::launcher
