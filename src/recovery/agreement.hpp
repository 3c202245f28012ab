// One process's part in one agreement, until it has decided. The algorithm is ERA, the early-returning agreement of
// Herault and others (SC15).
//
// The members form a binary tree in the order of a heap. A member's parent is its nearest living ancestor. The lowest
// living member is the root, and is also the parent of the orphans, which have no living ancestor. Each member sends
// its parent a `contribution` for its whole subtree, and sends it again whenever it has a new parent. The root decides
// when it has them all, and the `decision` goes back along the same edges. Without deaths, that is 2 (n - 1) messages
// in 2 log n steps.
//
// A member returns as soon as it has the decision, so an orphan may have one that the new root has not seen. The root
// therefore sends each orphan a `query`, and adopts any decision that comes back. An orphan that sends a contribution
// instead has no decision in its subtree, and can get none from the dead. So the root makes a new decision only if no
// survivor has or will get an earlier one.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "recovery/environment.hpp"

namespace starling::recovery {

class Agreement {
 public:
  Agreement(Context context, std::uint64_t number, Value own)
      : context_(context), number_(number), value_(std::move(own)) {}

  void add_contribution(Process sender, const Value& value);
  void add_query(Process sender) { askers_.insert(sender); }

  /// Sends what is due, after the start, a contribution or a death. Returns the decision if this process has made it.
  [[nodiscard]] std::optional<Value> advance(Environment& environment, const Members& members);

  /// Passes the decision on to those that wait for it here. `source` is where it came from.
  void announce(Environment& environment, const Value& decision, Process source) const;

  /// The processes that this one is waiting for.
  [[nodiscard]] const std::vector<Process>& awaited() const { return awaited_; }

 private:
  void find_missing(const Environment& environment, const Members& members, std::int64_t top);

  Context context_;
  std::uint64_t number_;
  Value value_;
  std::set<Process> contributors_;
  std::set<Process> askers_;   ///< The roots that have sent a query.
  std::set<Process> queried_;  ///< As the root, the orphans that this process has sent one.
  std::optional<int> told_;    ///< The latest parent that has been sent the contribution.
  std::vector<Process> awaited_;
};

}  // namespace starling::recovery
