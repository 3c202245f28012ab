// Another process, or this one, as the far end of messages. MPICH would call it a virtual connection, and UCX an
// endpoint. A peer is made when it is first used.
//
// A peer has five parts: flow control, the outgoing queue, the transfers under way, the choice of path for
// long messages, and counts of traffic. Its lock guards all of them, and every transfer that is under way with it. The
// caller holds that lock unless a function says otherwise. Peers over TCP share the network's lock, which comes
// before any other peer's.
#pragma once

#include <mutex>

#include "base/lock.hpp"
#include "pt2pt/matching/matcher.hpp"
#include "pt2pt/peers/active_transfers.hpp"
#include "pt2pt/peers/flow_control.hpp"
#include "pt2pt/peers/outgoing_queue.hpp"
#include "pt2pt/protocols/path_chooser.hpp"
#include "pt2pt/traffic.hpp"

namespace starling::pt2pt {

class Peer {
 public:
  Peer(transport::Transports& transports, job::Process process, Bytes allowance);

  // These need no lock.
  [[nodiscard]] base::Lock<std::recursive_mutex> lock() { return base::Lock(mutex_); }
  [[nodiscard]] job::Process process() const { return process_; }
  [[nodiscard]] transport::Link& link() { return outgoing_.link(); }
  [[nodiscard]] transport::shm::Link* on_node() { return outgoing_.on_node(); }
  [[nodiscard]] bool abandoned() const { return outgoing_.abandoned(); }

  /// The process has ended. This fails its transfers, and later frames to it are dropped. Takes the lock.
  void abandon();

  [[nodiscard]] FlowControl& flow_control() { return flow_control_; }
  [[nodiscard]] OutgoingQueue& outgoing() { return outgoing_; }
  [[nodiscard]] ActiveTransfers& transfers() { return transfers_; }
  [[nodiscard]] PathChoosers& paths() { return paths_; }
  [[nodiscard]] Traffic& traffic() { return traffic_; }

  /// Counts a message that is being sent, and returns its number.
  MessageNumber count_sent(const Envelope& envelope, Traffic::Protocol protocol, Bytes size) {
    traffic_.count_sent(envelope.flags.traffic_class(), protocol, size);
    return ++last_sent_;
  }
  [[nodiscard]] MessageNumber last_sent() const { return last_sent_; }

  // Only the thread that reads the transports uses these four, so they need no lock.
  MessageNumber count_message_received() { return ++last_received_; }
  void count_unnumbered_frame_received() { ++unnumbered_frames_received_; }
  [[nodiscard]] MessageNumber last_received() const { return last_received_; }

  /// The matcher for a message from this peer. The last one is kept, since it is most often the next too (stream-8B).
  [[nodiscard]] Matcher& matcher_for(ContextKey context) {
    if (!last_matcher_ || last_matcher_->context() != context) look_up_matcher(context);
    return *last_matcher_;
  }

  // Frames of every kind, for the deadlock detector. The first is right only while the outgoing queue is empty.
  [[nodiscard]] std::uint64_t frames_sent() const { return last_sent_ + outgoing_.unnumbered_frames(); }
  [[nodiscard]] std::uint64_t frames_received() const { return last_received_ + unnumbered_frames_received_; }

  /// One of the peer's eager messages has been received or dropped, and takes no more memory here. Takes the lock.
  void eager_consumed(Bytes size) {
    const auto held = lock();
    traffic_.received[Traffic::eager].add(size);
    flow_control_.note_received(size);
    if (flow_control_.return_is_due()) [[unlikely]] {
      return_credit();
    }
  }

  /// A receive has matched an eager message whose header flags want an acknowledgement. Takes the lock.
  void send_match_ack(MessageNumber number);

  /// Sends the credit that is owed, unless the far end may have exited.
  void return_credit();

  /// Has the turns of progress that follow call `flush`, until there is nothing left for it to do.
  void request_flush() {
    if (!awaits_flush_) join_flush_list();
  }
  [[nodiscard]] bool awaits_flush() const { return awaits_flush_; }

  /// Writes queued frames, and reads the data that a CTS has waited too long for. Returns true if anything moved.
  bool flush(bool about_to_sleep);

 private:
  void look_up_matcher(ContextKey context);
  void join_flush_list();

  OutgoingQueue outgoing_;
  std::recursive_mutex& mutex_;
  FlowControl flow_control_;
  MessageNumber last_sent_ = 0;
  bool awaits_flush_ = false;
  job::Process process_;
  Traffic traffic_;

  MessageNumber last_received_ = 0;
  std::uint64_t unnumbered_frames_received_ = 0;
  Ref<Matcher> last_matcher_;

  ActiveTransfers transfers_;
  PathChoosers paths_;
  std::recursive_mutex own_mutex_;
};

}  // namespace starling::pt2pt
