// One host's node in the daemon tree. It routes messages down to its local ranks and its branches, and up from them.
//
// Host 0, where mpiexec runs, is the root. A node is responsible for a range of consecutive hosts, of which it is the
// first, and splits the rest evenly among its branches. So it can route to a host from the host's number alone.
//
// A card stays on its rank's host until another rank looks it up. The look-up then travels towards that host until it
// meets a node that has the card or is already waiting for it, so a card crosses each edge of the tree once at most.
// If the job tolerates failures, look-ups only go up, so that none is lost with a host below, and all cards go up too.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "launcher/daemons/job_description.hpp"
#include "launcher/daemons/subtree.hpp"

namespace starling::launcher {

class LocalRanks;

/// Returns the first host of each of a node's branches, followed by `end`.
std::vector<int> branch_bounds(int first, int end, int fan_out);

class TreeNode final : public Subtree {
 public:
  /// Forks, so the caller must have no other thread. It must have blocked SIGPIPE.
  TreeNode(const JobDescription& description, int first, int end, const job::InheritedState& inherited_state);

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override;

  /// Passes on a signal that this process was sent. Returns false if this host has started no ranks.
  bool signal_own_ranks(int signal);

  // These two mend the tree. See lease_terms.hpp.
  /// Makes a host the root's own child.
  void adopt(int host, std::unique_ptr<Subtree> branch);
  /// Drops the branches, and begins afresh with a new parent, to which the daemon is sending `resent`.
  void become_leaf(const std::vector<TreeMessage>& resent);

 private:
  using OutputBytes = std::array<std::int64_t, max_destinations>;

  struct Child {
    int first;
    int end;
    std::unique_ptr<Subtree> subtree;
    OutputBytes uncredited{};  ///< Output that has been passed up, for which the child has had no credit yet.
    /// The rank and round of each card that the child has been asked for.
    std::vector<std::pair<int, int>> requested_cards{};
  };
  /// Where a message goes next: a child, or null for the parent.
  using Route = Child*;

  struct CachedCard {
    std::optional<std::string> bytes;
    std::vector<Route> requesters;
  };

  [[nodiscard]] Route route_to(int host);
  void send(Route route, const TreeMessage& message);
  void relay();
  void handle(TreeMessage message, Child& child);
  void look_up(const TreeMessage& request, Route requester);
  void store_card(const TreeMessage& reply);
  bool complete_look_ups(Child& child);
  void return_output_credit();

  job::HostMap hosts_;
  int input_host_;
  bool tolerant_;
  std::deque<Child> children_;  ///< The planned children are in the order of their hosts, and the adopted ones follow.
  std::ptrdiff_t planned_ = 0;
  std::map<int, Route> adopted_;
  LocalRanks* own_ranks_ = nullptr;  ///< This is the first child, if the host has ranks.
  OutputBytes unacknowledged_{};
  std::map<std::pair<int, int>, CachedCard> cards_;  ///< The key is a rank and a round.
};

}  // namespace starling::launcher
