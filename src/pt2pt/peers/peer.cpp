#include "pt2pt/peers/peer.hpp"

#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {
namespace {

std::recursive_mutex& mutex_of(transport::Link& link, transport::Transports& transports) {
  std::recursive_mutex* own = link.own_mutex();
  return own ? *own : transports.network_mutex();
}

}  // namespace

Peer::Peer(transport::Transports& transports, job::Process process, Bytes allowance)
    : outgoing_(*this, transports, process),
      mutex_(on_node() ? own_mutex_ : mutex_of(link(), transports)),
      flow_control_(link().sizes().eager, allowance),
      process_(process) {}

[[gnu::cold]] void Peer::abandon() {
  const auto held = lock();
  if (abandoned()) return;
  const base::Error error = proc_failed(process_);
  link().abandon();
  transfers_.forget_rdma_and_pings();
  Send::abandon_all(*this, error);
  CancellableSend::abandon_all(*this);
  Receive::abandon_all(*this, error);
}

void Peer::look_up_matcher(ContextKey context) { last_matcher_ = engine().matchers().of(context); }

void Peer::return_credit() {
  if (link().is_quiescent()) return;
  if (const Bytes credit = flow_control_.take_owed(); credit > 0) {
    outgoing_.send_control(FrameKind::credit, to_header(Chunk{.size = credit}));
  }
}

void Peer::send_match_ack(MessageNumber number) {
  const auto held = lock();
  if (link().is_quiescent()) return;  // On a network only held sends want one, and their sender may have exited.
  outgoing_.send_control(FrameKind::match_ack, to_header(Chunk{.offset = static_cast<Bytes>(number)}));
}

void Peer::join_flush_list() {
  engine().peers().add_to_flush_list(*this);
  awaits_flush_ = true;
}

bool Peer::flush(bool about_to_sleep) {
  if (about_to_sleep && on_node()) on_node()->announce_stall();
  UnansweredCts& unanswered = transfers_.unanswered_cts();
  const bool moved = outgoing_.flush() || unanswered.withdraw_overdue(on_node(), about_to_sleep);
  awaits_flush_ = !outgoing_.empty() || !unanswered.empty();
  return moved;
}

}  // namespace starling::pt2pt
