// Revocation and agreement on a communicator. Agreement works whatever members have died, and on a revoked
// communicator.
//
// Whoever agrees on a communicator must `close` it when done with it, or its last decisions are kept until the session
// or the world model ends.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "job/group.hpp"
#include "pt2pt/communicator.hpp"
#include "request/request.hpp"

namespace starling::recovery {

/// Revokes the communicator here, and starts to tell the other members. It does not wait.
void revoke(const pt2pt::PointToPointComm& comm);

/// It is the same at every survivor, except that each group of an inter-communicator gets the other's flag.
struct Decision {
  int flag = 0;  ///< The bitwise AND of the flags that were contributed.
  /// The members of both groups that did not contribute, and those that some contributor knew to have failed. This
  /// process has had the notice of each.
  std::vector<job::Process> ended;
  std::optional<job::Process> unacknowledged;  ///< One of those whose failure some contributor had not acknowledged.
  bool revoked = false;  ///< Whether some contributor knew of a revocation, which now holds here too.
};

/// Collective over the survivors of both groups. It throws for no fault.
Decision agree(pt2pt::PointToPointComm& comm, int flag);

/// The nonblocking form. `conclude` runs as a task before the request completes, and any Error that it throws becomes
/// the request's outcome.
Ref<request::Request> start_agreement(pt2pt::PointToPointComm& comm, int flag,
                                      std::function<void(const Decision&)> conclude);

/// Says that this process will start no more agreements on the communicator. It does not wait. Once all survivors have
/// done so, the decisions are freed.
void close(const pt2pt::PointToPointComm& comm);

// These also wait until no survivor can need this process's decisions any more, which takes no time unless the
// communicator has had an agreement in a job that tolerates failures. A null session stands for the world model.
void close_and_wait(const pt2pt::PointToPointComm& comm);
void close_all_and_wait(const job::SessionBase* session);

}  // namespace starling::recovery
