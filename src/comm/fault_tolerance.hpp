// The calls of ULFM (user-level failure mitigation) that need more than the layers below provide.
#pragma once

#include <functional>

#include "comm/communicator.hpp"
#include "recovery/operations.hpp"

namespace starling::comm {

// These list the members of both groups, in the order in which this process learnt of their failures.
Ref<const Group> failed_group(const Communicator& communicator);
Ref<const Group> acknowledged_group(Communicator& communicator);

/// Replaces the flag with the agreed one. It then throws an Error of class proc_failed, at every survivor, if a member
/// has failed and not all had acknowledged that.
void agree(Communicator& communicator, int& flag);

/// The flag changes when the request completes.
Ref<request::Request> start_agreement(Communicator& communicator, int& flag);

/// Returns a communicator of the survivors, in their old order. It is null if no member of the remote group survives.
Ref<Communicator> shrink(Communicator& parent);

/// `deliver` is given the result, on any thread, before the request completes.
Ref<request::Request> start_shrinking(Communicator& parent, std::function<void(Ref<Communicator>)> deliver);

/// Returns a communicator of the members that the decision does not list as ended, in a context derived from `call`.
Ref<Communicator> among_survivors(const Communicator& parent, Context call, const recovery::Decision& decision);

/// The barrier of MPI_Comm_disconnect, which no fault disturbs. Afterwards no survivor has anything more to send on the
/// communicator's account, and every frame that was sent before has been handled.
void finish_communicating(Communicator& communicator);

}  // namespace starling::comm
