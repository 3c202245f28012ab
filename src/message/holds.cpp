#include "message/holds.hpp"

#include "job/supervision.hpp"
#include "message/peers.hpp"
#include "message/send.hpp"

namespace starling::message {
namespace {

using base::Clock;

/// Several times as long as a hold may last (vigil.cpp), so that holds which prove nothing cost a fraction of the run.
constexpr std::chrono::seconds short_respite{8};

constinit std::atomic<Clock::time_point> respite_ends{};

}  // namespace

bool try_to_hold(Peer& peer, MessageNumber number, Send& send) {
  if (!job::supervised() || job::is_guest(peer.process())) return false;
  if (const Clock::time_point end = respite_ends; end != Clock::time_point{} && Clock::now() < end) return false;
  peer.held_sends.emplace_hint(peer.held_sends.end(), number, &send);
  ++held_send_count;
  return true;
}

void end_hold(Peer& peer, MessageNumber number) {
  const auto held = peer.held_sends.extract(number);
  if (!held) return;
  --held_send_count;
  held.mapped()->let_go();
}

void release_held_sends(Respite respite) {
  if (respite == Respite::for_good) respite_ends = Clock::time_point::max();
  if (respite == Respite::a_while) respite_ends = std::max(respite_ends.load(), Clock::now() + short_respite);
  peers->for_each([](Peer& peer) {
    while (!peer.held_sends.empty()) end_hold(peer, peer.held_sends.begin()->first);
  });
}

void send_receipt(Peer& peer, MessageNumber number) {
  const auto lock = peer.lock();
  if (peer.link().at_rest()) return;
  peer.send_control(FrameKind::receipt, to_header(Part{.offset = static_cast<Bytes>(number)}));
}

}  // namespace starling::message
