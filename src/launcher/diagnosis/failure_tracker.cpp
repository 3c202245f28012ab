#include "launcher/diagnosis/failure_tracker.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "job/protocol.hpp"
#include "job/rank_set.hpp"

namespace starling::launcher {
namespace {

constexpr int signal_exit_base = 128;

/// Names the signals that can kill a process, except the real-time ones. The C library has sigabbrev_np only from
/// glibc 2.32.
std::string_view signal_name(int signal) {
  static constexpr auto names = std::to_array<std::pair<int, std::string_view>>(
      {{SIGHUP, "HUP"},       {SIGINT, "INT"},   {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},       {SIGTRAP, "TRAP"},
       {SIGABRT, "ABRT"},     {SIGBUS, "BUS"},   {SIGFPE, "FPE"},   {SIGKILL, "KILL"},     {SIGUSR1, "USR1"},
       {SIGSEGV, "SEGV"},     {SIGUSR2, "USR2"}, {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"},     {SIGTERM, "TERM"},
       {SIGSTKFLT, "STKFLT"}, {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGVTALRM, "VTALRM"}, {SIGPROF, "PROF"},
       {SIGPOLL, "POLL"},     {SIGPWR, "PWR"},   {SIGSYS, "SYS"}});
  for (const auto& [number, name] : names) {
    if (number == signal) return name;
  }
  return {};
}

std::string describe_death(int status) {
  const int signal = WTERMSIG(status);
  const std::string_view name = signal_name(signal);
  return base::format(" was killed by signal {} ({}{}){}", signal, name.empty() ? "" : base::format("SIG{}: ", name),
                      ::strsignal(signal), WCOREDUMP(status) ? " and dumped core" : "");
}

std::string describe_exit(int code, bool in_mpi) {
  return base::format(" exited{}{}", code == 0 ? "" : base::format(" with code {}", code),
                      in_mpi ? " without calling MPI_Finalize" : "");
}

}  // namespace

void FailureTracker::initialized(int rank, int round) {
  if (suspect_ == rank) blame_suspect();
  stacks_.erase(rank);  // A wrapper has let the crash of an earlier program pass.
  const bool new_round = round > ranks_[most_advanced_].round;
  ranks_[rank] = {.round = round, .in_mpi = true, .exited = ranks_[rank].exited};
  if (new_round) most_advanced_ = rank;
  if (new_round && tolerant()) tolerate_absences();
  check_missing_init();
}

void FailureTracker::began_session(int rank) {
  if (suspect_ == rank) blame_suspect();
  ranks_[rank].in_mpi = true;
}

void FailureTracker::finalized(int rank) {
  ranks_[rank].in_mpi = false;
  ranks_[rank].finalized = true;
}

void FailureTracker::aborted(int rank, int exit_code, std::string_view reason) {
  must_end_ = true;
  blame(rank, job::exit_status(exit_code), base::format(": {}", reason));
}

void FailureTracker::disconnected(int rank) {
  if (!ranks_[rank].in_mpi) return;
  if (tolerant()) return tolerate(rank, 1, " ended without calling MPI_Finalize");
  must_end_ = true;
  if (!outcome_ && !suspect_) suspect_ = rank;
}

void FailureTracker::exited(int rank, int status) {
  if (std::exchange(ranks_[rank].exited, true)) return;
  --running_;
  if (tolerant()) return tolerate_exit(rank, status);
  if (suspect_ == rank) suspect_.reset();
  const Rank& state = ranks_[rank];
  const int code = WIFSIGNALED(status) ? signal_exit_base + WTERMSIG(status) : WEXITSTATUS(status);
  if (WIFSIGNALED(status)) {
    blame(rank, code, describe_death(status), true);
  } else if (code != 0 || state.in_mpi) {
    blame(rank, code == 0 ? 1 : code, describe_exit(code, state.in_mpi));
  }
  // Nobody can be waiting for a rank that has finalised, so its failure leaves the others to finish their work.
  if (state.in_mpi || (code != 0 && state.round == 0)) must_end_ = true;

  if (!least_advanced_exited_ || state.round < ranks_[*least_advanced_exited_].round) least_advanced_exited_ = rank;
  check_missing_init();
}

void FailureTracker::blame_suspect() {
  if (const auto rank = std::exchange(suspect_, std::nullopt)) {
    blame(*rank, 1, " exited without calling MPI_Finalize");
  }
}

void FailureTracker::failed(int exit_code, std::string text) {
  if (std::exchange(must_end_, true)) return;
  if (!outcome_) outcome_ = {exit_code};
  reports_.push_back(std::move(text));
}

void FailureTracker::interrupted(int signal) {
  must_end_ = true;
  suspect_.reset();  // The same signal may have killed the suspect before it reached mpiexec.
  if (!outcome_) outcome_ = {signal_exit_base + signal, signal};
}

void FailureTracker::blame(int rank, int exit_code, std::string_view text, bool name_host) {
  if (outcome_ || suspect_) return;
  outcome_ = {exit_code};
  reports_.push_back(name_of(rank, name_host) + std::string(text) + take_stack(rank));
}

std::string FailureTracker::take_stack(int rank) {
  auto crash = stacks_.extract(rank);
  if (!crash) return {};
  const auto [first, is_new] = reported_stacks_.try_emplace(std::move(crash.mapped()), rank);
  return is_new ? first->first : base::format(", with the same stack as rank {}", first->second);
}

std::string FailureTracker::name_of(int rank, bool name_host) const {
  const std::string host_text =
      name_host || host_names_.size() > 1 ? " on " + host_names_[hosts_.host_of(job::Process{rank})] : "";
  return base::format("rank {}{}", rank, host_text);
}

std::optional<std::string> FailureTracker::take_report() {
  if (reports_.empty()) return std::nullopt;
  std::string report = std::move(reports_.front());
  reports_.pop_front();
  return report;
}

FailureTracker::Outcome FailureTracker::outcome() const {
  const bool any_survivor =
      relatives_code_ || std::ranges::any_of(ranks_, [](const Rank& rank) { return rank.finalized && !rank.dead; });
  const bool deaths_count = first_death_code_ && (!any_survivor || tolerance_ == job::FaultTolerance::mpich);
  Outcome outcome = outcome_.value_or(Outcome{deaths_count ? *first_death_code_ : relatives_code_.value_or(0)});
  outcome.any_survivor = any_survivor;
  return outcome;
}

void FailureTracker::relative_survived(int exit_code) {
  if (relatives_code_.value_or(0) == 0) relatives_code_ = exit_code;
}

void FailureTracker::tolerate_exit(int rank, int status) {
  const Rank& state = ranks_[rank];
  if (state.dead) return;  // This is the status of a wrapper.
  if (WIFSIGNALED(status)) return tolerate(rank, signal_exit_base + WTERMSIG(status), describe_death(status), true);
  const int code = WEXITSTATUS(status);
  if (state.in_mpi || (code != 0 && !state.finalized)) {
    tolerate(rank, code == 0 ? 1 : code, describe_exit(code, state.in_mpi));
  } else if (code != 0 && tolerance_ == job::FaultTolerance::mpich) {
    report_death(code, {}, state.end_order);  // There every failure sets the exit code, and none is printed.
  } else if (code != 0) {
    blame(rank, code, describe_exit(code, false));
  } else if (state.round < ranks_[most_advanced_].round) {
    tolerate(rank, 1, " exited without calling MPI_Init");
  } else {
    left_early_.push_back(rank);
  }
}

void FailureTracker::tolerate_absences() {
  for (const int rank : std::exchange(left_early_, {})) tolerate(rank, 1, " exited without calling MPI_Init");
}

void FailureTracker::tolerate(int rank, int exit_code, std::string_view text, bool name_host) {
  if (std::exchange(ranks_[rank].dead, true)) return;
  report_death(exit_code, name_of(rank, name_host) + std::string(text) + take_stack(rank), ranks_[rank].end_order);
}

void FailureTracker::host_lost(const std::vector<int>& ranks, std::string_view text) {
  std::vector<int> victims;
  for (const int rank : ranks) {
    if (std::exchange(ranks_[rank].exited, true)) continue;
    --running_;
    if (!std::exchange(ranks_[rank].dead, true)) victims.push_back(rank);
  }
  if (victims.empty()) return;
  report_death(1, base::format("{} died with {}", job::RankSet(victims).text(), text));
}

/// Once the job is being ended, deaths follow from that.
void FailureTracker::report_death(int exit_code, std::string text, int end_order) {
  if (must_end_) return;
  if (end_order == 0) end_order = ++ends_;
  if (!first_death_code_ || end_order < first_death_order_) {
    first_death_code_ = exit_code;
    first_death_order_ = end_order;
  }
  if (tolerance_ != job::FaultTolerance::mpich) reports_.push_back(std::move(text));
}

/// Ranks that have initialised would wait for ever for one that never will.
void FailureTracker::check_missing_init() {
  if (!least_advanced_exited_ || ranks_[*least_advanced_exited_].round >= ranks_[most_advanced_].round) return;
  must_end_ = true;
  blame(*least_advanced_exited_, 1,
        base::format(" exited without calling MPI_Init{}, but rank {} called it and needs every rank",
                     ranks_[*least_advanced_exited_].round > 0 ? " for the next program" : "", most_advanced_));
}

}  // namespace starling::launcher
