// Whether a link is slow. Nobody knows beforehand what a network should do, so links are compared with one another.
#pragma once

#include <string>
#include <vector>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

/// Whether both ends finished the test.
bool works(const LinkFacts& link);

// These are for a link that works. The bandwidth is that of the slower direction.
double latency_of(const LinkFacts& link);
double bandwidth_of(const LinkFacts& link);

/// Whether either end had to wait for a CPU, so that the times say little about the network.
bool is_contended(const LinkFacts& link);

/// What a good link of this cluster does.
class Baseline {
 public:
  explicit Baseline(const std::vector<LinkFacts>& links);

  [[nodiscard]] double latency() const { return latency_; }
  [[nodiscard]] double bandwidth() const { return bandwidth_; }

  // These are false for a link that does not work.
  [[nodiscard]] bool has_high_latency(const LinkFacts& link) const;
  [[nodiscard]] bool has_low_bandwidth(const LinkFacts& link) const;

  /// Whether the bandwidth is too low for any cluster, which shows even if there is no good link to compare with.
  static bool crawls(const LinkFacts& link);

  [[nodiscard]] bool is_slow(const LinkFacts& link) const {
    return has_high_latency(link) || has_low_bandwidth(link) || crawls(link);
  }

 private:
  double latency_ = 0;
  double bandwidth_ = 0;
};

/// Adds a later test of the same link. The best times are kept, but wrong data and failures are never forgotten.
void merge(LinkFacts& link, const LinkFacts& later);

}  // namespace starling::cli::doctor
