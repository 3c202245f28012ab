// The origin's half of the protocol in wire.hpp, for one window and one target. The target peer's lock guards it.
//
// Accesses leave in order, and wait here while a lock or a check is unanswered, or while a bounded number of bytes is
// unconfirmed. That bounds what either side queues for a full link. Nothing here waits.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "rma/access.hpp"
#include "rma/route.hpp"

namespace starling::rma {

base::Error refusal_by(int target);

class Channel {
 public:
  /// Only the target of a dynamic window knows its bounds. An access of several frames is then checked first, so that
  /// one that is refused has touched nothing.
  Channel(message::Scope& scope, int rank, bool dynamic);
  ~Channel();

  [[nodiscard]] int rank() const { return route_.rank(); }
  [[nodiscard]] job::Process process() const { return route_.process(); }

  /// The request completes when the origin's buffers are free, and is null if they are already. If `claim` is given
  /// and the lock is not held, it is taken first.
  Ref<message::Request> issue(base::Object& owner, const Access& access, std::optional<Claim::Kind> claim);

  /// Marks in two series that only grow: the accesses, and the bytes in their frames.
  enum class Accesses : std::uint64_t {};
  enum class Traffic : std::uint64_t {};

  [[nodiscard]] Accesses issued() const;
  /// Whether they are complete at the origin.
  [[nodiscard]] bool reached(Accesses mark);

  // Each sends a frame if there is need to. Once its mark is reached, the lock is held or released, and the accesses
  // that were complete at the origin are so at the target.
  Traffic lock(Claim::Kind kind);
  Traffic unlock();
  Traffic confirm();
  [[nodiscard]] bool reached(Traffic mark) const;

  /// Whether the target has refused anything since this was last asked.
  bool take_refusal();

  /// A frame from the target.
  void hear(const Heading& heading, std::span<const std::byte> payload);

 private:
  class Operation;

  /// A frame that is to be answered.
  struct Question {
    Traffic confirms;
    Operation* operation = nullptr;  ///< Whose piece the answer holds.
    Bytes position = 0;
    Bytes size = 0;
  };

  void pump();
  bool send_piece(Operation& operation);
  void send_long(Operation& operation);
  bool try_send_whole(const Access& access);
  void send_strips(Verb verb, const Access& access, std::span<const Strip> strips, Bytes position, Bytes operand_size);
  Traffic ask(Verb verb, std::uint8_t detail = 0);
  void take_answer(std::span<const std::byte> payload);

  Route route_;
  bool dynamic_;
  bool locked_ = false;
  bool refused_ = false;
  bool check_failed_ = false;

  std::deque<Ref<Operation>> operations_;  ///< From the oldest that is not known to be complete.
  std::uint64_t retired_ = 0;              ///< How many came before those.
  std::size_t next_ = 0;                   ///< The first of them that has more to send.

  std::deque<Question> questions_;
  std::uint64_t sent_ = 0;
  Traffic confirmed_{};
  Traffic held_until_{};
  std::vector<Strip> strips_;  ///< Of the frame that is being made.
};

}  // namespace starling::rma
