#include "launcher/diagnosis/reachability.hpp"

#include "base/text.hpp"
#include "job/host_map.hpp"

namespace starling::launcher {
namespace {

/// The rounds take five sixths of the timeout. The rank has waited for up to a sixth before it names the peer.
constexpr int rounds_in_timeout = Reachability::rounds_to_give_up * 6 / 5;

}  // namespace

void Reachability::state_reported(int rank, const job::RankState& rank_state, base::Clock::time_point now) {
  if (rank_state.query == 0) return;
  const int peer = rank_state.silent_peer;
  if (const auto own = suspicions_.find(rank); own != suspicions_.end() && own->second.peer != peer) {
    suspicions_.erase(own);
  }
  if (rank_state.query == job::RankState::silent_peer_notice && peer >= 0) {
    suspicions_.try_emplace(rank, Suspicion{peer, std::chrono::seconds(std::int32_t{rank_state.silence_timeout})});
  }
  for (auto& [owner, suspicion] : suspicions_) {
    suspicion.awaits_rank &= owner != rank;
    suspicion.awaits_peer &= suspicion.peer != rank;
    if (!deadline_ && suspicion.round_has_ended()) {
      deadline_ = now + base::Clock::duration(suspicion.timeout) / rounds_in_timeout;
    }
  }
}

Reachability::Step Reachability::advance(base::Clock::time_point now) {
  Step step;
  if (!deadline_ || now < *deadline_) return step;
  deadline_.reset();
  for (auto& [rank, suspicion] : suspicions_) {
    if (!suspicion.round_has_ended()) continue;
    if (suspicion.rounds++ == rounds_to_give_up) return {.failure = describe(rank, suspicion)};
    step.query = suspicion.awaits_rank = suspicion.awaits_peer = true;
  }
  return step;
}

std::string Reachability::describe(int rank, const Suspicion& suspicion) const {
  const job::HostMap hosts(rank_map_.runs);
  const auto host_of = [&](int one) { return base::printable(rank_map_.hosts[hosts.host_of(job::Process{one})]); };
  return base::format(
      "rank {} on {} cannot reach rank {} on {}: both have been inside MPI for {} s, and there is no answer over their "
      "network. Set STARLING_INTERFACE to one that joins the two hosts, or STARLING_FABRIC=off",
      rank, host_of(rank), suspicion.peer, host_of(suspicion.peer), suspicion.timeout.count());
}

}  // namespace starling::launcher
