#include "tool/traffic_copier.hpp"

#include <algorithm>
#include <atomic>

#include "pt2pt/engine.hpp"

namespace starling::tool::profile {

void TrafficCopier::copy_if_cheap(recording::Nanoseconds now) {
  constexpr recording::Nanoseconds pause_for_each_peer = 3'000;  // A hundred times what the copy takes.
  constexpr recording::Nanoseconds longest_burst = 10'000'000;
  if (now < next_copy_) return;
  copy();
  next_copy_ = std::max(next_copy_, now - longest_burst) + pause_for_each_peer * (1 + std::ssize(seen_));
}

void TrafficCopier::read_counts(bool add) {
  pt2pt::engine().peers().for_each([&](pt2pt::Peer& peer) {
    if (job::is_connected_process(peer.process())) return;
    const auto rank = static_cast<int>(peer.process());
    Seen& seen = seen_[rank];
    if (!seen.recorded) {
      seen.recorded = &(peers_[header_.peer_count] = {.rank = rank});
      std::atomic_signal_fence(std::memory_order_release);  // The process may be killed between any two stores.
      ++header_.peer_count;
    }
    const pt2pt::Traffic& traffic = peer.traffic();
    const std::array counts{traffic.sent_for(pt2pt::TrafficClass::point_to_point),
                            traffic.sent_for(pt2pt::TrafficClass::collective), traffic.one_sided_written,
                            traffic.one_sided_read};
    for (std::size_t kind = 0; kind < counts.size(); ++kind) {
      const auto before = std::exchange(seen.counts[kind], {counts[kind].messages, counts[kind].bytes});
      if (!add) continue;
      seen.recorded->counts[kind].messages += counts[kind].messages - before.messages;
      seen.recorded->counts[kind].bytes += counts[kind].bytes - before.bytes;
    }
  });
}

}  // namespace starling::tool::profile
