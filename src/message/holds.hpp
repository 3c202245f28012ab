// Finding programs that work only because sends are buffered. Under STARLING_CHECK a standard send that is short enough
// to be eager leaves as usual, but is held: it does not complete until the receiver's receipt says that it has matched.
//
// If the job then deadlocks, mpiexec reports that and has every send released, and the program goes on. Where nobody
// can prove a deadlock, a hold must not become a hang. So a rank also releases its sends when it has waited a while,
// and as soon as it polls in vain.
#pragma once

#include <atomic>

#include "message/wire.hpp"

namespace starling::message {

class Peer;
class Send;

inline constinit std::atomic<int> held_send_count = 0;

// The caller of these holds the peer's lock.

/// False if sends are not being held at present.
[[nodiscard]] bool try_to_hold(Peer& peer, MessageNumber number, Send& send);
/// Does nothing unless the message's send is held.
void end_hold(Peer& peer, MessageNumber number);

/// How long to leave the sends that follow alone.
enum class Respite : std::uint8_t { none, a_while, for_good };

void release_held_sends(Respite respite);

/// Follows the match of an eager message whose mark wants a receipt.
void send_receipt(Peer& peer, MessageNumber number);

}  // namespace starling::message
