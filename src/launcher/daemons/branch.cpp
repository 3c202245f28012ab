#include "launcher/daemons/branch.hpp"

#include "job/network_interfaces.hpp"
#include "job/slurm_network.hpp"
#include "launcher/daemons/daemon_arguments.hpp"
#include "launcher/schedulers/remote_start.hpp"

namespace starling::launcher {
namespace {

using namespace std::chrono_literals;
using Kind = TreeMessage::Kind;

/// How long a command whose connection has ended gets to print the reason and exit.
constexpr auto exit_grace_period = 1000ms;
constexpr auto reaping_interval = 2ms;
constexpr auto handshake_check_interval = 100ms;

}  // namespace

Branch::Branch(const Setup& setup, std::shared_ptr<const SecretFile> secret_file)
    : setup_(setup), secret_file_(std::move(secret_file)), calls_back_(secret_file_ != nullptr) {
  if (setup_.description.scheduler == Scheduler::none) {
    start_remote_shell();
    return;
  }
  try {
    calls_back_ ? start_daemon_that_calls_back() : call_daemon();
  } catch (const base::Error& error) {
    disconnect(error.what(), 0ms);
  }
}

Branch::Branch(const Setup& setup, const job::ControlConnection& connection)
    : setup_(setup), link_(std::in_place, DaemonLink::End::upper, connection), description_sent_(true) {}

void Branch::start_remote_shell() {
  const RemoteShell& remote_shell = setup_.description.plan.remote_shell;
  std::vector<std::string> words = remote_shell.command;
  if (words.empty()) {
    words = {"ssh", "-T", "-x", "-oBatchMode=yes", base::format("-oConnectTimeout={}", silence_limit.count())};
  }
  words.insert(words.end(), remote_shell.arguments.begin(), remote_shell.arguments.end());
  words.push_back(host());
  words.push_back(base::format("exec {} {}", base::quoted_for_shell(setup_.description.mpiexec), daemon_option));
  HelperCommand& shell = run_command(std::move(words), HelperCommand::Pipes::input_and_output);
  link_.emplace(DaemonLink::End::upper, shell.take_output(), shell.take_input());
}

void Branch::call_daemon() {
  const job::Invitation& invitation = setup_.description.invitations[setup_.first];
  handshake_ = std::make_unique<job::Dialer>(setup_.parent == 0 ? invitation : job::as_seen_by_this_task(invitation));
  deadline_ = base::Clock::now() + silence_limit;
}

void Branch::start_daemon_that_calls_back() {
  const JobDescription& description = setup_.description;
  const std::vector<std::string>& files = secret_file_->paths();
  if (files.empty()) fail(ErrorClass::other, "neither the working folder nor the home folder takes a private file");
  auto acceptor = std::make_unique<job::Acceptor>(secret_file_->secret_for(setup_.first));
  const job::Invitation invitation =
      acceptor->invitation(job::control_address(description.plan.interfaces, description.nodes.front().name));
  std::vector<std::string> words{description.mpiexec, std::string(daemon_option),      std::string(call_word),
                                 invitation.host,     std::to_string(invitation.port), std::to_string(setup_.first)};
  words.insert(words.end(), files.begin(), files.end());
  run_command(remote_start_command(description.scheduler, description.nodes[setup_.first], words),
              HelperCommand::Pipes::none);
  handshake_ = std::move(acceptor);
  deadline_ = base::Clock::now() + login_limit;
}

HelperCommand& Branch::run_command(std::vector<std::string> words, HelperCommand::Pipes pipes) {
  job::Program program;
  program.command = std::move(words);
  return command_.emplace(job::Starter(program, setup_.inherited_state), pipes);
}

void Branch::send_down(const TreeMessage& message) {
  if (message.kind == Kind::detach && message.subject == setup_.first) {
    if (!link_) return;
    disconnect(std::nullopt, 0ms);
    // Killing the command that has started a daemon may kill the daemon, so it is left until this branch is destroyed.
    finished_ = message.value != 0;
    upward_.push_back({Kind::branch_lost, setup_.first, setup_.end});
  } else if (description_sent_) {
    if (link_) link_->send(message);
  } else if (message.kind == Kind::terminate || message.kind == Kind::kill) {
    calls_back_ = false;
    if (link_ || handshake_) disconnect(std::nullopt, 0ms);
  }
}

void Branch::watch(PollSet& poll_set) const {
  if (command_) command_->watch(poll_set);
  if (handshake_) {
    poll_set.for_events(handshake_->awaited());
    poll_set.until(next_check_);
  } else if (link_) {
    link_->watch(poll_set);
  } else if (!finished_) {
    poll_set.until(base::Clock::now() + reaping_interval);
  }
}

void Branch::serve(const PollSet& poll_set) {
  if (command_) command_->serve(poll_set);
  try {
    if (link_) serve_link(*link_, poll_set);
    if (handshake_) serve_handshake(poll_set);
  } catch (const base::Error& error) {
    disconnect(error.what(), 0ms);
  }
  if (!link_ && !handshake_ && !finished_) try_to_finish();
}

void Branch::serve_handshake(const PollSet& poll_set) {
  if (poll_set.any_ready(handshake_->awaited())) {
    if (const std::optional<job::ControlConnection> connection = handshake_->advance()) {
      handshake_.reset();
      secret_file_.reset();
      link_.emplace(DaemonLink::End::upper, *connection);
      return;
    }
  }
  if (!due(next_check_)) return;
  next_check_ = base::Clock::now() + handshake_check_interval;
  if (command_ && command_->has_exited()) return disconnect("", 0ms);
  if (!due(deadline_)) return;
  if (calls_back_) fail(ErrorClass::other, "it has not called back for {} s", login_limit.count());
  const job::Invitation& invitation = setup_.description.invitations[setup_.first];
  fail(ErrorClass::other, "{}, port {}, does not answer. If a firewall is in the way, try --launcher-exec ssh",
       invitation.host, invitation.port);
}

void Branch::serve_link(DaemonLink& link, const PollSet& poll_set) {
  link.serve(poll_set);
  while (std::optional<TreeMessage> message = link.receive()) {
    if (description_sent_ && message->kind == Kind::finished) {
      // A scheduler may count a killed command as a failed task, or keep its slot from the next job.
      return disconnect(std::nullopt, calls_back_ ? silence_limit : exit_grace_period);
    }
    description_sent_ ? pass_up(std::move(*message)) : answer_hello(link, *message);
  }
  if (link.closed()) return disconnect("", exit_grace_period);
  if (link.silent()) fail(ErrorClass::other, "it has not answered for {} s", link.timeout().count());
}

void Branch::answer_hello(DaemonLink& link, const TreeMessage& message) {
  if (message.kind != Kind::hello) fail_garbled();
  if (message.bytes != release_name()) {
    fail(ErrorClass::other, "it has Starling {:.40}, and this host has {}", message.bytes, release_name());
  }
  if (scheduler_failure_.empty()) {
    link.send({Kind::description, setup_.first, setup_.end, 0, encode(setup_.description)});
  } else {
    JobDescription by_ssh = setup_.description;
    by_ssh.scheduler = Scheduler::none;
    link.send({Kind::description, setup_.first, setup_.end, 0, encode(by_ssh)});
    const std::string text =
        base::format("host {} is reached by ssh, outside the scheduler's accounting and limits, because {}", host(),
                     scheduler_failure_);
    upward_.push_back({.kind = Kind::fell_back, .bytes = text});
  }
  description_sent_ = true;
  // The login has worked, so the text so far was only banners and warnings.
  if (command_) command_->forget_errors();
}

void Branch::pass_up(TreeMessage message) {
  if (message.kind == Kind::hello) return;  // A daemon that rejoins has been checked before.
  const bool upward = message.kind == Kind::look_up || message.kind == Kind::card || message.kind >= Kind::prepared;
  if (!upward) fail_garbled();
  validate_message(setup_.description, message);
  upward_.push_back(std::move(message));
}

/// If `failure` is an empty string, the command's exit status will supply the explanation.
void Branch::disconnect(std::optional<std::string> failure, std::chrono::milliseconds grace) {
  handshake_.reset();
  secret_file_.reset();
  link_.reset();
  failure_ = std::move(failure);
  deadline_ = base::Clock::now() + grace;
}

void Branch::try_to_finish() {
  if (command_ && !command_->has_exited() && !due(deadline_)) return;
  if (command_) command_->kill();
  const std::optional<std::string> ending = command_ ? command_->ending() : std::nullopt;
  const std::string error_lines = command_ ? command_->error_lines() : "";
  command_.reset();
  finished_ = true;
  if (!failure_) return;

  std::string cause = (failure_->empty() ? ending.value_or("the connection was closed") : *failure_) + error_lines;
  if (!description_sent_ && std::exchange(calls_back_, false)) {
    scheduler_failure_ = std::move(cause);
    try {
      start_remote_shell();
      finished_ = false;
      return;
    } catch (const base::Error& error) {
      cause = error.what();
    }
  }
  if (description_sent_ && setup_.description.plan.tolerates_failures()) {
    return upward_.push_back({Kind::branch_lost, setup_.first, setup_.end, 0, cause});
  }
  if (!description_sent_ && !scheduler_failure_.empty()) cause = scheduler_failure_ + "\n  After that, " + cause;
  const std::string text =
      base::format("{} host {}: {}", description_sent_ ? "lost" : "cannot start the job on", host(), cause);
  upward_.push_back({.kind = Kind::failed, .value = 1, .bytes = text});
}

}  // namespace starling::launcher
