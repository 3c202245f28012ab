// A rank's side of finding a peer that its network cannot reach. mpiexec decides whether that is so
// (launcher/diagnosis/reachability.hpp), since the peer may just be computing. Under another launcher nothing does.
// Any thread may call these functions.
#pragma once

#include <mutex>
#include <optional>

#include "base/clock.hpp"
#include "job/group.hpp"
#include "job/supervision.hpp"

namespace starling::diagnosis {

class SilentPeerWatch {
 public:
  /// Reads the setting.
  SilentPeerWatch();

  /// Call this when progress has found nothing to do. It tells mpiexec of a peer that has been silent for a while.
  void check();

  /// Returns a reply to mpiexec's query, with the peer that is silent now.
  [[nodiscard]] job::RankState added_to(job::RankState reply);

 private:
  std::chrono::seconds timeout_;
  std::mutex mutex_;
  base::Clock::time_point next_check_{};
  std::optional<job::Process> last_seen_;
  std::optional<job::Process> reported_;  ///< The peer that mpiexec is making enquiries about.
};

}  // namespace starling::diagnosis
