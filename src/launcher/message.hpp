// What travels along the tree of a job's hosts, and its form between two of them.
//
// A frame is five 32-bit numbers, high byte first (kind, subject, value, detail and the size of the bytes), then the
// bytes, then a newline, without which srun would hold it back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace starling::launcher {

struct Message {
  enum class Kind : std::int32_t {
    // Between two neighbours.
    heartbeat,
    hello,       ///< Up: the daemon's release, in bytes.
    assignment,  ///< Down: the daemon is host `subject`, and answers for all before `value`. See assignment.hpp.
    finished,    ///< Up: nothing of the job is left on those hosts, and nothing more will be said.
    printed,     ///< Down: `detail` more bytes of output to stream `value` have been dealt with.

    // Towards the host of rank `subject`, and back. `value` is the round.
    look_up,
    card,  ///< Empty if the rank will never publish one.

    // Down to one host.
    start,  ///< Host `subject` is on a machine with `value` ranks, of which `detail` come before its own.
    input,  ///< For rank 0. Empty at the end.

    // Down to every host.
    signal,     ///< Signal `value` for each rank.
    pause,      ///< mpiexec is about to stop, and so is the job.
    resume,     ///< Both go on.
    terminate,  ///< Signal `value` for every process. If `detail` is set, the terminal has sent it to those it can.
    question,   ///< Number `value`, for each rank. See job/supervision.hpp.
    release_sends,
    kill,

    // Up to mpiexec, about a host.
    prepared,     ///< Host `subject` has found its programs. The bytes tell one machine from another.
    failed,       ///< `value` is the exit code for the job, and the bytes say why.
    input_taken,  ///< Rank 0's pipe has taken the last `input`.

    // Up to mpiexec, about rank `subject`. See Verdict.
    output,       ///< To stream `value`. Empty at the end.
    initialized,  ///< In round `value`, or with 0, a session. `detail` is the process id.
    finalized,

    // The same, and after whatever the rank has printed.
    aborted,   ///< With exit code `value`, for the reason in the bytes.
    standing,  ///< The bytes are a job::Standing and an account.
    stopped,   ///< It cannot answer the last question.
    finding,   ///< The bytes are a key, a zero and an explanation.
    checked,
    left,
    exited,  ///< With status `value`.
  };

  Kind kind = Kind::heartbeat;
  std::int32_t subject = 0;
  std::int32_t value = 0;
  std::int32_t detail = 0;
  std::string bytes{};

  bool operator==(const Message&) const = default;
};

/// Bytes in a message. An assignment comes closest, with the arguments, the environment and the ranks' hosts.
inline constexpr std::size_t largest_message = 64 << 20;

/// Bytes of output to one stream that a host, or a branch of the tree, sends before it waits for `printed`.
inline constexpr std::int64_t output_window = 256 << 10;

void put_number(std::string& bytes, std::int32_t number);
/// Removes it from the bytes. An Error if they are too few.
std::int32_t take_number(std::string_view& bytes);

void put_frame(std::string& bytes, const Message& message);
/// Removes it from the bytes, unless part of it is still to come. An Error if they are not a frame.
std::optional<Message> take_frame(std::string_view& bytes);

[[noreturn]] void fail_garbled();

}  // namespace starling::launcher
