#include "launcher/launch.hpp"

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>

#include "launcher/daemons/daemon_link.hpp"
#include "launcher/daemons/host_monitor.hpp"
#include "launcher/daemons/job_step.hpp"
#include "launcher/daemons/signal_ledger.hpp"
#include "launcher/daemons/tree_node.hpp"
#include "launcher/diagnosis/fault_manager.hpp"
#include "launcher/diagnosis/job_supervisor.hpp"
#include "launcher/displays.hpp"
#include "launcher/events/signals.hpp"
#include "launcher/family/family.hpp"
#include "launcher/stdio/input_relay.hpp"
#include "launcher/stdio/job_output.hpp"

namespace starling::launcher {
namespace {

using base::Clock;
using Kind = TreeMessage::Kind;

/// How long the remaining ranks get to finish what they are printing, such as the usage message behind an MPI_Abort.
constexpr std::chrono::milliseconds grace_period{500};

/// This is the exit code that timeout(1) uses.
constexpr int timeout_exit_code = 124;

class LaunchLoop {
 public:
  LaunchLoop(const JobDescription& description, const job::InheritedState& inherited_state, Clock::time_point started,
             Relatives* relatives);

  FailureTracker::Outcome run();
  [[nodiscard]] bool any_host_lost() const { return monitor_ && monitor_->any_lost(); }

 private:
  enum class Stage { running, overdue, grace, terminating, killing };

  [[nodiscard]] bool finished() const;
  void wait_and_serve();
  void serve_signals();
  void handle_upward();
  void handle(const TreeMessage& message);
  void start_ranks();
  void check_streams();
  void advance();
  void interrupt(int signal, int signal_for_ranks, bool typed);
  void terminate(int signal, bool typed);
  void print_report();
  void print_line(std::string_view text) {
    output_.print_line(base::format("starling: {}{}", relatives_ ? relatives_->label() : "", text));
  }

  const Plan& plan_;
  const RankMap& rank_map_;
  const std::chrono::milliseconds signal_delay_;  ///< How long the hosts hold a signal before the ranks get it.
  const job::HostMap hosts_{rank_map_.runs};
  JobOutput output_;  ///< Opening a FIFO waits for its reader, so this is made before any signal is blocked.
  const Signals signals_{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE};
  FailureTracker failures_;
  TreeNode tree_;
  std::unique_ptr<HostMonitor> monitor_;  ///< There is one if the job tolerates failures and has daemons.
  Relatives* relatives_;                  ///< It is null unless the job tolerates failures.
  HostsAndRelatives root_{monitor_ ? static_cast<Subtree&>(*monitor_) : tree_, relatives_};
  JobSupervisor supervision_;
  std::optional<FaultManager> faults_;  ///< There is one if the job tolerates failures.
  std::vector<int> ranks_by_host_;
  std::map<int, std::string> machines_;  ///< The identity of each prepared host's machine.
  InputRelay input_;
  const bool forwards_input_;
  ExitCodes exit_codes_;
  Stage stage_ = Stage::running;
  OptionalDeadline stage_ends_;
  OptionalDeadline output_abandoned_;
  bool interrupted_ = false;
  bool output_lost_ = false;
  bool fell_back_ = false;
};

LaunchLoop::LaunchLoop(const JobDescription& description, const job::InheritedState& inherited_state,
                       Clock::time_point started, Relatives* relatives)
    : plan_(description.plan),
      rank_map_(description.rank_map),
      signal_delay_(description.scheduler == Scheduler::none ? std::chrono::milliseconds::zero() : signal_hold_time),
      output_(plan_, rank_map_),
      failures_(plan_.size(), rank_map_, plan_.fault_tolerance),
      tree_(description, 0, static_cast<int>(rank_map_.hosts.size()), inherited_state),
      monitor_(plan_.tolerates_failures() && !rank_map_.is_local()
                   ? std::make_unique<HostMonitor>(description, tree_, inherited_state)
                   : nullptr),
      relatives_(relatives),
      supervision_(description, started, root_, relatives, failures_, [this](auto text) { print_line(text); }),
      ranks_by_host_(rank_map_.hosts.size()),
      input_(description.input_socket),
      forwards_input_(description.input_host() != 0) {
  for (const job::HostMap::Run& run : rank_map_.runs) ranks_by_host_[run.host] += run.ranks;
  if (plan_.tolerates_failures()) faults_.emplace(description, root_, failures_, supervision_.supervisor());
  if (plan_.timeout) stage_ends_ = started + *plan_.timeout;
}

FailureTracker::Outcome LaunchLoop::run() {
  while (!finished()) {
    wait_and_serve();
    handle_upward();
    if (faults_) faults_->serve();
    advance();
    print_report();
    check_streams();
  }
  FailureTracker::Outcome outcome = failures_.outcome();
  if (outcome.exit_code == 0 && output_lost_) outcome.exit_code = 1;
  return outcome;
}

/// Like any command, mpiexec waits for a slow reader of its output unless it is told to stop.
bool LaunchLoop::finished() const { return root_.finished() && (output_.flushed() || due(output_abandoned_)); }

void LaunchLoop::wait_and_serve() {
  PollSet poll_set;
  poll_set.until(stage_ends_);
  poll_set.until(output_abandoned_);
  poll_set.for_input(signals_.descriptor());
  if (faults_) faults_->watch(poll_set);
  root_.watch(poll_set);
  input_.watch(poll_set);
  supervision_.watch(poll_set);
  output_.watch(poll_set);
  poll_set.sleep();

  if (poll_set.ready(signals_.descriptor())) serve_signals();
  root_.serve(poll_set);
  if (const std::optional<TreeMessage> input = input_.serve(poll_set)) root_.send_down(*input);
  supervision_.serve(poll_set);
  output_.serve(poll_set);
}

void LaunchLoop::serve_signals() {
  while (const std::optional<Signals::ReceivedSignal> received = signals_.take()) {
    const int signal = received->signal;
    if (signal == SIGUSR1 || signal == SIGUSR2) {
      root_.send_down({.kind = Kind::signal, .value = signal});
    } else if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) {
      root_.send_down({Kind::pause});
      raise_unblocked(signal);
      root_.send_down({Kind::resume});
    } else if (signal != SIGPIPE) {  // SIGPIPE needs no action, because the write also fails with EPIPE.
      // A signal from the keyboard has already reached this host's ranks. It is not sent to them again, because many
      // programs exit at once on a second one.
      interrupted_ = true;
      interrupt(signal, signal, received->from_kernel && (signal == SIGINT || signal == SIGQUIT));
    }
  }
}

void LaunchLoop::handle_upward() {
  for (const TreeMessage& message : root_.take_upward()) {
    supervision_.handle(message);
    handle(message);
    if (faults_) faults_->handle(message);
    print_report();
  }
  for (int stream = 0; std::cmp_less(stream, max_destinations); ++stream) {
    if (const int bytes = output_.take_credit(stream)) root_.send_down({Kind::output_credit, 0, stream, bytes});
  }
  if (!root_.finished()) return;
  failures_.blame_suspect();
  supervision_.supervisor().write_recordings();
  supervision_.supervisor().print_findings_summary(failures_.outcome().exit_code != 0);
  for (const std::string& line : exit_codes_.take_lines()) print_line(line);
  output_.close();
}

void LaunchLoop::handle(const TreeMessage& message) {
  const int rank = message.subject;
  switch (message.kind) {
    case Kind::prepared:
      machines_[message.subject] = message.bytes;
      if (machines_.size() + (ranks_by_host_.front() == 0 ? 1 : 0) == rank_map_.hosts.size()) start_ranks();
      return;
    case Kind::failed:
      return failures_.failed(message.value, message.bytes);
    case Kind::fell_back:
      if (!std::exchange(fell_back_, true)) print_line("warning: " + message.bytes);
      return;
    case Kind::input_taken:
      return input_.ask_for_more();
    case Kind::output:
      return output_.add(rank, message.value, message.bytes);
    case Kind::bound:
      return print_line(
          describe_binding(rank, rank_map_.hosts[hosts_.host_of(job::Process{rank})], message.value, message.bytes));
    case Kind::initialized:
      return message.value == 0 ? failures_.began_session(rank) : failures_.initialized(rank, message.value);
    case Kind::finalized:
      return failures_.finalized(rank);
    case Kind::aborted:
      return failures_.aborted(rank, message.value, message.bytes);
    case Kind::crashed:
      return failures_.crashed(rank, message.bytes);
    case Kind::host_lost:
      for (const int lost : rank_map_.ranks_on(message.subject)) output_.finish(lost);
      return;
    case Kind::look_up:  // The root answers it when the card comes.
    case Kind::card:
    case Kind::claimed:
    case Kind::ended:
    case Kind::unreachable:
    case Kind::spawn:
    case Kind::cancel_spawn:
    case Kind::notices:
    case Kind::query:
    case Kind::rank_state:
    case Kind::inspected:
    case Kind::finding:
    case Kind::checked:
    case Kind::recording:
      return;
    // These three come from the relatives.
    case Kind::finished:
      return failures_.relative_survived(message.value);
    case Kind::signal:
      return root_.send_down(message);
    case Kind::terminate:
      return interrupt(message.value, message.value, message.detail != 0);
    case Kind::disconnected:
      if (faults_) serve_signals();
      return failures_.disconnected(rank);
    case Kind::exited:
      if (message.value != 0) serve_signals();  // A rank that died of Ctrl-C is not to blame.
      if (plan_.displays.exit_codes) exit_codes_.add(rank, message.value);
      return failures_.exited(rank, message.value);
    default:
      fail(ErrorClass::intern, "mpiexec was sent a message that is for a daemon");
  }
}

/// Hosts on one machine, such as containers, share its CPUs.
void LaunchLoop::start_ranks() {
  if (failures_.over()) return;
  std::map<std::string_view, int> totals;
  std::map<std::string_view, int> placed;
  for (const auto& [host, machine] : machines_) totals[machine] += ranks_by_host_[host];
  for (const auto& [host, machine] : machines_) {
    root_.send_down({Kind::start, host, totals[machine], placed[machine]});
    placed[machine] += ranks_by_host_[host];
  }
  supervision_.ranks_started();
  if (forwards_input_) input_.ask_for_more();
}

void LaunchLoop::check_streams() {
  if (output_.reader_gone()) interrupt(SIGPIPE, SIGTERM, false);
  if (output_lost_) return;
  const std::optional<std::string> failure = output_.failure();
  output_lost_ = failure.has_value();
  if (failure) print_line(*failure);
}

void LaunchLoop::advance() {
  if (stage_ == Stage::running && due(stage_ends_)) {
    stage_ = Stage::overdue;
    stage_ends_.reset();
    supervision_.ask_for_status();
  }
  supervision_.advance();
  if (interrupted_ && root_.finished() && !output_abandoned_) output_abandoned_ = Clock::now() + grace_period;
  if (stage_ < Stage::grace && (failures_.aborting() || (failures_.over() && !root_.relatives_running()))) {
    if (relatives_ && failures_.aborting()) relatives_->job_failed(failures_.outcome().exit_code);
    stage_ = Stage::grace;
    stage_ends_ = Clock::now() + grace_period;
  }
  if (std::optional<std::string> status = stage_ == Stage::overdue ? supervision_.status() : std::nullopt) {
    status->pop_back();
    const std::chrono::duration<double> limit = plan_.timeout.value_or(std::chrono::milliseconds::zero());
    failures_.failed(timeout_exit_code,
                     base::format("the job ran past its --timeout of {} s\n{}", limit.count(), *status));
    return terminate(SIGTERM, false);
  }
  if (stage_ == Stage::running || !due(stage_ends_)) return;
  stage_ends_.reset();
  if (stage_ == Stage::grace) {
    failures_.blame_suspect();
    terminate(SIGTERM, false);
  } else {
    stage_ = Stage::killing;
    root_.send_down({Kind::kill});
  }
}

void LaunchLoop::interrupt(int signal, int signal_for_ranks, bool typed) {
  failures_.interrupted(signal);
  if (stage_ < Stage::terminating) terminate(signal_for_ranks, typed);
}

void LaunchLoop::terminate(int signal, bool typed) {
  stage_ = Stage::terminating;
  stage_ends_ = Clock::now() + signal_delay_ + plan_.kill_after;
  root_.send_down({Kind::terminate, 0, signal, typed ? 1 : 0});
}

void LaunchLoop::print_report() {
  while (const std::optional<std::string> report = failures_.take_report()) print_line(*report);
}

FailureTracker::Outcome launch_in_job_step(JobDescription& description, const job::InheritedState& inherited_state,
                                           Clock::time_point started, Relatives* relatives) {
  const auto print = [](std::string_view text) { std::fputs(base::format("starling: {}\n", text).c_str(), stderr); };
  const std::optional<std::chrono::milliseconds> timeout = description.plan.timeout;
  const bool times_out = timeout && *timeout < login_limit;

  JobStep step(description);
  if (!step.await_daemons(started + (times_out ? *timeout : login_limit))) {
    const bool timed_out = times_out && due(started + *timeout);
    print((timed_out ? "the job ran past its --timeout, and " : "") + step.abandon());
    return {.exit_code = timed_out ? timeout_exit_code : 1};
  }
  description.invitations = step.invitations();
  std::optional<LaunchLoop> loop(std::in_place, description, inherited_state, started, relatives);
  const FailureTracker::Outcome outcome = loop->run();
  const bool succeeded = outcome.exit_code == 0 && outcome.signal == 0 && !loop->any_host_lost();
  loop.reset();
  // Only srun knows why a daemon has gone, as when its node ran out of memory or the step was cancelled.
  if (const std::optional<std::string> failure = step.finish(succeeded); failure && outcome.exit_code == 1)
    print(*failure);
  return outcome;
}

}  // namespace

FailureTracker::Outcome launch(JobDescription description, const job::InheritedState& inherited_state,
                               Relatives* relatives) {
  std::optional<Family> family;
  if (description.plan.tolerates_failures() && !relatives) relatives = &family.emplace(description, inherited_state);
  const Clock::time_point started = Clock::now();
  if (description.scheduler == Scheduler::slurm)
    return launch_in_job_step(description, inherited_state, started, relatives);
  return LaunchLoop(description, inherited_state, started, relatives).run();
}

}  // namespace starling::launcher
