// The receiver's half of the protocols in wire.hpp.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/clock.hpp"
#include "message/fold.hpp"
#include "message/matcher.hpp"
#include "message/peer.hpp"
#include "message/transfer.hpp"

namespace starling::message {

class Receive final : public Transfer, private Posting {
 public:
  /// The matcher lasts as long as the owner or the observer does.
  Receive(base::Object* owner, Matcher& matcher, Selector selector, const Buffer& room, bool persistent = false)
      : Transfer(owner, persistent, room), Posting(selector), matcher_(matcher) {}

  void fold_with(const Fold& fold) { fold_ = fold; }

  void start() override;

  /// Starts with a message that has already been chosen.
  void start_with(std::unique_ptr<Arrival> arrival);

  /// Succeeds unless a message has matched.
  void cancel() override;

  void describe(Wants& wants) const override;

  // Frames from the sender.
  static void on_eager(Peer& peer, const Envelope& envelope, std::span<const std::byte> payload);
  static void on_offer(Peer& peer, const Envelope& envelope, const Offer& offer);
  static void on_lead(Peer& peer, std::span<const std::byte> payload);
  static void on_fragment(Peer& peer, Part part, std::span<const std::byte> payload);
  static void on_written(Peer& peer, const Part& part);

  /// Reads STARLING_LONG_MESSAGES.
  static void configure();

 private:
  enum class Lead : bool { gone, to_come };

  static Receive* match_or_keep(Peer& peer, const Envelope& envelope, const auto& content);

  std::unique_ptr<Arrival> take_or_post();
  Bytes admit(Selector label, Mark mark, Bytes size);
  void take_eager(Peer& peer, Selector label, Mark mark, std::span<const std::byte> payload);
  void take_offer(Peer& peer, Selector label, Mark mark, const Offer& offer, Lead lead);
  std::optional<Bytes> choose_own_share(const Offer& offer);
  void account_for(Bytes size);

  Matcher& matcher_;
  Fold fold_;

  // Set during a rendezvous.
  Peer* peer_;
  Ticket ticket_;
  std::unique_ptr<transport::Exposure> exposure_;
  PathChooser* chooser_ = nullptr;  ///< Set if the path is being timed.
  Path path_;
  Passage passage_;
};

}  // namespace starling::message
