// The origin's half of the protocol in rma/wire.hpp, for one window and one target. The target peer's lock guards it.
//
// Accesses are sent in order. They are queued here while a lock or a range check has no reply, or while the number of
// unconfirmed bytes is at its limit. That limit bounds what either side queues for a full link. No member
// function blocks.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "job/rank_report.hpp"
#include "progress/wait_reasons.hpp"
#include "rma/access.hpp"
#include "rma/access_errors.hpp"
#include "rma/window_lock.hpp"
#include "rma/window_peer.hpp"

namespace starling::rma {

class OriginChannel {
 public:
  /// Only the target knows the bounds of a dynamic window. There, an access of several frames has its range checked
  /// first, so that an access that is refused has touched nothing.
  OriginChannel(pt2pt::PointToPointComm& comm, int rank, bool dynamic, AccessErrors& errors);
  ~OriginChannel();

  [[nodiscard]] int rank() const { return target_.rank(); }
  [[nodiscard]] job::Process process() const { return target_.process(); }

  /// Returns a request that completes when the origin's buffers may be reused, or null if they may be already. If
  /// `lock_mode` is given and the window lock is not held, the lock is requested first. This throws a gpu::Error only
  /// if it has sent nothing of the access. Later failures go to the window's errors and to the request.
  Ref<request::Request> issue(base::Object& owner, const RmaAccess& access, std::optional<LockMode> lock_mode);

  /// Positions in two counters that only grow: the accesses issued, and the bytes in their frames.
  enum class AccessCount : std::uint64_t {};
  enum class BytePosition : std::uint64_t {};

  [[nodiscard]] AccessCount issued() const;
  /// Whether the accesses up to this position are complete at the origin.
  [[nodiscard]] bool reached(AccessCount position);

  // Each of these three sends a frame if one is needed, and returns a position. Once that is reached, the lock is held
  // or released, and the accesses that were complete at the origin are complete at the target too.
  BytePosition lock(LockMode mode);
  BytePosition unlock();
  BytePosition confirm();
  [[nodiscard]] bool reached(BytePosition position) const;

  /// Whether every access so far is known to be complete at the target, so that another route cannot overtake one.
  [[nodiscard]] bool settled() const;

  /// The target has the notice once a later `confirm` is reached.
  void send_failure_notice(ExposureEnd end, std::string_view sentence);

  /// The target is lost. Every access that it has not confirmed fails, as do later ones, and every BytePosition is
  /// reached. A long transfer that the target has begun still runs to its end.
  void abandon(const base::Error& error);

  /// Handles a reply or a refusal from the target.
  void handle_frame(const RmaHeader& header, std::span<const std::byte> payload);

 private:
  class AccessRequest;

  /// The record of a frame to which the target has yet to reply.
  struct ExpectedReply {
    BytePosition confirms;
    AccessRequest* request = nullptr;  ///< The access that the reply's data is for, if any.
    Bytes position = 0;
    Bytes size = 0;
  };

  void send_queued();
  bool send_piece(AccessRequest& request);
  void send_long(AccessRequest& request);
  bool try_send_whole(const RmaAccess& access);
  void send_iovecs(Opcode opcode, const RmaAccess& access, std::span<const StridedIovec> iovecs, Bytes position,
                   Bytes operand_size);
  BytePosition send_control(Opcode opcode, std::uint8_t detail = 0);
  void handle_reply(std::span<const std::byte> payload);

  WindowPeer target_;
  AccessErrors& errors_;
  bool dynamic_;
  bool locked_ = false;
  bool check_failed_ = false;
  std::optional<base::Error> last_refusal_;
  std::optional<base::Error> loss_;  ///< Set once the channel has been abandoned.

  std::deque<Ref<AccessRequest>> requests_;  ///< These start with the oldest that is not known to be complete.
  std::uint64_t retired_ = 0;                ///< How many requests have left the queue.
  std::size_t next_ = 0;                     ///< The index of the first request that has more to send.

  std::deque<ExpectedReply> expected_replies_;
  std::uint64_t sent_ = 0;
  BytePosition confirmed_{};
  BytePosition blocked_until_{};
  std::vector<StridedIovec> iovecs_;  ///< The iovecs of the frame that is being built.
};

/// Waits until a channel has reached a position of either kind.
void await(OriginChannel& channel, auto position) {
  progress::wait_until([&] { return channel.reached(position); },
                       [&](progress::WaitReasons& reasons) { reasons.add(job::format_rank(channel.process())); });
}

}  // namespace starling::rma
