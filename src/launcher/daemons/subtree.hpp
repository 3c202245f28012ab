// A subtree of the daemon tree, as its parent node sees it. It covers hosts with consecutive numbers, takes messages on
// their way down, and yields messages on their way up.
#pragma once

#include <utility>
#include <vector>

#include "base/poll_set.hpp"
#include "launcher/events/tree_message.hpp"

namespace starling::launcher {

class Subtree {
 public:
  Subtree() = default;
  Subtree(const Subtree&) = delete;
  Subtree& operator=(const Subtree&) = delete;
  virtual ~Subtree() = default;

  virtual void send_down(const TreeMessage& message) = 0;

  /// Neither watch() nor serve() ever blocks.
  virtual void watch(PollSet& poll_set) const = 0;
  virtual void serve(const PollSet& poll_set) = 0;

  /// Whether nothing of the job is left on these hosts, or they are unreachable and will clear up by themselves.
  [[nodiscard]] virtual bool finished() const = 0;

  /// Returns the messages for the parent, oldest first. Any call on the subtree may add more.
  [[nodiscard]] std::vector<TreeMessage> take_upward() { return std::exchange(upward_, {}); }

 protected:
  std::vector<TreeMessage> upward_;
};

}  // namespace starling::launcher
