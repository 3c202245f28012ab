#include "launcher/daemons/daemon.hpp"

#include <csignal>
#include <cstdio>

#include "job/environment.hpp"
#include "job/network_interfaces.hpp"
#include "job/slurm_network.hpp"
#include "launcher/daemons/daemon_arguments.hpp"
#include "launcher/daemons/daemon_link.hpp"
#include "launcher/daemons/host_lease.hpp"
#include "launcher/daemons/secret_file.hpp"
#include "launcher/daemons/signal_ledger.hpp"
#include "launcher/daemons/tree_node.hpp"
#include "launcher/events/signals.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

/// The parent calls once the slowest daemon of the step has started, and then only when its own parent has called.
job::ControlConnection await_parent(std::string_view component, std::string_view key_of_mpiexec,
                                    std::string_view interfaces) {
  const job::KeyPair key_pair;
  job::Acceptor acceptor(key_pair.secret_with(key_of_mpiexec, job::ControlEnd::listener));
  const job::Invitation announced{job::control_address(interfaces, job::address_towards_srun()), acceptor.port(),
                                  key_pair.public_text()};
  const std::string line =
      base::format("\n{}{} {} {}\n", announcement_mark, component, job::text_in("SLURMD_NODENAME"), announced.text());
  std::fputs(line.c_str(), stdout);
  base::checked(std::fflush(stdout), "write to standard output");
  return acceptor.complete(base::Clock::now() + 2 * login_limit);
}

job::ControlConnection call_parent(std::string_view host, int port, int number,
                                   std::span<const std::string_view> files) {
  job::Dialer dialer({std::string(host), port, read_secret_for(number, files)});
  return dialer.complete(base::Clock::now() + silence_limit);
}

DaemonLink link_to_parent(std::span<const std::string_view> words) {
  constexpr auto end = DaemonLink::End::lower;
  if (words.empty()) return {end, duplicate(STDIN_FILENO), duplicate(STDOUT_FILENO)};
  if (words.front() == listen_word && (words.size() == 3 || words.size() == 4)) {
    return {end, await_parent(words[1], words[2], words.size() == 4 ? words[3] : "")};
  }
  if (words.front() == call_word && words.size() > 4) {
    const auto port = base::parse_number<std::uint16_t>(words[2]);
    const auto number = base::parse_number<int>(words[3]);
    if (port && number) return {end, call_parent(words[1], *port, *number, words.subspan(4))};
  }
  fail(ErrorClass::arg, "{} is only for mpiexec's own use", daemon_option);
}

class Daemon {
 public:
  explicit Daemon(std::span<const std::string_view> words)
      : link_(link_to_parent(words)), has_socket_(!words.empty()) {}

  /// Returns false if the link ended before the job did.
  bool run();

 private:
  void wait_and_serve();
  /// Returns true if the daemon has nothing more to send.
  bool send_upward();
  void handle(const TreeMessage& message);
  void pass_on_signals();

  const job::InheritedState inherited_state_ = job::InheritedState::of_this_process();
  const Signals broken_pipes_{SIGPIPE};
  const Signals warnings_{warning_signals};
  std::optional<DaemonLink> link_;         ///< An orphan has none.
  const Signals endings_{ending_signals};  ///< These are blocked last, so that they end a daemon that has no link yet.
  bool has_socket_;
  JobDescription description_;
  std::optional<TreeNode> node_;
  std::optional<HostLease> lease_;
};

bool Daemon::run() {
  // The parent closes a socket first. Closing one that has a heartbeat unread would discard what is still to be sent.
  for (bool finished = false; has_socket_ || !(finished && link_ && link_->flushed());) {
    if (link_ && (link_->closed() || link_->silent())) {
      if (!lease_ || !lease_->started()) return finished;
      link_.reset();
      lease_->orphaned();
    }
    if (lease_ && lease_->expired()) return false;
    wait_and_serve();
    if (finished || !send_upward() || !link_) continue;
    finished = true;
    lease_.reset();
    link_->send({Kind::finished});
  }
  return true;
}

void Daemon::wait_and_serve() {
  PollSet poll_set;
  if (link_) link_->watch(poll_set);
  if (node_) node_->watch(poll_set);
  if (lease_) lease_->watch(poll_set);
  poll_set.for_input(warnings_.descriptor());
  poll_set.for_input(endings_.descriptor());
  poll_set.sleep();

  if (poll_set.ready(warnings_.descriptor()) || poll_set.ready(endings_.descriptor())) pass_on_signals();
  if (link_) link_->serve(poll_set);
  if (node_) node_->serve(poll_set);
  if (const std::optional<job::ControlConnection> call = lease_ ? lease_->serve(poll_set) : std::nullopt) {
    link_.emplace(DaemonLink::End::lower, *call);
    has_socket_ = true;
  }
  while (const std::optional<TreeMessage> message = link_ ? link_->receive() : std::nullopt) handle(*message);
}

bool Daemon::send_upward() {
  if (!node_) return false;
  for (const TreeMessage& message : lease_ ? lease_->take_upward() : node_->take_upward()) {
    if (link_) link_->send(message);
  }
  return lease_ ? lease_->finished() : node_->finished();
}

/// The daemons below this one are signalled by the scheduler too, so a signal is only for this host's ranks.
void Daemon::pass_on_signals() {
  while (const std::optional<Signals::ReceivedSignal> received = warnings_.take()) {
    if (node_) node_->signal_own_ranks(received->signal);
  }
  while (const std::optional<Signals::ReceivedSignal> received = endings_.take()) {
    if (!node_ || !node_->signal_own_ranks(received->signal)) {
      fail(ErrorClass::other, "the daemon was sent signal {} before its ranks had started", received->signal);
    }
  }
}

void Daemon::handle(const TreeMessage& message) {
  if (!node_) {
    if (message.kind != Kind::description) fail_garbled();
    description_ = decode_description(message.bytes);
    validate_message(description_, message);
    node_.emplace(description_, message.subject, message.value, inherited_state_);
    if (description_.plan.tolerates_failures()) lease_.emplace(description_, message.subject, *node_);
    return;
  }
  if (message.kind < Kind::output_credit || message.kind > Kind::kill) fail_garbled();
  validate_message(description_, message);
  if (link_ && (message.kind == Kind::pause || message.kind == Kind::resume)) {
    link_->suspend_timeout(message.kind == Kind::pause);
  }
  lease_ ? lease_->from_parent(message) : node_->send_down(message);
}

}  // namespace

int run_daemon(std::span<const std::string_view> words) { return Daemon(words).run() ? 0 : 1; }

}  // namespace starling::launcher
