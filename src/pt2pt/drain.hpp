// Waiting for the transfers that no user's call will wait for, such as those whose requests were freed, before a
// communicator, a session or the engine goes away.
#pragma once

#include "job/group.hpp"

namespace starling::pt2pt {

class PointToPointComm;

enum class Recipients : bool { all, connected_processes };

/// Waits until every queued frame to these peers has left, and every rendezvous or synchronous send to them has
/// finished. Any other message may still be unmatched.
void finish_sends(Recipients recipients);

/// Waits for one communicator's sends in the same way, and for its receives that have matched.
void finish_transfers(const PointToPointComm& comm);

/// Waits for the communicator's receives that were freed before any message had matched them.
void finish_freed_receives(const PointToPointComm& comm);

/// Cancels those receives instead, once no more messages can come.
void cancel_freed_receives(const PointToPointComm& comm);

/// Whether some receive is posted, or has matched and still lacks data.
bool any_receive_pending();

void finish_matched_receives();

/// Waits for the answers about cancelled sends, so that no peer is left to answer a process that has gone.
void finish_cancellations();

/// Waits until these processes have handled every frame that was sent to them. They must be inside MPI for that.
void await_delivery(const job::Group& processes);

/// Opens the link to a process, so that its loss will be noticed. It does not wait.
void open_link(job::Process process);

}  // namespace starling::pt2pt
