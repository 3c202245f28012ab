#include "launcher/daemons/daemon.hpp"

#include <csignal>
#include <cstdio>

#include "job/environment.hpp"
#include "job/slurm_network.hpp"
#include "launcher/daemons/daemon_arguments.hpp"
#include "launcher/daemons/daemon_link.hpp"
#include "launcher/daemons/tree_node.hpp"
#include "launcher/events/signals.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

/// The parent calls once the slowest daemon of the step has started, and then only when its own parent has called.
base::Descriptor await_parent(std::string_view component) {
  job::Acceptor acceptor(job::make_secret());
  const std::string line = base::format("\n{}{} {} {}\n", announcement_mark, component, job::text_in("SLURMD_NODENAME"),
                                        acceptor.invitation(job::address_towards_srun()).text());
  std::fputs(line.c_str(), stdout);
  base::checked(std::fflush(stdout), "write to standard output");
  return acceptor.complete(base::Clock::now() + 2 * login_limit);
}

base::Descriptor call_parent(std::string_view host, std::string_view port, std::span<const std::string_view> files) {
  for (const std::string_view file : files) {
    const std::string secret = base::read_system_file(std::string(file));
    if (const auto invitation = job::Invitation::parse(base::format("{} {} {}", host, port, secret))) {
      return job::Dialer(*invitation).complete(base::Clock::now() + silence_limit);
    }
  }
  fail(ErrorClass::other, "cannot read {}, so this host shares neither the working folder nor the home folder",
       files.front());
}

DaemonLink link_to_parent(std::span<const std::string_view> words) {
  constexpr auto end = DaemonLink::End::lower;
  if (words.empty()) return {end, duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO)};
  if (words.front() == listen_word && words.size() == 2) return {end, await_parent(words[1])};
  if (words.front() == call_word && words.size() > 3) return {end, call_parent(words[1], words[2], words.subspan(3))};
  fail(ErrorClass::arg, "{} is only for mpiexec's own use", daemon_option);
}

class Daemon {
 public:
  explicit Daemon(std::span<const std::string_view> words)
      : link_(link_to_parent(words)), has_socket_(!words.empty()) {}

  /// Returns false if the link ended before the job did.
  bool run();

 private:
  void handle(const TreeMessage& message);

  const job::InheritedState inherited_state_ = job::InheritedState::of_this_process();
  /// A scheduler sends a job's warning signals and its SIGTERM to every process. They are meant for the ranks, which
  /// would be killed if the daemon died of them. SIGTERM is blocked last, so that it ends a daemon that has no job yet.
  const Signals blocked_{SIGPIPE, SIGUSR1, SIGUSR2};
  DaemonLink link_;
  const Signals blocked_once_linked_{SIGTERM};
  bool has_socket_;
  JobDescription description_;
  std::optional<TreeNode> node_;
};

bool Daemon::run() {
  // The parent closes a socket first. Closing one that has a heartbeat unread would discard what is still to be sent.
  for (bool finished = false; has_socket_ || !(finished && link_.flushed());) {
    if (link_.closed() || link_.silent()) return finished;
    PollSet poll_set;
    link_.watch(poll_set);
    if (node_) node_->watch(poll_set);
    poll_set.sleep();

    link_.serve(poll_set);
    if (node_) node_->serve(poll_set);
    while (const std::optional<TreeMessage> message = link_.receive()) handle(*message);
    if (!node_ || finished) continue;
    for (const TreeMessage& message : node_->take_upward()) link_.send(message);
    finished = node_->finished();
    if (finished) link_.send({Kind::finished});
  }
  return true;
}

void Daemon::handle(const TreeMessage& message) {
  if (!node_) {
    if (message.kind != Kind::description) fail_garbled();
    description_ = decode_description(message.bytes);
    validate_message(description_, message);
    node_.emplace(description_, message.subject, message.value, inherited_state_);
    return;
  }
  if (message.kind < Kind::output_credit || message.kind > Kind::kill) fail_garbled();
  validate_message(description_, message);
  if (message.kind == Kind::pause || message.kind == Kind::resume) link_.suspend_timeout(message.kind == Kind::pause);
  node_->send_down(message);
}

}  // namespace

int run_daemon(std::span<const std::string_view> words) { return Daemon(words).run() ? 0 : 1; }

}  // namespace starling::launcher
