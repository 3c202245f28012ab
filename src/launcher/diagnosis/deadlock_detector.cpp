#include "launcher/diagnosis/deadlock_detector.hpp"

#include "base/text.hpp"
#include "job/rank_report.hpp"

namespace starling::launcher {

using job::RankState;
using Action = DeadlockDetector::Conclusion::Action;

void DeadlockDetector::Totals::add(const RankState& rank_state, bool has_exited, int sign) {
  if (!has_exited && rank_state.activity != RankState::Activity::blocked) return;
  ranks += sign;
  exited += has_exited ? sign : 0;
  may_wake_externally += rank_state.may_wake_externally ? sign : 0;
  long_idle += rank_state.long_idle || has_exited ? sign : 0;
  holding_sends += rank_state.holds_sends ? sign : 0;
  keeping_job += rank_state.keep_job ? sign : 0;
  balance += sign * static_cast<std::uint64_t>(rank_state.balance);
  if (!has_exited) notices += sign * static_cast<std::int64_t>(std::uint32_t{rank_state.notices});
}

void DeadlockDetector::update(int rank, auto change) {
  Rank& changed = ranks_[rank];
  unsolicited_.add(changed.rank_state, changed.exited, -1);
  in_mpi_ -= changed.in_mpi();
  change(changed);
  in_mpi_ += changed.in_mpi();
  unsolicited_.add(changed.rank_state, changed.exited, +1);
  if (diagnose(unsolicited_) != Diagnosis::nothing) start_query();
}

void DeadlockDetector::initialized(int rank, int process_id) {
  update(rank, [&](Rank& changed) { changed = {.rank_state = {}, .process_id = process_id}; });
}

void DeadlockDetector::exited(int rank) {
  replies_.erase(rank);
  update(rank, [](Rank& changed) { changed.exited = changed.wrapper_exited = true; });
}

void DeadlockDetector::ended(int rank, job::Fate fate) {
  replies_.erase(rank);
  update(rank, [&](Rank& changed) {
    changed.rank_state = {};
    changed.exited = true;
    changed.dead = fate == job::Fate::failed;
  });
}

void DeadlockDetector::round_begun() {
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    if (ranks_[rank].exited && !ranks_[rank].wrapper_exited) update(rank, [](Rank& changed) { changed = {}; });
  }
}

void DeadlockDetector::set_notice_count(std::uint32_t count) {
  if (std::exchange(notice_count_, count) != count) proved_ = false;
}

void DeadlockDetector::state_reported(int rank, const RankState& rank_state, std::string_view report) {
  if (rank_state.query == 0) return update(rank, [&](Rank& changed) { changed.rank_state = rank_state; });
  if (std::cmp_not_equal(std::uint32_t{rank_state.query}, query_)) return;
  replies_[rank] = {rank_state, std::string(report)};
  if (std::ssize(replies_) + unsolicited_.exited == std::ssize(ranks_)) conclude();
}

void DeadlockDetector::start_query() {
  ++query_;
  query_is_new_ = true;
  replies_.clear();
}

std::optional<int> DeadlockDetector::take_query() {
  return std::exchange(query_is_new_, false) ? std::optional(query_) : std::nullopt;
}

DeadlockDetector::Diagnosis DeadlockDetector::diagnose(const Totals& totals) const {
  if (totals.ranks < std::ssize(ranks_) || totals.exited == totals.ranks) return Diagnosis::nothing;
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

void DeadlockDetector::conclude() {
  Totals totals;
  for (const auto& [rank, reply] : replies_) totals.add(reply.rank_state, false, +1);
  for (const Rank& rank : ranks_) {
    if (rank.exited) totals.add(rank.rank_state, true, +1);
  }
  const Diagnosis diagnosis = diagnose(totals);
  // A proof must be repeated by a second query. A rank may have replied before another reached a mismatched collective,
  // and that mismatch is the more useful thing for it to report.
  const bool proved_before = std::exchange(proved_, diagnosis == Diagnosis::deadlock);
  if (proved_ && !proved_before) return start_query();
  reported_[static_cast<int>(diagnosis)] = true;
  if (diagnosis == Diagnosis::needs_buffering) {
    conclusion_ = {Action::release_sends,
                   base::format("check: unless a standard send is buffered, which MPI does not promise, every rank "
                                "waits for ever:\n{}Sends are buffered from here on. If the program then goes on, it "
                                "works only because of that: "
                                "post the receives first, or use MPI_Sendrecv.",
                                reports(false))};
  } else if (diagnosis == Diagnosis::deadlock) {
    const bool keep = totals.keeping_job > 0;
    conclusion_ = {keep ? Action::none : Action::end_job,
                   base::format("deadlock: every rank is waiting, and no message is on its way.\n{}{}{}", reports(keep),
                                advice_after_deaths(),
                                keep ? "The job is left as it is, for a debugger."
                                     : "To keep such a job for a debugger, set STARLING_ON_DEADLOCK=wait.")};
  } else if (diagnosis == Diagnosis::possible_hang) {
    conclusion_ = {
        Action::none,
        base::format("warning: every rank has been waiting for a long time.\n{}{}The job goes on, since {}.",
                     reports(true), advice_after_deaths(),
                     totals.may_wake_externally > 0 ? "another thread, another job or a generalized request may yet act"
                                                    : "a message may still be on its way")};
  }
}

std::string DeadlockDetector::advice_after_deaths() const {
  std::vector<int> dead;
  for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
    if (ranks_[rank].dead) dead.push_back(rank);
  }
  if (dead.empty()) return "";
  return base::format(
      "Rank{} {} died earlier. Only the calls that involve a dead rank fail, so a rank that met the error may have "
      "left "
      "the others waiting for it. That rank must call MPIX_Comm_revoke on the communicator, which ends their waits.\n",
      dead.size() > 1 ? "s" : "", job::as_ranges(dead));
}

std::string DeadlockDetector::report_of(int rank) const {
  const Rank& known = ranks_[rank];
  if (const auto reply = replies_.find(rank); reply != replies_.end() && !reply->second.report.empty()) {
    return reply->second.report;
  }
  if (known.exited) return known.dead ? "dead" : "exited";
  if (known.stopped_at == query_) return "stopped by a signal or a debugger";
  if (known.process_id == 0) return "running, before MPI_Init";
  if (known.rank_state.activity == RankState::Activity::finished) return "running, after MPI_Finalize";
  // A rank needs up to a tenth of a second of CPU to find its source line, so on an oversubscribed host it may reply
  // late.
  if (known.rank_state.activity == RankState::Activity::blocked) return "waiting in MPI, but has not yet said for what";
  return "running, and not waiting in MPI";
}

std::string DeadlockDetector::reports(bool with_process_ids) const {
  std::map<int, std::string> reports;
  for (int rank = 0; const Rank& known : ranks_) {
    std::string& report = reports[rank] = report_of(rank);
    if (with_process_ids && known.process_id != 0 && !known.exited) {
      const std::string& host = rank_map_.hosts[hosts_.host_of(job::Process{rank})];
      report.insert(0, job::as_detail(base::format("process {} on {}, ", known.process_id, base::printable(host))));
    }
    ++rank;
  }
  return job::merge_reports(reports, static_cast<int>(ranks_.size()));
}

std::string DeadlockDetector::status() const { return reports(true); }

}  // namespace starling::launcher
