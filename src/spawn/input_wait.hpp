// Waiting for a socket while MPI goes on making progress.
#pragma once

#include <atomic>
#include <optional>

#include "base/clock.hpp"
#include "comm/communicator.hpp"

namespace starling::spawn {

/// What may end a wait for another job.
struct WaitLimit {
  std::optional<base::Clock::time_point> deadline{};
  /// The group for which a root waits. If that has a dead member or is revoked, the rest have given up on the call.
  const comm::Communicator* group = nullptr;

  [[nodiscard]] bool expired() const { return deadline && base::Clock::now() >= *deadline; }
};

/// Makes progress until the descriptor can be read or has failed, or until `interrupted` is set. Whoever sets that must
/// call progress::notify. Returns false if the deadline comes first, and throws an Error if the group fails first.
bool wait_for_input(int descriptor, const WaitLimit& limit, const std::atomic<bool>* interrupted = nullptr);

}  // namespace starling::spawn
