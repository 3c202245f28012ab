// The eager and rendezvous protocols, and their frames.
//
// Eager. A message up to the link's eager limit (transport::Link::Sizes; 16 KiB within a host) is one frame, and its
// send is complete once that is written. The sender spends credit on it (peers/flow_control.hpp), so the memory that
// unexpected messages take has a bound.
//
// A short synchronous message to an on-node peer is eager too. Its header flags ask for a `match_ack`, which the
// receiver sends when a receive matches the message, and which completes the send (habits/sparse-exchange-64B).
//
// Rendezvous. For any other message, or when it has no credit left, the sender sends an RTS (request to send): the
// envelope, and the size and address of the data. Once a receive has matched that, the receiver accounts for every byte
// of the message in one or both of two ways:
//
//   get   It reads the bytes from the sender's memory, and sends a FIN (`fin_get`). That frame also covers the bytes
//         that do not fit in the receive buffer. Over a network this is possible only if the RTS names a
//         registration of the data, and the receiver then gets either all that fits or nothing.
//   CTS   It sends a CTS (clear to send), which asks the sender to deliver the bytes. If the CTS names the receive
//         buffer and the transport can write there, the sender puts them and sends a FIN (`fin_put`). Otherwise it
//         sends the bytes in `fragment` frames.
//
// Each side is complete when it has no bytes left to account for. No frame ever waits for a match, so whatever is in a
// ring can always be drained.
//
// Two refinements apply within a host:
//
// First fragments. A receive that was already posted and wants the whole message in fragments answers with `cts_rest`.
// The sender expects the same of its next messages, so it follows their RTSs with `first_fragment` frames, while the
// data is still in its cache and instead of standing idle until the CTS. The sender skips those bytes when `cts_rest`
// comes, and any other receive drops the fragments. Over a network, `cts_rest` is an ordinary CTS for the whole
// message.
//
// Withdrawing a CTS. A receiver that can read the data does not wait for a sender that may have left MPI. When a CTS
// has gone unanswered for a while (unanswered_cts.hpp), the receiver stops the sender at its watermark
// (transport/shm/watermark.hpp), sends `withdraw_cts` for the remaining bytes, and accounts for those anew.
//
// Data on a GPU. An eager message is first copied to the host. An on-node RTS names the data's IPC handle, and a
// receiver whose buffer is on a GPU too gets it all by one copy on the device. Data that cannot be shared where it is,
// or that is not evenly spaced runs, is first packed into device memory that can. A network that reaches device
// memory puts it like any other. In every other case the fragments are staged through pinned memory
// (datatype/device_copy.hpp).
//
// A sender whose GPU's driver has failed sends an RTS all the same, and answers the CTS with `send_failed`. So both
// sides complete with an error.
#pragma once

#include <bit>
#include <cstdint>
#include <variant>

#include "base/error.hpp"
#include "datatype/datatype.hpp"
#include "gpu/driver.hpp"
#include "pt2pt/matching/envelope.hpp"
#include "transport/frame.hpp"
#include "transport/link.hpp"
#include "transport/shm/watermark.hpp"

namespace starling::pt2pt {

/// Identifies a rendezvous or a cancellation to the process that chose the number (peers/id_table.hpp).
enum class TransferId : std::uint32_t {};

/// The sequence number of a message from one process to another. Both ends count them, from one.
using MessageNumber = std::uint64_t;

/// Means no message. std::optional is avoided because it is returned through memory, which stalls until the send's
/// store to the ring has finished (stream-8B).
inline constexpr MessageNumber no_message = 0;

enum class FrameKind : transport::FrameKind {
  // The header of these is an Envelope.
  eager = 1,
  rts,          ///< The payload is an Rts, a DeviceRts or a RegisteredRts.
  cancel_send,  ///< The payload is a Cancellation. See send_cancellation.hpp.

  // The header of these is a Chunk.
  cts,  ///< The payload, if there is one, is the RemoteMemory to write to.
  cts_rest,
  withdraw_cts,
  fin_get,
  first_fragment,  ///< The payload is the data.
  fragment,        ///< The payload is the data.
  fin_put,
  send_failed,          ///< The bytes will not come. The payload is the sentence of an error.
  short_runs_declined,  ///< The receiver has another GPU, so the sender is to pack such data from now on.
  cancel_succeeded,
  cancel_failed,
  credit,     ///< The size is the credit that is returned.
  match_ack,  ///< The offset is the number of an eager message that a receive has matched.

  ping,  ///< The receiver answers with `pong`, which shows that it has handled all earlier frames.
  pong,

  no_op,           ///< Wakes the receiver (progress::ProgressHook), or fills space that was reserved on a link.
  active_message,  ///< Goes to the ActiveMessageHandler, for one-sided communication.
  recovery,        ///< Goes to the RecoveryHandler.
};

/// Whether such a frame is a message, and so has a MessageNumber.
constexpr bool is_message(FrameKind kind) { return kind == FrameKind::eager || kind == FrameKind::rts; }

struct Rts {
  Bytes size = 0;
  std::uint64_t address = 0;  ///< Zero unless the data is contiguous, and in memory that the link can reach.
  TransferId send{};

  // Contiguous data for an on-node receiver has a watermark, unless the sender has run out of them.
  std::uint32_t watermark_word = transport::shm::WatermarkId::none;
  std::uint64_t watermark_start = 0;

  [[nodiscard]] bool has_watermark() const { return watermark_word != transport::shm::WatermarkId::none; }
};
static_assert(sizeof(Rts) == 32);

/// A message's data on a GPU, which the receiver can map. It is evenly spaced runs of equal size.
struct IpcSource {
  gpu::IpcHandle handle;
  std::uint64_t address = 0;
  Count runs = 0;
  Bytes stride = 0;

  /// Reading such runs from another GPU wastes most of each transaction on the bus.
  [[nodiscard]] bool has_short_runs(Bytes size) const { return runs > 1 && size / runs < 32; }
};

struct DeviceRts {
  Rts rts;
  IpcSource source;
};
static_assert(sizeof(DeviceRts) == 160);

struct RegisteredRts {
  Rts rts;
  transport::RemoteMemory source;
};
static_assert(sizeof(RegisteredRts) == 48);

/// Where the receiver can get the data, if the RTS has more than an address.
using RtsSource = std::variant<IpcSource, transport::RemoteMemory>;

struct Cancellation {
  std::uint64_t later_messages = 0;  ///< How many messages the sender has sent since the one that it cancels.
  TransferId id{};
  std::uint32_t unused = 0;
};
static_assert(sizeof(Cancellation) == 16);

/// A range of bytes in a message's packed form.
struct Chunk {
  TransferId send{};
  TransferId receive{};
  Bytes offset = 0;
  Bytes size = 0;

  /// Checks what a peer has sent before any memory is touched: the chunk must lie in the message, and be no larger than
  /// what is still outstanding.
  void require_within(Bytes whole, Bytes remaining) const {
    if (offset < 0 || size < 0 || size > remaining || offset > whole - size) {
      fail(ErrorClass::intern, "a frame refers to bytes outside its message");
    }
  }
};
static_assert(sizeof(Chunk) == 24);

inline transport::FrameHeader to_header(const auto& content) { return std::bit_cast<transport::FrameHeader>(content); }

}  // namespace starling::pt2pt
