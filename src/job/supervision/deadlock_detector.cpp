#include "job/supervision/deadlock_detector.hpp"

#include <utility>

#include "base/text.hpp"

namespace starling::job {
namespace {

std::string advice_after_deaths(const RankSet& dead) {
  if (dead.empty()) return "";
  return base::format(
      "The job has lost {}. Only the calls that involve a dead rank fail, so a rank that met the error may have left "
      "the others waiting for it. That rank must call MPIX_Comm_revoke on the communicator, which ends their waits.\n",
      dead.text());
}

}  // namespace

void DeadlockDetector::set_notice_count(std::uint32_t count) {
  if (std::exchange(notice_count_, count) != count) proved_ = false;
}

DeadlockDetector::Diagnosis DeadlockDetector::diagnose(const Totals& totals) const {
  if (totals.ranks != job_size_ || totals.exited == totals.ranks) return Diagnosis::nothing;
  // No rank can have handled more notices than there are, so the sum shows whether each has handled them all.
  if (totals.notices != notice_count_ * (totals.ranks - totals.exited)) return Diagnosis::nothing;
  Diagnosis diagnosis = Diagnosis::nothing;
  if (totals.balance == 0 && totals.may_wake_externally == 0) {
    diagnosis = totals.holding_sends > 0 ? Diagnosis::needs_buffering : Diagnosis::deadlock;
  } else if (totals.long_idle == totals.ranks && (totals.balance == 0 || totals.exited > 0)) {
    // Once a rank has exited the balances need not add up: a frame sent to that rank will never be handled, and cannot
    // be told from a frame in flight.
    diagnosis = Diagnosis::possible_hang;
  }
  return reported_[static_cast<int>(diagnosis)] ? Diagnosis::nothing : diagnosis;
}

DeadlockDetector::Conclusion DeadlockDetector::conclude(const Replies& replies, const RankSet& dead) {
  using Action = Conclusion::Action;
  using Processes = MergedReports::Processes;
  const auto& [totals, reports] = replies;
  const Diagnosis diagnosis = diagnose(totals);
  // A proof must be repeated by a second query. A rank may have replied before another reached a mismatched collective,
  // and that mismatch is the more useful thing for it to report.
  const bool proved_before = std::exchange(proved_, diagnosis == Diagnosis::deadlock);
  if (proved_ && !proved_before) return {Action::query_again};
  reported_[static_cast<int>(diagnosis)] = true;

  if (diagnosis == Diagnosis::needs_buffering) {
    return {Action::release_sends,
            base::format("check: unless a standard send is buffered or a collective returns before all ranks have "
                         "called it, neither of which MPI promises, every rank waits for ever:\n{}From here on both "
                         "are allowed. If the program then goes on, it works only because of that: post the receives "
                         "first, use MPI_Sendrecv, or move the collective.",
                         reports.text(Processes::hidden))};
  }
  if (diagnosis == Diagnosis::deadlock) {
    const bool keep = totals.keeping_job > 0;
    return {keep ? Action::none : Action::end_job,
            base::format("deadlock: every rank is waiting, and no message is on its way.\n{}{}{}",
                         reports.text(keep ? Processes::shown : Processes::hidden), advice_after_deaths(dead),
                         keep ? "The job is left as it is, for a debugger."
                              : "To keep such a job for a debugger, set STARLING_ON_DEADLOCK=wait.")};
  }
  if (diagnosis == Diagnosis::possible_hang) {
    return {Action::none, base::format("warning: every rank has been waiting for a long time.\n{}{}The job goes on, "
                                       "since {}.",
                                       reports.text(Processes::shown), advice_after_deaths(dead),
                                       totals.may_wake_externally > 0
                                           ? "another thread, another job or a generalized request may yet act"
                                           : "a message may still be on its way")};
  }
  return {};
}

}  // namespace starling::job
