// Tells waiting for a late partner from moving data, and finds who was late.
//
// At each sampled instant (samples.hpp), an idle rank awaits a partner, which may itself await another. The chain ends
// at a rank that is not idle. If that one is at work on the same kind of operation, data is being moved. Otherwise it
// is late, and it is charged with the time of every rank that waits behind it.
#pragma once

#include <compare>
#include <map>
#include <vector>

#include "recording/snapshot.hpp"

namespace starling::recording {

/// Where a late rank was.
struct Whereabouts {
  bool in_call = false;  ///< Whether it was in the call at `site`, and not on its way there from `previous`.
  SiteNumber previous = SiteNumber::none;
  SiteNumber site = SiteNumber::none;

  auto operator<=>(const Whereabouts&) const = default;
};

/// One rank's figures, in seconds.
struct WaitStates {
  std::vector<double> waiting;           ///< The part of each site's time that it waited for late partners.
  std::map<Whereabouts, double> delays;  ///< How long other ranks waited for it, summed over them.
};

/// It first brings the samples of all ranks to one interval. The key is the rank.
std::map<int, WaitStates> find_wait_states(Recordings& recordings);

}  // namespace starling::recording
