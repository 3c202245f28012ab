// The receiver's half of the protocols in frames.hpp.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "datatype/device_copy.hpp"
#include "pt2pt/matching/matcher.hpp"
#include "pt2pt/peers/peer.hpp"
#include "pt2pt/protocols/fused_reduction.hpp"
#include "pt2pt/protocols/transfer.hpp"

namespace starling::pt2pt {

class Receive final : public Transfer, private PostedReceive {
 public:
  /// The communicator or the observer must keep the matcher alive.
  Receive(PointToPointComm* comm, Matcher& matcher, MatchKey key, const Buffer& buffer, bool persistent = false)
      : Transfer(comm, persistent, buffer), PostedReceive(key), matcher_(matcher) {}

  void fuse_with(const FusedReduction& reduction) { fused_ = reduction; }

  /// Takes the first matching message from the unexpected queue, or else joins the posted queue.
  void start() override;

  /// Starts with a message that has already been taken from the unexpected queue.
  void start_with(std::unique_ptr<UnexpectedMessage> message);

  /// Succeeds unless a message has matched.
  void cancel() override;

  void describe(progress::WaitReasons& reasons) const override;

  /// Withdraws the CTS and reads the bytes that the sender has not begun to deliver, if that is possible. Returns how
  /// many bytes those were. The receive may be gone afterwards.
  Bytes withdraw_cts();

  /// The receives that the user has freed before any message matched them.
  static std::vector<Ref<Receive>> freed_and_posted(Matcher& matcher);

  // For faults, in faulty_transfers.cpp.
  /// Fails the posted receives that no message can match any more.
  static void end_faulty(Matcher& matcher);
  /// Fails the receives that lack data from a peer that has ended. The caller holds the peer's lock.
  static void abandon_all(Peer& peer, const base::Error& error);
  [[nodiscard]] bool awaits_failed_process() const override;
  void fail_if_interrupted() override;

  // The handlers of frames from the sender. The last four are in rendezvous_receive.cpp and device_receive.cpp.
  static void on_eager(Peer& peer, const transport::Frame& frame);
  static void on_rts(Peer& peer, const Envelope& envelope, const Rts& rts);
  static void on_rts(Peer& peer, const Envelope& envelope, const Rts& rts, const RtsSource& source);
  static void on_first_fragment(Peer& peer, Chunk chunk, std::span<const std::byte> payload);
  static void on_fragment(Peer& peer, Chunk chunk, std::span<const std::byte> payload);
  static void on_fin_put(Peer& peer, const Chunk& chunk);
  static void on_send_failed(Peer& peer, const Chunk& chunk, std::span<const std::byte> payload);

 private:
  /// First fragments directly follow their RTS, so the receive of an unexpected message has missed them.
  enum class FirstFragment : bool { missed, may_follow };

  static Receive* match_or_add_unexpected(Peer& peer, const Envelope& envelope, const auto&... content);
  static void match_rts(Peer& peer, const Envelope& envelope, const Rts& rts, const RtsSource* source,
                        const auto&... content);

  [[nodiscard]] bool take_or_post(std::unique_ptr<UnexpectedMessage>& message);
  [[nodiscard]] bool is_hopeless();
  void end_without_message();
  void end_with(const base::Error& fault);
  void abandon(const base::Error& error);
  Bytes check_size(MatchKey key, HeaderFlags flags, Bytes size);

  /// Fills in the outcome, and returns how many of the message's bytes fit in the buffer.
  Bytes record_match(MatchKey key, HeaderFlags flags, Bytes size) {
    if (size != buffer_.size()) size = check_size(key, flags, size);
    outcome_.status = {.source = key.source, .tag = key.tag, .size = size, .flags = flags};
    return size;
  }

  void accept_eager(Peer& peer, MatchKey key, HeaderFlags flags, std::span<const std::byte> payload);
  void store_eager_indirectly(std::span<const std::byte> payload);

  void accept_rts(Peer& peer, MatchKey key, HeaderFlags flags, const Rts& rts, const RtsSource* source,
                  FirstFragment first_fragment);
  bool try_remote_get(const RtsSource& source);
  void remote_get_ended(bool succeeded);
  static Receive& awaiting_sender(Peer& peer, TransferId id);
  std::optional<Bytes> choose_get_size();
  void send_cts(FrameKind kind, Bytes offset, std::span<const std::byte> destination = {});
  void send_to_sender(FrameKind kind, Bytes offset, Bytes size, std::span<const std::byte> payload = {});
  void forget_cts();
  Bytes get_or_send_cts(Bytes offset, Bytes size);
  Bytes timed_get(Bytes size);
  void store_fragment(std::span<const std::byte> payload, Bytes offset);
  Bytes get(Bytes offset, Bytes size);
  void account_for(Bytes size);

  /// What is stored on a device has arrived there only after `finish_storing`.
  void store(std::span<const std::byte> piece, Bytes offset) {
    buffer_.on_device() ? store_on_device(piece, offset) : fused_.store(piece, buffer_, offset);
  }
  void store_on_device(std::span<const std::byte> piece, Bytes offset);
  void finish_storing();
  bool try_device_copy(const IpcSource* source);

  /// A get over a network, which ends in a later poll.
  struct RemoteGet final : transport::ReadObserver, base::Pooled {
    explicit RemoteGet(Receive& its_receive) : receive(its_receive) {}
    void read_ended(bool succeeded) override { receive.remote_get_ended(succeeded); }

    Receive& receive;
  };

  /// What a receive has from its match with an RTS until it is complete. A short message pays for none of it.
  struct Rendezvous : base::Pooled {
    Rendezvous(Peer& sender, const Rts& its_rts, TransferId its_id) : peer(sender), rts(its_rts), id(its_id) {}

    Peer& peer;
    Rts rts;
    TransferId id;
    std::optional<UnansweredCts::Handle> cts;  ///< Set while the receive could withdraw its CTS.
    Bytes first_undelivered = 0;               ///< The offset of the first byte of that CTS that has not arrived.
    std::unique_ptr<transport::MemoryRegistration> registration;
    std::unique_ptr<RemoteGet> remote_get;
    std::unique_ptr<datatype::StagedWriter> writer;
    PathChooser* chooser = nullptr;  ///< Set if the copies are being timed.
    Path path = Path::ring;
    CopyTime copy_time;
  };

  /// Out of line, so that the destructor of a receive stays short.
  struct EndRendezvous {
    void operator()(Rendezvous* rendezvous) const;
  };

  [[nodiscard]] Peer& sender() const { return rendezvous_->peer; }
  [[nodiscard]] const Rts& rts() const { return rendezvous_->rts; }

  Matcher& matcher_;
  FusedReduction fused_;
  std::unique_ptr<Rendezvous, EndRendezvous> rendezvous_;
};

}  // namespace starling::pt2pt
