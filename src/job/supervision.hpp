// The protocol between a rank's hang watchdog (diagnosis/watchdog.hpp) and its supervisor (supervision/supervisor.hpp),
// and the proof of a deadlock. It also carries the checker's findings. It is the same under every launcher, and only a
// singleton has no supervisor.
//
// A deadlock is proved by counting frames. Each rank gives a balance: the frames that it has sent, less those that it
// has handled, each weighted by a hash of its sender and receiver. Barring a collision of 64-bit hashes, the balances
// add up to zero only if, for every pair of ranks, the frames counted as sent equal those counted as handled.
//
// Suppose that the balances add up to zero, that each was taken while its rank was blocked, and that some ranks wake
// later all the same. Take the first of them. The frame that woke it came from a rank that had not yet woken, so the
// sender's balance counts that frame and the receiver's does not, and the sum was not zero after all. Hence no rank
// wakes, and it does not matter when each balance was taken, or how late it arrives.
//
// In a job that tolerates failures a notice (failures.hpp) can wake a rank too. There a balance leaves out the peers
// that have ended, and counts only if its rank had handled every notice that mpiexec knows of. All the ranks then leave
// out the same peers, whose frames they ignore, and the proof holds among the rest.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/little_endian.hpp"
#include "base/text.hpp"

namespace starling::job {

struct RankState {
  enum class Activity : std::uint32_t {
    active,    ///< The rank is not waiting.
    blocked,   ///< Only a frame can wake the rank, unless `may_wake_externally` is set.
    finished,  ///< The rank has left MPI, and its balance is final.
  };

  /// As `query`, this marks a state that only names a silent peer.
  static constexpr std::uint32_t silent_peer_notice = UINT32_MAX;

  base::LittleEndian<std::uint64_t> balance = 0;
  base::LittleEndian<std::uint32_t> query = 0;  ///< The query that this state answers, or zero if it is unsolicited.
  base::LittleEndian<Activity> activity = Activity::active;
  base::LittleEndian<std::uint32_t> notices = 0;  ///< How many notices the rank has handled.
  /// Whether another thread, another job or a generalized request may end the wait.
  std::uint8_t may_wake_externally = 0;
  std::uint8_t long_idle = 0;    ///< Whether the rank has been idle for longer than STARLING_IDLE_WARNING.
  std::uint8_t holds_sends = 0;  ///< Whether the rank has held sends. See check/held_sends.hpp.
  std::uint8_t keep_job = 0;     ///< Whether STARLING_ON_DEADLOCK is "wait".
  /// In a notice or a reply, a rank that does not answer over the network. See launcher/diagnosis/reachability.hpp.
  base::LittleEndian<std::int32_t> silent_peer = -1;
  base::LittleEndian<std::int32_t> silence_timeout = 0;  ///< STARLING_UNREACHABLE_TIMEOUT, in a notice.
};

/// A state as it travels. In a reply to a query, a rank report (rank_report.hpp) follows it.
struct ReportedState {
  RankState state;
  std::string_view report;

  /// Returns nothing if there are too few bytes. The report is a view of the bytes.
  static std::optional<ReportedState> parse(std::string_view bytes);
};

/// What the supervisor has asked of this rank since the last call of take_supervisor_requests().
struct SupervisorRequests {
  std::uint32_t query = 0;  ///< The number of the latest query that awaits a reply, or zero.
  bool release_sends = false;
};

bool supervised();

/// Returns a descriptor that is readable when the supervisor may have sent a request, or -1 if no request can come.
int supervisor_descriptor();
SupervisorRequests take_supervisor_requests();

/// Says that a report is coming in reply to the latest query, so that this rank need not be inspected from outside.
void report_answering();

/// About 2,000 bytes of a report are kept.
void report_rank_state(const RankState& rank_state, std::string_view report = {});

/// Leaves a report of what this rank polls for, in case a query finds it between two polls.
void report_poll(std::string_view report);

/// Reports a finding of STARLING_CHECK for printing. Of the findings that have the same key, the first is printed.
void report_finding(std::string_view key, std::string_view explanation);

/// Says that this process will report no more findings.
void report_checked();

// The text of a finding and of the summary, which is the same whether a supervisor or a rank prints it.
inline std::string finding_line(int rank, std::string_view explanation) {
  return base::format("check: rank {}: {}", rank, explanation);
}
inline std::string findings_summary(int count) {
  return count == 0 ? "check: no findings" : base::format("check: {} finding{}", count, count == 1 ? "" : "s");
}

}  // namespace starling::job
