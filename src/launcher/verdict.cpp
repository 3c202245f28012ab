#include "launcher/verdict.hpp"

#include <sys/wait.h>

#include <cstring>

#include "base/text.hpp"
#include "job/protocol.hpp"

namespace starling::launcher {
namespace {

constexpr int signal_exit_base = 128;

std::string describe_death(int status) {
  const int signal = WTERMSIG(status);
  const char* name = ::sigabbrev_np(signal);
  return base::format(" was killed by signal {} ({}{}){}", signal, name ? base::format("SIG{}: ", name) : "",
                      ::strsignal(signal), WCOREDUMP(status) ? " and dumped core" : "");
}

}  // namespace

void Verdict::initialized(int rank, int round) {
  if (suspect_ == rank) settle();
  ranks_[rank] = {round, true};
  if (round > ranks_[leader_].round) leader_ = rank;
  check_attendance();
}

void Verdict::began_session(int rank) {
  if (suspect_ == rank) settle();
  ranks_[rank].in_mpi = true;
}

void Verdict::aborted(int rank, int exit_code, std::string_view reason) {
  doomed_ = true;
  blame(rank, job::exit_status(exit_code), base::format(": {}", reason));
}

void Verdict::left(int rank) {
  if (!ranks_[rank].in_mpi) return;
  doomed_ = true;
  if (!outcome_ && !suspect_) suspect_ = rank;
}

void Verdict::exited(int rank, int status) {
  --running_;
  if (suspect_ == rank) suspect_.reset();
  const Rank& state = ranks_[rank];
  const int code = WIFSIGNALED(status) ? signal_exit_base + WTERMSIG(status) : WEXITSTATUS(status);
  if (WIFSIGNALED(status)) {
    blame(rank, code, describe_death(status), true);
  } else if (code != 0 || state.in_mpi) {
    blame(rank, code == 0 ? 1 : code,
          base::format(" exited{}{}", code == 0 ? "" : base::format(" with code {}", code),
                       state.in_mpi ? " without calling MPI_Finalize" : ""));
  }
  // Nobody can be waiting for a rank that has finalised, so its failure leaves the others to finish their work.
  if (state.in_mpi || (code != 0 && state.round == 0)) doomed_ = true;

  if (!absentee_ || state.round < ranks_[*absentee_].round) absentee_ = rank;
  check_attendance();
}

void Verdict::settle() {
  if (const auto rank = std::exchange(suspect_, std::nullopt)) {
    blame(*rank, 1, " exited without calling MPI_Finalize");
  }
}

void Verdict::failed(int exit_code, std::string text) {
  if (std::exchange(doomed_, true)) return;
  if (!outcome_) outcome_ = {exit_code};
  report_ = std::move(text);
}

void Verdict::interrupted(int signal) {
  doomed_ = true;
  suspect_.reset();  // The same signal may have reached it first.
  if (!outcome_) outcome_ = {signal_exit_base + signal, signal};
}

void Verdict::blame(int rank, int exit_code, std::string_view text, bool name_host) {
  if (outcome_ || suspect_) return;
  outcome_ = {exit_code};
  const std::string place =
      name_host || host_names_.size() > 1 ? " on " + host_names_[hosts_.host_of(job::Process{rank})] : "";
  report_ = base::format("rank {}{}{}", rank, place, text);
}

/// Ranks that have initialised would wait for ever for one that never will.
void Verdict::check_attendance() {
  if (!absentee_ || ranks_[*absentee_].round >= ranks_[leader_].round) return;
  doomed_ = true;
  blame(*absentee_, 1,
        base::format(" exited without calling MPI_Init{}, but rank {} called it and needs every rank",
                     ranks_[*absentee_].round > 0 ? " for the next program" : "", leader_));
}

}  // namespace starling::launcher
