// The messages that travel along the daemon tree, and their wire format. "Up" is towards mpiexec.
//
// A frame is eight 32-bit numbers, high byte first (kind, subject, value, detail, origin, the halves of the serial, and
// the size of the bytes), then the bytes, then a newline, without which a remote shell that buffers lines would hold
// the frame back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/wire_format.hpp"

namespace starling::launcher {

using base::fail_garbled;
using base::put_long_number;
using base::put_number;
using base::take_long_number;
using base::take_number;

struct TreeMessage {
  enum class Kind : std::int32_t {
    // These pass between a node and its parent.
    heartbeat,
    hello,          ///< Up: the bytes name the daemon's release.
    description,    ///< Down: a JobDescription. The daemon is host `subject`, and its subtree ends before host `value`.
    finished,       ///< Up: nothing of the job is left in the subtree, and no message will follow.
    status,         ///< Up, only within a family. See launcher/family/first_mpiexec.hpp.
    output_credit,  ///< Down: `detail` more bytes of output to stream `value` have been consumed.

    // A look-up travels towards the host of rank `subject`, and the card comes back. `value` is the round.
    // In a job that tolerates failures, every card goes up to mpiexec instead, and a look-up goes up until it meets it.
    look_up,
    card,  ///< The bytes are empty if the rank will never publish a card.

    // These go down towards host `subject`, in a job that tolerates failures. See daemons/lease_terms.hpp.
    /// `value` is from a pulse, and `serial` acknowledges. From a daemon to its own ranks, `value` is the milliseconds
    /// left.
    lease,
    detach,  ///< The host's parent is to drop its link to it. `value` is set unless the host has been given up.

    // These go down to one host.
    start,  ///< Host `subject` is on a machine with `value` ranks, of which `detail` come before its own.
    input,  ///< The bytes are for the rank that reads standard input. They are empty at the end of the input.

    // These go down to every host.
    signal,  ///< Send signal `value` to each rank.
    pause,   ///< Stop the job, because mpiexec is about to stop.
    resume,  ///< Continue the job, because mpiexec has been continued.
    /// Send signal `value` to every process. If `detail` is set, the terminal has already sent it on mpiexec's host.
    terminate,
    /// Send query number `value` to each rank (job/supervision.hpp). If `detail` is set, it is for a status, and the
    /// ranks that do not answer are to be inspected.
    query,
    release_sends,
    notices,  ///< See notice_message.hpp.
    kill,

    // These go up to mpiexec, and are about a host.
    prepared,     ///< Host `subject` has found its programs. The bytes identify its machine.
    failed,       ///< `value` is the exit code for the job, and the bytes say why.
    fell_back,    ///< A host has done without the scheduler's command, or a variable's CPUs. The bytes say why.
    input_taken,  ///< The reading rank's pipe has taken the last `input`.

    // These are about host `subject` too, in a job that tolerates failures.
    pulse,        ///< `value` is the host's time, and `serial` acknowledges.
    listening,    ///< `value` is the daemon's port, and the bytes are its address if it knows that.
    branch_lost,  ///< The link to the hosts from `subject` to before `value` has ended. The bytes may say why.
    done,         ///< The host's last message.
    host_lost,    ///< This comes only from the HostMonitor. The bytes say why.

    // These go up to mpiexec, and are about rank `subject`. See FailureTracker.
    output,       ///< The bytes are output for stream `value`. They are empty at the end of the output.
    bound,        ///< The rank has started as process `value`. The bytes list its CPUs, if it is bound.
    initialized,  ///< `value` is the round, or 0 for a session. `detail` is the process id.
    finalized,
    // Only a job that tolerates failures has these three. `value` is the round.
    claimed,      ///< The rank has begun a round after the first.
    ended,        ///< The rank's MPI process has ended. `detail` is set if its fate is job::Fate::finalized.
    unreachable,  ///< The bytes are the name of a process that the rank cannot reach, and then the cause. `detail` is
                  ///< set if the process is outside the job's family.
    // These two are also only for such a job. See launcher/family/family.hpp.
    spawn,         ///< The bytes are a job::SpawnRequest.
    cancel_spawn,  ///< The bytes are a job's id, as text.

    // These are also about rank `subject`, and are sent after whatever the rank has printed.
    aborted,     ///< `value` is the exit code, and the bytes are the reason.
    crashed,     ///< The bytes are the stack of a rank that is about to die.
    rank_state,  ///< The bytes are a job::RankState and a rank report.
    inspected,   ///< The bytes are a job::RankInspector's report.
    finding,     ///< The bytes are a key, a zero and an explanation.
    checked,
    recording,  ///< The bytes are a snapshot. See job/recordings.hpp.
    disconnected,
    exited,  ///< `value` is the status from waitpid, and `detail` the number of rounds that the rank has begun.
  };

  Kind kind = Kind::heartbeat;
  std::int32_t subject = 0;
  std::int32_t value = 0;
  std::int32_t detail = 0;
  std::string bytes{};
  // A job that tolerates failures numbers its messages.
  std::int32_t origin = 0;  ///< The host that has numbered a message on its way up.
  std::uint64_t serial = 0;

  bool operator==(const TreeMessage&) const = default;
};

constexpr bool is_numbered_downward(TreeMessage::Kind kind) {
  return kind >= TreeMessage::Kind::start && kind <= TreeMessage::Kind::kill;
}
constexpr bool is_numbered_upward(TreeMessage::Kind kind) {
  return kind == TreeMessage::Kind::card || (kind >= TreeMessage::Kind::prepared && kind != TreeMessage::Kind::pulse);
}

/// The limit on the bytes of a message. A job's description comes closest to it, with the arguments, the environment
/// and the ranks' hosts.
inline constexpr std::size_t largest_message = 64 << 20;

/// The bytes of output to one stream that a host, or a branch of the tree, sends before it waits for `output_credit`.
inline constexpr std::int64_t output_window = 256 << 10;

void put_frame(std::string& bytes, const TreeMessage& message);
/// Removes a frame from the front of the bytes, or returns nothing if the frame is incomplete. Throws an Error if the
/// bytes are not a frame.
std::optional<TreeMessage> take_frame(std::string_view& bytes);

}  // namespace starling::launcher
