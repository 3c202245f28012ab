// Which links are measured, and when. No host is in two pairs of a round, so a round's pairs can run at once.
#pragma once

#include <vector>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

using Round = std::vector<Pair>;

/// Rounds of a round-robin tournament, in which no pair comes twice. Up to eight hosts get every pair. More get about
/// log2(hosts) rounds unless `all_pairs` is set, and those pairs still connect all the hosts.
std::vector<Round> schedule(int hosts, bool all_pairs);

/// Spreads pairs over at most eight rounds, with as few in each as may be, so that they do not compete for the network.
/// Pairs that do not fit are left out.
std::vector<Round> schedule_again(const std::vector<Pair>& pairs);

}  // namespace starling::cli::doctor
