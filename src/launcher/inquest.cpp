#include "launcher/inquest.hpp"

#include "base/text.hpp"
#include "job/account.hpp"

namespace starling::launcher {

using job::Standing;
using Action = Inquest::Conclusion::Action;

void Inquest::Totals::add(const Standing& standing, bool has_exited, int sign) {
  if (!has_exited && standing.state != Standing::State::blocked) return;
  ranks += sign;
  exited += has_exited ? sign : 0;
  may_be_helped += standing.may_be_helped ? sign : 0;
  long_idle += standing.long_idle || has_exited ? sign : 0;
  holding_sends += standing.holds_sends ? sign : 0;
  keeping_job += standing.keep_job ? sign : 0;
  balance += sign * static_cast<std::uint64_t>(standing.balance);
}

void Inquest::update(int rank, auto change) {
  Rank& changed = ranks_[rank];
  unasked_.add(changed.standing, changed.exited, -1);
  in_mpi_ -= changed.in_mpi();
  change(changed);
  in_mpi_ += changed.in_mpi();
  unasked_.add(changed.standing, changed.exited, +1);
  if (judge(unasked_) != Finding::nothing) ask();
}

void Inquest::initialized(int rank, int process_id) {
  update(rank, [&](Rank& changed) { changed = {.standing = {}, .process_id = process_id}; });
}

void Inquest::exited(int rank) {
  answers_.erase(rank);
  update(rank, [](Rank& changed) { changed.exited = true; });
}

void Inquest::heard(int rank, const Standing& standing, std::string_view account) {
  if (standing.question == 0) return update(rank, [&](Rank& changed) { changed.standing = standing; });
  if (std::cmp_not_equal(std::uint32_t{standing.question}, question_)) return;
  answers_[rank] = {standing, std::string(account)};
  if (std::ssize(answers_) + unasked_.exited == std::ssize(ranks_)) conclude();
}

void Inquest::ask() {
  ++question_;
  question_is_new_ = true;
  answers_.clear();
}

std::optional<int> Inquest::take_question() {
  return std::exchange(question_is_new_, false) ? std::optional(question_) : std::nullopt;
}

Inquest::Finding Inquest::judge(const Totals& totals) const {
  if (totals.ranks < std::ssize(ranks_) || totals.exited == totals.ranks) return Finding::nothing;
  Finding finding = Finding::nothing;
  if (totals.balance == 0 && totals.may_be_helped == 0) {
    finding = totals.holding_sends > 0 ? Finding::needs_buffering : Finding::deadlock;
  } else if (totals.long_idle == totals.ranks && (totals.balance == 0 || totals.exited > 0)) {
    // What was sent to a rank that has exited will never be handled, and cannot be told from what is on its way.
    finding = Finding::suspicion;
  }
  return reported_[static_cast<int>(finding)] ? Finding::nothing : finding;
}

void Inquest::conclude() {
  Totals totals;
  for (const auto& [rank, answer] : answers_) totals.add(answer.standing, false, +1);
  for (const Rank& rank : ranks_) {
    if (rank.exited) totals.add(rank.standing, true, +1);
  }
  const Finding finding = judge(totals);
  // A rank may have answered before another came to a mismatched collective, which it would rather report.
  const bool proved_before = std::exchange(proved_, finding == Finding::deadlock);
  if (proved_ && !proved_before) return ask();
  reported_[static_cast<int>(finding)] = true;
  if (finding == Finding::needs_buffering) {
    conclusion_ = {Action::release_sends,
                   base::format("check: unless a standard send is buffered, which MPI does not promise, every rank "
                                "waits for ever:\n{}Sends are buffered from here on. If the program then goes on, it "
                                "works only because of that: "
                                "post the receives first, or use MPI_Sendrecv.",
                                accounts(false))};
  } else if (finding == Finding::deadlock) {
    const bool keep = totals.keeping_job > 0;
    conclusion_ = {keep ? Action::none : Action::end_job,
                   base::format("deadlock: every rank is waiting, and no message is on its way.\n{}{}", accounts(keep),
                                keep ? "The job is left as it is, for a debugger."
                                     : "To keep such a job for a debugger, set STARLING_ON_DEADLOCK=wait.")};
  } else if (finding == Finding::suspicion) {
    conclusion_ = {
        Action::none,
        base::format("warning: every rank has been waiting for a long time.\n{}The job goes on, since {}.",
                     accounts(true),
                     totals.may_be_helped > 0 ? "another thread, another job or a generalised request may yet act"
                                              : "a message may still be on its way")};
  }
}

std::string Inquest::account_of(int rank) const {
  const Rank& known = ranks_[rank];
  if (const auto answer = answers_.find(rank); answer != answers_.end() && !answer->second.account.empty()) {
    return answer->second.account;
  }
  if (known.exited) return "exited";
  if (known.stopped_at == question_) return "stopped by a signal or a debugger";
  if (known.process_id == 0) return "running, before MPI_Init";
  if (known.standing.state == Standing::State::finished) return "running, after MPI_Finalize";
  // Finding its source line takes a rank up to a tenth of a second of CPU, which on a crowded host may be too long.
  if (known.standing.state == Standing::State::blocked) return "waiting in MPI, but has not yet said for what";
  return "running, and not waiting in MPI";
}

std::string Inquest::accounts(bool with_process_ids) const {
  std::map<int, std::string> accounts;
  for (int rank = 0; const Rank& known : ranks_) {
    std::string& account = accounts[rank] = account_of(rank);
    if (with_process_ids && known.process_id != 0 && !known.exited) {
      const std::string& host = layout_.hosts[hosts_.host_of(job::Process{rank})];
      account.insert(0, job::as_detail(base::format("process {} on {}, ", known.process_id, base::printable(host))));
    }
    ++rank;
  }
  return job::fold(accounts, static_cast<int>(ranks_.size()));
}

std::string Inquest::status() const { return accounts(true); }

}  // namespace starling::launcher
