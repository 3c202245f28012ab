#include "launcher/daemons/host_lease.hpp"

#include <algorithm>
#include <climits>

#include "base/system_file.hpp"
#include "job/environment.hpp"
#include "job/network_interfaces.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

/// The time in a pulse is real time, in milliseconds that wrap around.
std::uint32_t pulse_time() {
  return std::chrono::floor<std::chrono::milliseconds>(base::Clock::now().time_since_epoch()).count();
}

/// The name that ssh was given need not resolve, but sshd says which address it led to. Another remote shell may have
/// passed on the variable of an unrelated login.
std::string address_of_login(const JobDescription& description) {
  if (description.scheduler != Scheduler::none || !description.plan.remote_shell.command.empty()) return "";
  std::string_view fields = job::text_in("SSH_CONNECTION");
  base::take_field(fields, ' ');
  base::take_field(fields, ' ');
  return std::string(base::take_field(fields, ' '));
}

}  // namespace

HostLease::HostLease(const JobDescription& description, int host, TreeNode& node)
    : terms_(description.plan), host_(host), node_(node), acceptor_(rejoining_secret(description, host)) {
  pass_up({Kind::listening, host, acceptor_.port(), 0,
           job::control_address(description.plan.interfaces, address_of_login(description))});
}

void HostLease::from_parent(const TreeMessage& message) {
  if (message.kind == Kind::lease && message.subject == host_) return renew(message);
  if (is_numbered_downward(message.kind)) {
    if (message.serial <= received_) return;
    received_ = message.serial;
  }
  node_.send_down(message);
  if (message.kind == Kind::pause || message.kind == Kind::resume) set_paused(message.kind == Kind::pause);
  if (message.kind == Kind::start && message.subject == host_) {
    started_ = true;
    tell_subreaper();
  }
}

void HostLease::renew(const TreeMessage& lease) {
  while (!unacknowledged_.empty() && unacknowledged_.front().serial <= lease.serial) unacknowledged_.pop_front();
  const RunningClock::Time age(pulse_time() - static_cast<std::uint32_t>(lease.value));
  expiry_ = std::max(expiry_, clock_.now() + terms_.length - age);
  tell_subreaper();
}

void HostLease::set_paused(bool paused) {
  if (std::exchange(paused_, paused) && !paused) expiry_ = clock_.now() + terms_.length;
  tell_subreaper();
}

void HostLease::orphaned() { set_paused(false); }

/// The subreaper holds the lease too, in case this process is stopped.
void HostLease::tell_subreaper() {
  const std::int64_t left = paused_ ? INT_MAX : (expiry_ - clock_.now()).count();
  if (started_) node_.send_down({Kind::lease, host_, static_cast<int>(std::clamp<std::int64_t>(left, 0, INT_MAX))});
}

std::vector<TreeMessage> HostLease::take_upward() {
  for (TreeMessage& message : node_.take_upward()) pass_up(std::move(message));
  const RunningClock::Time now = clock_.now();
  if (node_.finished() && !std::exchange(done_, true)) {
    pass_up({Kind::done, host_});
    next_pulse_ = now;
  }
  if (now >= next_pulse_) {
    next_pulse_ = now + terms_.tick;
    const auto time = static_cast<std::int32_t>(pulse_time());
    if (!paused_) upward_.push_back({.kind = Kind::pulse, .subject = host_, .value = time, .serial = received_});
  }
  return std::exchange(upward_, {});
}

void HostLease::pass_up(TreeMessage message) {
  if (message.origin == 0 && is_numbered_upward(message.kind)) {
    message.origin = host_;
    message.serial = ++sent_;
    unacknowledged_.push_back(message);
  }
  upward_.push_back(std::move(message));
}

void HostLease::watch(PollSet& poll_set) const {
  clock_.watch(poll_set, next_pulse_);
  poll_set.for_events(acceptor_.awaited());
}

std::optional<job::ControlConnection> HostLease::serve(const PollSet& poll_set) {
  if (!poll_set.any_ready(acceptor_.awaited())) return std::nullopt;
  std::optional<job::ControlConnection> connection = acceptor_.advance();
  if (!connection) return std::nullopt;

  // What other hosts have sent is dropped, since they will send it again themselves.
  for (TreeMessage& message : node_.take_upward()) pass_up(std::move(message));
  upward_.assign(unacknowledged_.begin(), unacknowledged_.end());
  node_.become_leaf(upward_);
  next_pulse_ = clock_.now();
  return connection;
}

}  // namespace starling::launcher
