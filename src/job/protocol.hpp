// The protocol between a rank and Starling's mpiexec. launcher/daemons/pmi_server.hpp is the server. Under
// another launcher, a rank exchanges the messages of supervision.hpp with its host's leader in the same way.
//
// The environment names the launcher's socket and the rank, so any wrapper may stand between the two. The process
// connects and claims the rank, and gets a reply at once. It then keeps the connection until it exits, and for that
// long the rank is taken: its children, which inherit the environment, are refused and become jobs of one. Once the
// connection has closed, the next claim joins the next job, which is how `sh -c './a; ./b'` runs two jobs in a row.
// Each of those jobs is called a round.
#pragma once

#include <array>
#include <cstdint>

#include "base/little_endian.hpp"
#include "job/job.hpp"
#include "job/supervision.hpp"

namespace starling::job {

using base::LittleEndian;

inline constexpr const char* launcher_variable = "STARLING_LAUNCHER";
inline constexpr const char* rank_variable = "STARLING_RANK";
inline constexpr const char* size_variable = "STARLING_SIZE";  ///< Only for scripts to read.
/// This gives a spawned job its parent's port. The port is not on mpiexec's command line, which every user can read.
inline constexpr const char* parent_port_variable = "STARLING_PARENT_PORT";
/// These variables are not settings, since no user gives them.
inline constexpr std::array job_variables{launcher_variable, rank_variable, size_variable, parent_port_variable};

// What mpiexec's options set for the ranks.
inline constexpr const char* error_handler_variable = "STARLING_INITIAL_ERRHANDLER";
inline constexpr const char* memory_kinds_variable = "STARLING_MEMORY_ALLOC_KINDS";
inline constexpr const char* universe_variable = "STARLING_UNIVERSE_SIZE";
inline constexpr const char* check_variable = "STARLING_CHECK";
inline constexpr const char* profile_variable = "STARLING_PROFILE";

inline constexpr std::array<std::string_view, 3> error_handler_names{"mpi_errors_are_fatal", "mpi_errors_abort",
                                                                     "mpi_errors_return"};

/// The variables through which tasks find other launchers. mpiexec clears them, so a process that has one was started
/// by a launcher that a rank has run, and belongs to that launcher's job.
inline constexpr std::array foreign_launcher_variables{"PMI_FD", "PMIX_NAMESPACE"};

/// A message from a rank to its supervisor. mpiexec closes the connection if it does not understand the message.
struct RankMessage {
  enum class Kind : std::uint32_t {
    claim,
    initialized,
    finalized,
    abort,
    crash,  ///< The bytes are what the report of the rank's death is to end with.
    publish,
    look_up,
    rank_state,
    finding,
    checked,
    answering,
    poll_note,
    recording,          ///< The file of the rank's recording is attached. See recordings.hpp.
    recordings_wanted,  ///< This is never sent to mpiexec, which outlives the ranks.
    // These are sent only in a job that tolerates failures.
    leaving,  ///< The process is exiting in good order.
    unreachable,
    spawn,        ///< A file that holds a SpawnRequest is attached. `value` is its size.
    cancel_spawn  ///< The bytes are a job's id, as text.
  };

  /// This must change whenever this file's structures do.
  static constexpr std::uint32_t current_version = 8;

  LittleEndian<std::uint32_t> version = current_version;
  LittleEndian<Kind> kind = Kind::claim;
  /// By kind, this is the rank that is claimed or looked up, an exit code, whether the rank has begun a session rather
  /// than the world model, or the number of bytes in use.
  LittleEndian<std::int32_t> value = 0;
  /// By kind, this is an abort's reason, which ends at the first zero if it has one; a card; a RankState followed by a
  /// rank report; a poll's rank report; a finding's key, a zero and its explanation; or an UnreachableProcess followed
  /// by the cause.
  std::array<char, 2036> bytes{};

  /// The bytes in use. Returns nothing if `value` is a size that the message cannot hold.
  [[nodiscard]] std::optional<std::string_view> payload() const;
  /// Returns nothing unless this is a whole `rank_state`.
  [[nodiscard]] std::optional<ReportedState> rank_state() const;
};
static_assert(sizeof(RankMessage) == 2048);

struct UnreachableProcess {
  LittleEndian<std::uint64_t> job = 0;
  LittleEndian<std::int64_t> rank = 0;
  LittleEndian<std::uint64_t> unrelated =
      0;  ///< Whether it is outside the family, so that no launcher will tell of it.
};

/// The reply to a claim. Unless the rank is taken, two files are attached: the host's shared memory, and the runs of
/// the job's HostMap.
struct ClaimReply {
  LittleEndian<std::uint64_t> id = 0;
  LittleEndian<std::uint64_t> family = 0;
  LittleEndian<std::int32_t> size = 0;
  LittleEndian<std::int32_t> application = 0;
  LittleEndian<std::uint32_t> runs = 0;
  LittleEndian<std::uint8_t> oversubscribed = 0;
  LittleEndian<std::uint8_t> spawned = 0;
  LittleEndian<std::uint8_t> taken = 0;
  /// If this is set, the next message is a `notice` with the file of the host's NoticeLog attached.
  LittleEndian<std::uint8_t> tolerates_failures = 0;
};
static_assert(sizeof(ClaimReply) == 32);

/// A message to a rank. mpiexec sends none until it has granted the claim.
struct SupervisorMessage {
  enum class Kind : std::uint32_t {
    card,  ///< The answer to a look-up, once the rank has published. It is empty if the rank never will.
    query,
    release_sends,
    recordings_written,
    notice,  ///< The log has grown. This only wakes the rank, and is left out if another message is still unread.
  };

  LittleEndian<Kind> kind = Kind::card;
  LittleEndian<std::uint32_t> value = 0;  ///< The card's size, or the query's number.
  std::array<std::byte, largest_card> bytes{};
};

/// The runs go in a file, because there may be as many runs as ranks, which is too many for a message.
base::Descriptor store_runs(const std::vector<HostMap::Run>& runs);
std::vector<HostMap::Run> load_runs(const base::Descriptor& file, std::size_t count);

std::uint64_t random_id();

/// An exit status keeps only eight bits, which must not turn a failure into a success.
constexpr int exit_status(int exit_code) {
  const int status = exit_code & 0xff;
  return status == 0 && exit_code != 0 ? 1 : status;
}

}  // namespace starling::job
