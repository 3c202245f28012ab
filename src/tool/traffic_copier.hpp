// Copies the engine's counts of traffic (pt2pt/traffic.hpp) into a recording. Those counts never stop, so it adds only
// what they have gained while recording was on.
#pragma once

#include <span>
#include <unordered_map>

#include "recording/layout.hpp"

namespace starling::tool::profile {

/// The caller locks it.
class TrafficCopier {
 public:
  TrafficCopier(recording::Header& header, std::span<recording::PeerTraffic> peers) : header_(header), peers_(peers) {}

  /// Forgets the traffic since the previous call.
  void skip() { read_counts(false); }
  void copy() { read_counts(true); }

  /// Copies as often as 1% of the rank's time allows, so that little is missing if the rank is killed.
  void copy_if_cheap(recording::Nanoseconds now);

 private:
  struct Seen {
    recording::PeerTraffic* recorded = nullptr;
    decltype(recording::PeerTraffic::counts) counts{};
  };

  void read_counts(bool add);

  recording::Header& header_;
  std::span<recording::PeerTraffic> peers_;
  std::unordered_map<int, Seen> seen_;  ///< By world rank.
  recording::Nanoseconds next_copy_ = 0;
};

}  // namespace starling::tool::profile
