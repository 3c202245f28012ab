// The calls that create a communicator from a parent. The new communicator inherits the parent's error handler, and is
// null at a rank that is not a member. `hints` may be null.
#pragma once

#include <cstdint>
#include <optional>

#include "comm/communicator.hpp"

namespace starling::comm {

/// Sends no message, and so succeeds even if members have failed.
Ref<Communicator> duplicate(Communicator& parent, const Info* hints);

/// MPI_Comm_idup. The request is already complete, with an error and no communicator if the parent has been revoked.
struct StartedDuplicate {
  Ref<Communicator> communicator;
  Ref<request::Request> request;
};
StartedDuplicate start_duplicate(Communicator& parent, const Info* hints);

/// MPI_Comm_create and MPI_Comm_create_group. Both throw an Error of class group if `group` is not a subset of the
/// parent's group.
Ref<Communicator> create(Communicator& parent, const Group& group);
Ref<Communicator> create_among_members(Communicator& parent, const Group& group, int tag);

/// A colour is never negative. It is wider than the user's int so that it can hold a hash.
using Color = std::int64_t;

Ref<Communicator> split(Communicator& parent, std::optional<Color> color, int key);

Ref<Communicator> merge(Communicator& intercommunicator, bool high);

}  // namespace starling::comm
