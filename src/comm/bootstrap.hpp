// Creates communicators among processes that share no parent communicator, and that may belong to different jobs:
// MPI_Intercomm_create, MPI_Comm_create_from_group and MPI_Intercomm_create_from_groups.
#pragma once

#include <string_view>

#include "comm/communicator.hpp"
#include "comm/leader_link.hpp"

namespace starling::comm {

/// Derives a context from `context` and the process's global name, so the result is the same in every job.
Context derive(Context context, job::Process process);

/// Returns a new context, which the group's first member chooses and broadcasts. The members share no count of calls,
/// so the broadcast uses a context that is common to all calls with this `purpose` and group. It is revoked with
/// `parent`, which may be null.
Context agree_on_context(Context purpose, const Group& group, const Communicator* parent);

Ref<Communicator> create_intercommunicator(Communicator& local, int leader, const LeaderRoute& route);

// These return null if a group is empty. `hints` may be null, and so may `remote_group` except at the leader.
Ref<Communicator> create_from_group(const Group& group, std::string_view tag, const Info* hints,
                                    const ErrorHandler& error_handler);
Ref<Communicator> create_from_groups(const Group& local_group, int local_leader, const Group* remote_group,
                                     int remote_leader, std::string_view tag, const Info* hints,
                                     const ErrorHandler& error_handler);

}  // namespace starling::comm
