// mpiexec's side of lease_terms.hpp. It stands in front of the root of the daemon tree, and makes the tree look as if
// no message were ever lost or repeated. It sends `host_lost` up for each host that it gives up.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "job/control_socket.hpp"
#include "launcher/daemons/lease_terms.hpp"
#include "launcher/daemons/tree_node.hpp"

namespace starling::launcher {

class HostMonitor final : public Subtree {
 public:
  HostMonitor(const JobDescription& description, TreeNode& root, const job::InheritedState& inherited_state);

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override { return running_ == 0 && root_.finished(); }

  [[nodiscard]] bool any_lost() const;

 private:
  struct Host {
    enum class State : std::uint8_t { preparing, running, done, lost };

    State state = State::preparing;
    RunningClock::Time heard{};
    std::uint64_t received = 0;      ///< The serial of its last message.
    std::uint64_t acknowledged = 0;  ///< The serial of the last message that it is known to have had.
    job::Invitation invitation{};
    bool rejoined = false;
    bool suspect = false;  ///< Whether a link on the way to it has ended since it was last called.
    std::string cause{};   ///< Why its own link has ended, if it has.
  };
  struct Call {
    int host;
    RunningClock::Time deadline;
    std::unique_ptr<job::Dialer> dialer;
  };

  void collect();
  void handle(TreeMessage message);
  void answer_pulse(const TreeMessage& pulse);
  [[nodiscard]] bool is_next(const TreeMessage& message);
  void branch_lost(const TreeMessage& message);
  void check_hosts(RunningClock::Time now);
  void serve_call(Call& call, const PollSet& poll_set);
  void adopt(int number, const job::ControlConnection& connection);
  void give_up(int number);
  void leave_state(Host& host, Host::State next);
  /// Returns -1 for a message to every host.
  [[nodiscard]] int addressee_of(const TreeMessage& message) const;
  [[nodiscard]] std::string address_of(int number) const;

  const JobDescription& description_;
  TreeNode& root_;
  const job::InheritedState& inherited_state_;
  const LeaseTerms terms_;
  RunningClock clock_{terms_.tick};
  RunningClock::Time next_check_{};
  std::vector<Host> hosts_;  ///< The first, which is mpiexec's own, is not used.
  int running_ = 0;          ///< How many hosts are in that state.
  bool started_ = false;
  std::vector<Call> calls_;
  std::uint64_t sent_ = 0;
  std::deque<TreeMessage> unacknowledged_;
};

}  // namespace starling::launcher
