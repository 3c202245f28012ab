// Decides whether a rank cannot reach another over their network. It is a state machine with no I/O.
//
// A fabric's peer answers only inside MPI, so a rank cannot tell one that is computing from one that is cut off. It
// names the silent peer to mpiexec (diagnosis/silent_peer.hpp), which then queries the ranks in rounds. A rank replies
// to a query only straight after it has polled its network. So a round ends when both ranks have had a further turn at
// connecting, and the next begins a fixed time after that. While either rank computes or is stopped, no round ends and
// no query is sent.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "job/supervision.hpp"
#include "launcher/placement/rank_map.hpp"

namespace starling::launcher {

class Reachability {
 public:
  /// Connecting takes each rank fewer than ten turns.
  static constexpr int rounds_to_give_up = 25;

  struct Step {
    bool query = false;                    ///< Whether to query the ranks now.
    std::optional<std::string> failure{};  ///< Why the job is to be ended.
  };

  explicit Reachability(const RankMap& rank_map) : rank_map_(rank_map) {}

  void state_reported(int rank, const job::RankState& rank_state, base::Clock::time_point now);

  /// When `advance` will next have something to do.
  [[nodiscard]] std::optional<base::Clock::time_point> deadline() const { return deadline_; }
  [[nodiscard]] Step advance(base::Clock::time_point now);

 private:
  struct Suspicion {
    int peer;
    std::chrono::seconds timeout;
    int rounds = 0;  ///< How many have begun.
    bool awaits_rank = false;
    bool awaits_peer = false;

    [[nodiscard]] bool round_has_ended() const { return !awaits_rank && !awaits_peer; }
  };

  [[nodiscard]] std::string describe(int rank, const Suspicion& suspicion) const;

  const RankMap& rank_map_;
  std::map<int, Suspicion> suspicions_;  ///< By the rank that has had no answer.
  std::optional<base::Clock::time_point> deadline_;
};

}  // namespace starling::launcher
