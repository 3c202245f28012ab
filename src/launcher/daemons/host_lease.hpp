// A daemon's side of lease_terms.hpp. Every message between the daemon and its parent passes through it.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "job/control_socket.hpp"
#include "launcher/daemons/lease_terms.hpp"
#include "launcher/daemons/tree_node.hpp"

namespace starling::launcher {

class HostLease {
 public:
  /// The node is made first, so that its subreaper does not inherit the port.
  HostLease(const JobDescription& description, int host, TreeNode& node);

  void from_parent(const TreeMessage& message);
  /// Returns the messages for the parent, including the node's.
  [[nodiscard]] std::vector<TreeMessage> take_upward();

  void watch(PollSet& poll_set) const;
  /// Returns a connection if mpiexec has called. It must replace the link to the parent.
  [[nodiscard]] std::optional<job::ControlConnection> serve(const PollSet& poll_set);

  /// The link to the parent has ended, so that no `resume` can come.
  void orphaned();

  /// Whether the ranks have been started. Until then, a host that loses its parent just leaves.
  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] bool expired() { return started_ && !paused_ && clock_.now() >= expiry_; }
  /// Whether the node has finished, and mpiexec has had all of this host's messages.
  [[nodiscard]] bool finished() const { return done_ && unacknowledged_.empty(); }

 private:
  void pass_up(TreeMessage message);
  void renew(const TreeMessage& lease);
  void set_paused(bool paused);
  void tell_subreaper();

  const LeaseTerms terms_;
  const int host_;
  TreeNode& node_;
  job::Acceptor acceptor_;
  RunningClock clock_{terms_.tick};
  RunningClock::Time expiry_ = terms_.length;
  RunningClock::Time next_pulse_{};
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
  std::deque<TreeMessage> unacknowledged_;
  std::vector<TreeMessage> upward_;
  bool started_ = false;
  bool paused_ = false;
  bool done_ = false;
};

}  // namespace starling::launcher
