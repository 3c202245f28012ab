#include "launcher/diagnosis/job_supervisor.hpp"

#include <numeric>

namespace starling::launcher {
namespace {

/// A spawned job has as long for its ranks as this one, and began a little later.
constexpr auto family_time_limit = job::Supervisor::status_time_limit + std::chrono::milliseconds(500);

std::vector<int> every_rank(const Plan& plan) {
  std::vector<int> ranks(plan.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

std::vector<std::string> command_of(const Plan& plan) {
  std::vector<std::string> words;
  for (const Application& application : plan.applications) {
    if (!words.empty()) words.emplace_back(":");
    words.insert(words.end(), application.program.command.begin(), application.program.command.end());
  }
  return words;
}

}  // namespace

JobSupervisor::JobSupervisor(const JobDescription& description, base::Clock::time_point started, Subtree& root,
                             Relatives* relatives, FailureTracker& failures, PrintLine print_line)
    : plan_(description.plan),
      rank_map_(description.rank_map),
      hosts_(rank_map_.runs),
      started_(started),
      root_(root),
      relatives_(relatives),
      failures_(failures),
      print_line_(std::move(print_line)),
      supervisor_(*this, plan_.size(), every_rank(plan_), false) {
  if (!relatives || relatives->is_first_job()) status_server_.emplace(description.job_id);
}

void JobSupervisor::handle(const TreeMessage& message) {
  using Kind = TreeMessage::Kind;
  const int rank = message.subject;
  job::RankTable& ranks = supervisor_.ranks();
  if (message.kind == Kind::initialized) {
    ranks.initialized(rank, message.detail, rank_map_.hosts[hosts_.host_of(job::Process{rank})]);
  } else if (message.kind == Kind::rank_state) {
    handle_rank_state(rank, message.bytes);
  } else if (message.kind == Kind::inspected) {
    ranks.inspected(rank, message.bytes);
  } else if (message.kind == Kind::exited) {
    ranks.exited(rank);
  } else if (message.kind == Kind::finding) {
    supervisor_.add_finding(rank, message.bytes);
  } else if (message.kind == Kind::checked) {
    supervisor_.add_checked();
  } else if (message.kind == Kind::recording) {
    supervisor_.add_recording(message.bytes);
  } else if (message.kind == Kind::query) {  // This comes from the first mpiexec of the family.
    ask_for_status();
  }
}

void JobSupervisor::handle_rank_state(int rank, std::string_view bytes) {
  const std::optional<job::ReportedState> reported = job::ReportedState::parse(bytes);
  if (!reported) return;
  supervisor_.ranks().state_reported(rank, reported->state, reported->report);
  if (reported->state.silent_peer < plan_.size()) {
    reachability_.state_reported(rank, reported->state, base::Clock::now());
  }
}

void JobSupervisor::watch(PollSet& poll_set) const {
  poll_set.until(supervisor_.deadline());
  if (own_status_) poll_set.until(status_due_);
  if (!failures_.over()) poll_set.until(reachability_.deadline());
  if (status_server_) status_server_->watch(poll_set);
}

void JobSupervisor::serve(const PollSet& poll_set) {
  if (status_server_ && status_server_->serve(poll_set)) ask_for_status();
}

void JobSupervisor::advance() {
  if (!failures_.over()) {
    Reachability::Step step = reachability_.advance(base::Clock::now());
    if (step.failure) failures_.failed(1, std::move(*step.failure));
    if (step.query) supervisor_.ask_for_query();
  }
  if (failures_.over()) supervisor_.stop_detecting();
  supervisor_.advance(base::Clock::now());
  try_to_finish_status();
}

void JobSupervisor::ask_for_status() {
  if (status_due_) return;
  status_.reset();
  status_due_ = base::Clock::now() + family_time_limit;
  supervisor_.ask_for_status(ranks_started_ ? job::Supervisor::status_time_limit : std::chrono::milliseconds::zero());
}

void JobSupervisor::try_to_finish_status() {
  if (!own_status_ || (relatives_ && relatives_->owe_status() && !due(status_due_))) return;
  const std::string heading = job::status_heading(plan_.size(), started_, command_of(plan_));
  std::string status = std::exchange(own_status_, std::nullopt).value_or("");
  if (relatives_) status += relatives_->exchange_status(heading + status);
  if (status_server_) status_server_->answer(heading + status);
  status_ = std::move(status);
  status_due_.reset();
}

void JobSupervisor::send_down(const job::LinkMessage& message) {
  using Kind = job::LinkMessage::Kind;
  if (message.kind == Kind::status) {
    own_status_ = message.bytes;
  } else if (message.kind == Kind::release_sends) {
    root_.send_down({TreeMessage::Kind::release_sends});
  } else {
    root_.send_down({TreeMessage::Kind::query, 0, message.value, message.kind == Kind::status_query ? 1 : 0});
  }
}

}  // namespace starling::launcher
