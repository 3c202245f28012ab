// The active messages (frames) by which an origin has a target act for it, where it can neither map the target's memory
// nor use a work queue (work_queue.hpp).
//
// The origin cuts an access into pieces, and each frame holds all that its piece needs: the iovecs of the memory that
// it touches, then its operand. So the target keeps no datatype and no queue, and serves each frame as it arrives,
// which keeps accumulates in order. The target replies to some frames, in their order, so a reply confirms all earlier
// frames.
//
// Only a long put or get on contiguous target memory goes another way. Its data is an ordinary message, and the frame
// tells the target to post the matching receive or send.
#pragma once

#include <cstdint>

#include "datatype/element.hpp"
#include "datatype/units.hpp"
#include "transport/frame.hpp"

namespace starling::rma {

enum class Opcode : std::uint8_t {
  // The payload is some iovecs and then the operand. The reply to an access that fetches holds the target's old data.
  put,
  get,
  accumulate,
  get_accumulate,
  compare_and_swap,  ///< The operand is the new value and then the expected one.
  check,             ///< Only checks the range. The target sends a refusal if the range is wrong.

  // The payload is a WindowRange.
  long_put,
  long_get,

  // These get an empty reply: a lock once it is granted, and the others at once.
  ping,
  lock,
  unlock,

  wake,  ///< Tells a process that a window lock for which it waits has been granted.

  // The target sends these.
  reply,
  /// A frame has failed. Its reply, if one is due, follows and is empty. The payload is the sentence of a GPU driver's
  /// error. If there is none, the frame reached outside the window and did nothing.
  refusal,

  work_posted,  ///< The payload is a WorkNotice, and no window is named. A nonzero detail asks for a wake-up.
  work_inline,  ///< The header is an InlineWorkHeader. This is never a queue's first frame.

  failure_notice,  ///< Passes a driver's failure on to a target (access_errors.hpp). The payload is its sentence.

  /// The sender has left the window (window_faults.cpp). A nonzero detail asks for a `left_ack`. A process that no
  /// longer has the window cannot name its own rank, so these two ignore the header's sender.
  left,
  left_ack,
};

/// Whether a target's Server acts on the frame for its origin.
constexpr bool is_request(Opcode opcode) { return opcode <= Opcode::unlock; }

constexpr bool fetches(Opcode opcode) {
  return opcode == Opcode::get || opcode == Opcode::get_accumulate || opcode == Opcode::compare_and_swap;
}

/// Whether an access is of the kinds that are atomic and ordered.
constexpr bool is_accumulate(Opcode opcode) { return opcode != Opcode::put && opcode != Opcode::get; }

struct RmaHeader {
  std::uint64_t window = 0;  ///< Part of the window's context, and so the same on every rank.
  std::int32_t sender = 0;   ///< A rank of the window.
  std::uint32_t iovecs = 0;
  datatype::Element element{};
  Opcode opcode = Opcode::ping;
  std::uint8_t detail = 0;  ///< An accumulate's Operator, a lock's LockMode, the refused Opcode, or an ExposureEnd.
  std::uint16_t unused = 0;
};
static_assert(sizeof(RmaHeader) == sizeof(transport::FrameHeader));

/// `count` runs of `length` bytes, `stride` apart. The offset counts from the window's base.
struct StridedIovec {
  Bytes offset;
  Bytes stride;
  std::uint32_t length;
  std::uint32_t count;

  [[nodiscard]] Bytes size() const { return Bytes{length} * count; }
};
static_assert(sizeof(StridedIovec) == 24);

struct WindowRange {
  Bytes offset;
  Bytes size;
};
static_assert(sizeof(WindowRange) == 16);

/// The tags of the messages in a window's own context.
enum class WindowTag : int { long_put, long_get, post, complete, access_log };

}  // namespace starling::rma
