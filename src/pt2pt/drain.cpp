#include "pt2pt/drain.hpp"

#include <algorithm>
#include <vector>

#include "progress/wait.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"

namespace starling::pt2pt {
namespace {

void wait_until_no_peer(auto is_busy) {
  progress::wait_until([&] { return !engine().peers().any_of(is_busy); });
}

bool has_matched_receives(Peer& peer) { return !peer.transfers().receives().empty(); }

/// Returns false if the peer has ended.
bool ping(Peer& peer) {
  const auto lock = peer.lock();
  if (peer.abandoned()) return false;
  peer.transfers().ping_sent();
  peer.outgoing().send_control(FrameKind::ping, {});
  return true;
}

}  // namespace

void finish_sends(Recipients recipients) {
  wait_until_no_peer([&](Peer& peer) {
    return (recipients == Recipients::all || job::is_connected_process(peer.process())) &&
           (!peer.outgoing().empty() || peer.transfers().has_sends());
  });
}

void finish_transfers(const PointToPointComm& comm) {
  progress::wait_until([&] { return !comm.has_transfers(); });
}

void finish_freed_receives(const PointToPointComm& comm) {
  for (const Ref<Receive>& receive : Receive::freed_and_posted(comm.matcher())) receive->wait_unless_interrupted();
}

void cancel_freed_receives(const PointToPointComm& comm) {
  for (const Ref<Receive>& receive : Receive::freed_and_posted(comm.matcher())) receive->cancel();
}

bool any_receive_pending() {
  // Otherwise a receive could have left the posted queue, and not yet be among its peer's transfers.
  const auto paused = progress::engine().pause_polling();
  const auto has_posted = [](const Ref<Matcher>& matcher) {
    const auto lock = matcher->lock();
    return matcher->posted_count() > 0;
  };
  return std::ranges::any_of(engine().matchers().all(), has_posted) || engine().peers().any_of(has_matched_receives);
}

void finish_matched_receives() { wait_until_no_peer(has_matched_receives); }

void finish_cancellations() {
  wait_until_no_peer([](Peer& peer) { return !peer.transfers().cancellations().empty(); });
}

void await_delivery(const job::Group& processes) {
  std::vector<Peer*> pinged;
  for (int rank = 0; rank < processes.size(); ++rank) {
    Peer* peer = engine().peers().find(processes[rank]);
    if (peer && ping(*peer)) pinged.push_back(peer);
  }
  for (Peer* peer : pinged) {
    progress::wait_until([peer] {
      const auto lock = peer->lock();
      return !peer->transfers().awaits_pong();
    });
  }
}

void open_link(job::Process process) { ping(engine().peers()[process]); }

}  // namespace starling::pt2pt
