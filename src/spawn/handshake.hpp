// Turns a socket between two root processes into an inter-communicator between their groups. The socket carries only
// the roots' handshake. The roots then exchange the other members' addresses as MPI_Intercomm_create does.
#pragma once

#include <functional>

#include "comm/communicator.hpp"
#include "spawn/port.hpp"

namespace starling::spawn {

using comm::Communicator;

/// Returns an inter-communicator between this process and the one at the other end, which makes the same call. Returns
/// null if that process closes the socket, or has not begun the handshake by the deadline. Nothing is left unread on
/// the socket.
Ref<Communicator> handshake_over(int socket, const WaitLimit& limit);

/// Runs the action only at the root. If it throws an Error, every rank throws that Error.
void run_at_root(Communicator& communicator, int root, const std::function<void()>& action);

/// Returns an inter-communicator between this group and another. Only the root calls `connect_roots`, which returns an
/// inter-communicator between the two roots.
Ref<Communicator> connect_groups(Communicator& local, int root,
                                 const std::function<Ref<Communicator>()>& connect_roots);

}  // namespace starling::spawn
