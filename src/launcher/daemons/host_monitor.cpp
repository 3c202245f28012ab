#include "launcher/daemons/host_monitor.hpp"

#include <algorithm>

#include "launcher/daemons/branch.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

}  // namespace

HostMonitor::HostMonitor(const JobDescription& description, TreeNode& root, const job::InheritedState& inherited_state)
    : description_(description),
      root_(root),
      inherited_state_(inherited_state),
      terms_(description.plan),
      hosts_(description.rank_map.hosts.size()) {}

void HostMonitor::send_down(const TreeMessage& message) {
  if (message.kind == Kind::start) {
    started_ = true;
    if (Host& host = hosts_[message.subject]; message.subject != 0 && host.state == Host::State::preparing) {
      host.state = Host::State::running;
      host.heard = clock_.now();
      ++running_;
    }
  } else if (message.kind == Kind::resume) {
    for (Host& host : hosts_) host.heard = clock_.now();
  }
  if (is_numbered_downward(message.kind)) {
    TreeMessage& numbered = unacknowledged_.emplace_back(message);
    numbered.serial = ++sent_;
    root_.send_down(numbered);
  } else {
    root_.send_down(message);
  }
  collect();
}

void HostMonitor::watch(PollSet& poll_set) const {
  root_.watch(poll_set);
  clock_.watch(poll_set, next_check_);
  for (const Call& call : calls_) poll_set.for_events(call.dialer->awaited());
}

void HostMonitor::serve(const PollSet& poll_set) {
  root_.serve(poll_set);
  collect();
  for (Call& call : calls_) serve_call(call, poll_set);
  std::erase_if(calls_, [](const Call& call) { return !call.dialer; });
  if (const RunningClock::Time now = clock_.now(); now >= next_check_) check_hosts(now);
  collect();
}

bool HostMonitor::any_lost() const { return std::ranges::count(hosts_, Host::State::lost, &Host::state) > 0; }

void HostMonitor::collect() {
  for (std::vector<TreeMessage> messages; !(messages = root_.take_upward()).empty();) {
    for (TreeMessage& message : messages) handle(std::move(message));
  }
}

void HostMonitor::handle(TreeMessage message) {
  if (message.kind == Kind::pulse) return answer_pulse(message);
  if (message.origin != 0 && !is_next(message)) {
    if (message.kind == Kind::output) {
      root_.send_down({Kind::output_credit, 0, message.value, static_cast<int>(message.bytes.size())});
    }
  } else if (message.kind == Kind::listening) {
    hosts_[message.subject].invitation = {message.bytes.empty() ? address_of(message.subject) : message.bytes,
                                          message.value, rejoining_secret(description_, message.subject)};
  } else if (message.kind == Kind::done) {
    leave_state(hosts_[message.subject], Host::State::done);
  } else if (message.kind == Kind::branch_lost) {
    branch_lost(message);
  } else {
    upward_.push_back(std::move(message));
  }
}

void HostMonitor::answer_pulse(const TreeMessage& pulse) {
  Host& host = hosts_[pulse.subject];
  if (host.state == Host::State::lost) return;
  host.heard = clock_.now();
  host.acknowledged = std::max(host.acknowledged, pulse.serial);
  root_.send_down({.kind = Kind::lease, .subject = pulse.subject, .value = pulse.value, .serial = host.received});
}

bool HostMonitor::is_next(const TreeMessage& message) {
  Host& host = hosts_[message.origin];
  if (host.state == Host::State::lost || message.serial != host.received + 1) return false;
  ++host.received;
  host.heard = clock_.now();
  return true;
}

/// A host that has rejoined has left the branch, so the news is old.
void HostMonitor::branch_lost(const TreeMessage& message) {
  if (!message.bytes.empty() && !started_) {
    const std::string text =
        base::format("lost host {}: {}", description_.rank_map.hosts[message.subject], message.bytes);
    return upward_.push_back({.kind = Kind::failed, .value = 1, .bytes = text});
  }
  if (!hosts_[message.subject].rejoined && !message.bytes.empty()) hosts_[message.subject].cause = message.bytes;
  for (int number = message.subject; number < message.value; ++number) {
    hosts_[number].suspect = !hosts_[number].rejoined;
  }
  next_check_ = {};
}

void HostMonitor::check_hosts(RunningClock::Time now) {
  next_check_ = now + terms_.tick;
  std::vector<bool> being_called(hosts_.size());
  for (const Call& call : calls_) being_called[call.host] = true;
  std::uint64_t known_to_all = sent_;
  for (int number = 1; number < std::ssize(hosts_); ++number) {
    Host& host = hosts_[number];
    if (host.state == Host::State::running && now - host.heard >= terms_.timeout) give_up(number);
    if (host.state != Host::State::running) continue;
    known_to_all = std::min(known_to_all, host.acknowledged);
    if (being_called[number] || !(std::exchange(host.suspect, false) || now - host.heard >= terms_.call_after))
      continue;
    try {
      calls_.push_back({number, now + terms_.call_after, std::make_unique<job::Dialer>(host.invitation)});
    } catch (const base::Error&) {  // NOLINT(bugprone-empty-catch): the next check calls again.
    }
  }
  std::erase_if(unacknowledged_, [&](const TreeMessage& message) {
    const int number = addressee_of(message);
    if (number < 0) return message.serial <= known_to_all;
    return hosts_[number].state != Host::State::running || message.serial <= hosts_[number].acknowledged;
  });
}

void HostMonitor::serve_call(Call& call, const PollSet& poll_set) {
  std::optional<job::ControlConnection> connection;
  bool over = hosts_[call.host].state != Host::State::running;
  try {
    if (!over && poll_set.any_ready(call.dialer->awaited())) connection = call.dialer->advance();
  } catch (const base::Error&) {
    over = true;
  }
  if (connection) adopt(call.host, *connection);
  if (connection || over || clock_.now() >= call.deadline) call.dialer.reset();
}

void HostMonitor::adopt(int number, const job::ControlConnection& connection) {
  Host& host = hosts_[number];
  host.heard = clock_.now();
  host.rejoined = true;
  host.suspect = false;
  host.cause.clear();
  auto branch =
      std::make_unique<Branch>(Branch::Setup{description_, 0, number, number + 1, inherited_state_}, connection);
  for (const TreeMessage& message : unacknowledged_) {
    const int addressee = addressee_of(message);
    if (message.serial > host.acknowledged && (addressee < 0 || addressee == number)) branch->send_down(message);
  }
  root_.send_down({Kind::detach, number, 1});
  root_.adopt(number, std::move(branch));
}

void HostMonitor::give_up(int number) {
  Host& host = hosts_[number];
  leave_state(host, Host::State::lost);
  const std::string silence = base::format("it has not answered for {} s", description_.plan.host_timeout_seconds);
  upward_.push_back({Kind::host_lost, number, 0, 0, host.cause.empty() ? silence : host.cause});
  root_.send_down({Kind::detach, number});
}

void HostMonitor::leave_state(Host& host, Host::State next) {
  if (std::exchange(host.state, next) == Host::State::running) --running_;
}

int HostMonitor::addressee_of(const TreeMessage& message) const {
  if (message.kind == Kind::input) return description_.input_host();
  return message.kind == Kind::start ? message.subject : -1;
}

std::string HostMonitor::address_of(int number) const {
  if (description_.scheduler == Scheduler::slurm) return description_.invitations[number].host;
  if (description_.scheduler != Scheduler::none) return description_.nodes[number].name;
  const std::string& login = description_.rank_map.hosts[number];
  return login.substr(login.find('@') + 1);
}

}  // namespace starling::launcher
