#include "launcher/launch.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>
#include <map>

#include "base/system_file.hpp"
#include "launcher/findings.hpp"
#include "launcher/input_relay.hpp"
#include "launcher/inquest.hpp"
#include "launcher/node.hpp"
#include "launcher/signals.hpp"
#include "launcher/status_desk.hpp"
#include "launcher/stream.hpp"

namespace starling::launcher {
namespace {

using base::Clock;
using Kind = Message::Kind;

/// For the other ranks to finish what they are printing, such as the usage message behind an MPI_Abort.
constexpr std::chrono::milliseconds last_words{500};

/// For the ranks to say what they are doing, which takes a look at their debug information.
constexpr std::chrono::seconds answering_time{1};

/// As timeout(1) has it.
constexpr int timeout_exit_code = 124;

class Launch {
 public:
  explicit Launch(const Assignment& assignment);

  Verdict::Outcome run();

 private:
  enum class Stage { running, overdue, lingering, terminating, killing };

  [[nodiscard]] bool finished() const;
  void wait_and_serve();
  void serve_signals();
  void hear_news();
  void hear(const Message& message);
  void start_ranks();
  void hear_standing(int rank, std::string_view bytes);
  void hear_finding(int rank, std::string_view bytes);
  void ask_for_status();
  void pursue_inquest();
  [[nodiscard]] std::string summary() const;
  void check_streams();
  void advance();
  void interrupt(int signal, int signal_for_ranks, bool typed);
  void terminate(int signal, bool typed);
  void print_report();
  void say(std::string_view text) { streams_.back().say(base::format("starling: {}", text)); }

  const Plan& plan_;
  const Layout& layout_;
  const job::Inheritance inheritance_ = job::Inheritance::of_this_process();
  const Signals signals_{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGTTIN, SIGTTOU, SIGPIPE};
  Verdict verdict_;
  Inquest inquest_;
  Findings findings_;
  Node root_;
  StatusDesk status_desk_;
  std::vector<int> ranks_by_host_;
  std::map<int, std::string> machines_;  ///< Of the hosts that are prepared.
  InputRelay input_;
  std::deque<Stream> streams_;  ///< One for each destination.
  Stage stage_ = Stage::running;
  const Clock::time_point started_ = Clock::now();
  Deadline stage_ends_;
  Deadline status_due_;
  Deadline output_abandoned_;
  bool interrupted_ = false;
  bool output_lost_ = false;
};

Launch::Launch(const Assignment& assignment)
    : plan_(assignment.plan),
      layout_(assignment.layout),
      verdict_(plan_.size(), layout_),
      inquest_(plan_.size(), layout_),
      root_(assignment, 0, static_cast<int>(layout_.hosts.size()), inheritance_),
      ranks_by_host_(layout_.hosts.size()) {
  for (const job::HostMap::Run& run : layout_.runs) ranks_by_host_[run.host] += run.ranks;
  for (int stream = 0; stream < std::ssize(assignment.destinations); ++stream) {
    streams_.emplace_back(STDOUT_FILENO + stream, plan_.tag_output);
  }
  if (plan_.timeout) stage_ends_ = Clock::now() + *plan_.timeout;
}

Verdict::Outcome Launch::run() {
  while (!finished()) {
    wait_and_serve();
    hear_news();
    pursue_inquest();
    advance();
    print_report();
    check_streams();
  }
  Verdict::Outcome outcome = verdict_.outcome();
  if (outcome.exit_code == 0 && output_lost_) outcome.exit_code = 1;
  return outcome;
}

/// Like any command, it waits for a slow reader of its output unless it is told to stop.
bool Launch::finished() const {
  return root_.finished() && (std::ranges::all_of(streams_, &Stream::flushed) || due(output_abandoned_));
}

void Launch::wait_and_serve() {
  Wait wait;
  wait.until(stage_ends_);
  wait.until(status_due_);
  wait.until(output_abandoned_);
  wait.for_input(signals_.descriptor());
  root_.watch(wait);
  input_.watch(wait);
  status_desk_.watch(wait);
  for (const Stream& stream : streams_) stream.watch(wait);
  wait.sleep();

  if (wait.ready(signals_.descriptor())) serve_signals();
  root_.serve(wait);
  if (const std::optional<Message> input = input_.serve(wait)) root_.obey(*input);
  if (status_desk_.serve(wait)) ask_for_status();
  for (Stream& stream : streams_) stream.serve(wait);
}

void Launch::serve_signals() {
  while (const std::optional<Signals::Arrival> arrival = signals_.take()) {
    const int signal = arrival->signal;
    if (signal == SIGUSR1 || signal == SIGUSR2) {
      root_.obey({.kind = Kind::signal, .value = signal});
    } else if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) {
      root_.obey({Kind::pause});
      submit_to(signal);
      root_.obey({Kind::resume});
    } else if (signal != SIGPIPE) {  // Whoever wrote to the pipe has been told, and knows what it means.
      // The keyboard's signals have reached this host's ranks, and many programs take a second one as an order to die.
      interrupted_ = true;
      interrupt(signal, signal, arrival->from_kernel && (signal == SIGINT || signal == SIGQUIT));
    }
  }
}

void Launch::hear_news() {
  for (const Message& message : root_.take_news()) {
    hear(message);
    print_report();
  }
  for (int index = 0; Stream & stream : streams_) {
    if (const int bytes = stream.take_credit()) root_.obey({Kind::printed, 0, index, bytes});
    ++index;
  }
  if (!root_.finished()) return;
  verdict_.settle();
  if (const auto line = findings_.take_summary(verdict_.outcome().exit_code != 0)) say(*line);
  for (Stream& stream : streams_) stream.close();
}

void Launch::hear(const Message& message) {
  const int rank = message.subject;
  switch (message.kind) {
    case Kind::prepared:
      machines_[message.subject] = message.bytes;
      if (machines_.size() + (ranks_by_host_.front() == 0 ? 1 : 0) == layout_.hosts.size()) start_ranks();
      return;
    case Kind::failed:
      return verdict_.failed(message.value, message.bytes);
    case Kind::input_taken:
      return input_.ask_for_more();
    case Kind::output:
      return streams_[message.value].add(rank, message.bytes);
    case Kind::initialized:
      inquest_.initialized(rank, message.detail);
      return message.value == 0 ? verdict_.began_session(rank) : verdict_.initialized(rank, message.value);
    case Kind::finalized:
      return verdict_.finalized(rank);
    case Kind::aborted:
      return verdict_.aborted(rank, message.value, message.bytes);
    case Kind::standing:
      return hear_standing(rank, message.bytes);
    case Kind::stopped:
      return inquest_.stopped(rank);
    case Kind::finding:
      return hear_finding(rank, message.bytes);
    case Kind::checked:
      return findings_.expect();
    case Kind::left:
      return verdict_.left(rank);
    case Kind::exited:
      if (message.value != 0) serve_signals();  // A rank that died of Ctrl-C is not to blame.
      inquest_.exited(rank);
      return verdict_.exited(rank, message.value);
    default:
      fail(ErrorClass::intern, "mpiexec was sent a message that is for a daemon");
  }
}

/// Hosts on one machine, such as containers, share its CPUs.
void Launch::start_ranks() {
  if (verdict_.over()) return;
  std::map<std::string_view, int> totals;
  std::map<std::string_view, int> placed;
  for (const auto& [host, machine] : machines_) totals[machine] += ranks_by_host_[host];
  for (const auto& [host, machine] : machines_) {
    root_.obey({Kind::start, host, totals[machine], placed[machine]});
    placed[machine] += ranks_by_host_[host];
  }
  if (layout_.runs.front().host != 0) input_.ask_for_more();
}

void Launch::hear_standing(int rank, std::string_view bytes) {
  job::Standing standing;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&standing), sizeof standing));
  inquest_.heard(rank, standing, bytes);
}

void Launch::hear_finding(int rank, std::string_view bytes) {
  if (findings_.add(base::take_field(bytes, '\0'))) say(job::finding_line(rank, bytes));
}

void Launch::ask_for_status() {
  if (status_due_) return;
  inquest_.ask();
  status_due_ = Clock::now() + (inquest_.answered() ? std::chrono::seconds::zero() : answering_time);
  root_.obey({.kind = Kind::question, .value = inquest_.take_question().value_or(0)});
}

std::string Launch::summary() const {
  std::string command;
  for (const Application& application : plan_.applications) {
    if (!command.empty()) command += " :";
    for (const std::string& word : application.program.command) command += ' ' + base::printable(word);
  }
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - started_).count();
  return base::format("{} rank{}, for {}:{:02}:{:02}:{}", base::grouped(plan_.size()), plan_.size() == 1 ? "" : "s",
                      seconds / 3600, seconds / 60 % 60, seconds % 60, command);
}

void Launch::pursue_inquest() {
  if (status_due_ && (inquest_.answered() || due(status_due_))) {
    status_due_.reset();
    status_desk_.answer(base::format("{}\n{}", summary(), inquest_.status()));
  }
  if (verdict_.over()) return;
  if (const std::optional<int> question = inquest_.take_question()) root_.obey({Kind::question, 0, *question});

  using Action = Inquest::Conclusion::Action;
  std::optional<Inquest::Conclusion> conclusion = inquest_.take_conclusion();
  if (!conclusion) return;
  if (conclusion->action == Action::end_job) return verdict_.failed(1, std::move(conclusion->report));
  say(conclusion->report);
  if (conclusion->action == Action::release_sends) {
    findings_.add("buffering");
    root_.obey({Kind::release_sends});
  }
}

void Launch::check_streams() {
  for (const Stream& stream : streams_) {
    if (stream.error() == EPIPE) {
      interrupt(SIGPIPE, SIGTERM, false);
    } else if (stream.error() != 0 && !std::exchange(output_lost_, true)) {
      say(base::format("cannot write the ranks' output, so the rest of it is lost: {}", std::strerror(stream.error())));
    }
  }
}

void Launch::advance() {
  if (interrupted_ && root_.finished() && !output_abandoned_) output_abandoned_ = Clock::now() + last_words;
  if (stage_ < Stage::lingering && verdict_.over()) {
    stage_ = Stage::lingering;
    stage_ends_ = Clock::now() + last_words;
  }
  if (stage_ == Stage::overdue && !status_due_) {
    std::string status = inquest_.status();
    status.pop_back();
    const std::chrono::duration<double> limit = plan_.timeout.value_or(std::chrono::milliseconds::zero());
    verdict_.failed(timeout_exit_code,
                    base::format("the job ran past its --timeout of {} s\n{}", limit.count(), status));
    return terminate(SIGTERM, false);
  }
  if (!due(stage_ends_)) return;
  stage_ends_.reset();
  if (stage_ == Stage::running) {
    stage_ = Stage::overdue;
    ask_for_status();
  } else if (stage_ == Stage::lingering) {
    verdict_.settle();
    terminate(SIGTERM, false);
  } else {
    stage_ = Stage::killing;
    root_.obey({Kind::kill});
  }
}

void Launch::interrupt(int signal, int signal_for_ranks, bool typed) {
  verdict_.interrupted(signal);
  if (stage_ < Stage::terminating) terminate(signal_for_ranks, typed);
}

void Launch::terminate(int signal, bool typed) {
  stage_ = Stage::terminating;
  stage_ends_ = Clock::now() + plan_.kill_after;
  root_.obey({Kind::terminate, 0, signal, typed ? 1 : 0});
}

void Launch::print_report() {
  if (const std::optional<std::string> report = verdict_.take_report()) say(*report);
}

}  // namespace

Verdict::Outcome launch(const Assignment& assignment) { return Launch(assignment).run(); }

}  // namespace starling::launcher
