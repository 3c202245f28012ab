#include "cli/doctor/analysis/link_speed.hpp"

#include <algorithm>

namespace starling::cli::doctor {
namespace {

/// A port that has trained at a quarter of its width must show, and the spread between good links must not.
constexpr double bandwidth_ratio = 3;

/// The longest path of a large fabric takes up to three times as long as the shortest.
constexpr double latency_ratio = 5;

/// Over sockets the times depend on the CPUs as much as on the network, so those two ratios are multiplied by this.
constexpr double socket_tolerance = 2;

/// A process that waits for a CPU loses whole time slices, of milliseconds each.
constexpr double contended_ratio = 50;
constexpr double contended_latency = 20e-3;  ///< In seconds.

/// In bytes a second. Even Ethernet at 100 Mb/s does more.
constexpr double least_bandwidth = 10e6;

double tolerance_of(const LinkFacts& link) { return link.first.interface.empty() ? 1 : socket_tolerance; }

void merge_end(Measurement& end, const Measurement& later) {
  end.wrong_words += later.wrong_words;
  if (!later.error.empty()) {
    end.error = later.error;
    return;
  }
  end.latency = std::min(end.latency, later.latency);
  end.bandwidth = std::max(end.bandwidth, later.bandwidth);
}

}  // namespace

bool works(const LinkFacts& link) { return link.first.error.empty() && link.second.error.empty(); }

double latency_of(const LinkFacts& link) { return std::min(link.first.latency, link.second.latency); }

double bandwidth_of(const LinkFacts& link) { return std::min(link.first.bandwidth, link.second.bandwidth); }

bool is_contended(const LinkFacts& link) { return link.first.contended || link.second.contended; }

Baseline::Baseline(const std::vector<LinkFacts>& links) {
  std::vector<double> latencies;
  std::vector<double> bandwidths;
  for (const LinkFacts& link : links) {
    if (!works(link)) continue;
    latencies.push_back(latency_of(link));
    bandwidths.push_back(bandwidth_of(link));
  }
  if (latencies.empty()) return;
  std::ranges::sort(latencies);
  std::ranges::sort(bandwidths);
  // The better quartile serves where the median would not: one bad host of three spoils two links of the three.
  const std::size_t quarter = (latencies.size() - 1) / 4;
  latency_ = latencies[quarter];
  bandwidth_ = bandwidths[bandwidths.size() - 1 - quarter];
}

bool Baseline::has_high_latency(const LinkFacts& link) const {
  const double most = is_contended(link) ? std::max(contended_latency, latency_ * contended_ratio)
                                         : latency_ * latency_ratio * tolerance_of(link);
  return works(link) && latency_of(link) > most;
}

bool Baseline::has_low_bandwidth(const LinkFacts& link) const {
  const double ratio = is_contended(link) ? contended_ratio : bandwidth_ratio * tolerance_of(link);
  return works(link) && bandwidth_of(link) * ratio < bandwidth_;
}

bool Baseline::crawls(const LinkFacts& link) {
  return works(link) && bandwidth_of(link) * (is_contended(link) ? 10 : 1) < least_bandwidth;
}

void merge(LinkFacts& link, const LinkFacts& later) {
  // One test with CPUs to spare is enough to show what the link can do.
  if (works(later) && !is_contended(later)) link.first.contended = link.second.contended = false;
  merge_end(link.first, later.first);
  merge_end(link.second, later.second);
}

}  // namespace starling::cli::doctor
