// The messages between a supervisor and its parent, and their wire format: four numbers (base/wire_format.hpp), which
// are the kind, the value, the detail and the size of the bytes, and then the bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace starling::job {

struct LinkMessage {
  enum class Kind : std::int32_t {
    /// This is the first message in each direction. The sender runs in rank `value`, and `detail` says whether that
    /// rank is using MPI.
    presence,

    // These go up, and speak for the sender's whole subtree.
    totals,         ///< The bytes are the Totals if every rank is idle, and otherwise all zero.
    in_use,         ///< `value` says whether any rank is using MPI, which is assumed at first.
    replies,        ///< The bytes are the Replies to query `value`.
    farewell,       ///< Every rank has exited. The bytes are the Replies to any query from now on.
    finding,        ///< Rank `value` has made it. The bytes are a key, a zero and an explanation.
    checked,        ///< Some rank has run under STARLING_CHECK.
    status_wanted,  ///< `starling status` has asked.
    recording,      ///< The bytes are a snapshot. See job/recordings.hpp.
    recordings_wanted,

    // These go down to every supervisor.
    query,            ///< Query number `value` is for the deadlock detector, and waits for every rank.
    status_query,     ///< Query number `value` is for a status. It waits for `detail` milliseconds at most.
    recording_query,  ///< This is like a status query, but the replies only show that the snapshots have been sent.
    recordings_written,
    release_sends,
    status,  ///< The bytes are the text of the merged reports.
  };

  Kind kind;
  std::int32_t value = 0;
  std::int32_t detail = 0;
  std::string bytes{};

  [[nodiscard]] std::string frame() const;
  /// Removes a frame from the front of the stream, or returns nothing if the frame is incomplete. Throws an Error if
  /// the stream does not begin with a frame.
  static std::optional<LinkMessage> take_frame(std::string_view& stream);
};

}  // namespace starling::job
