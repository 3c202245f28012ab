// What an origin remembers of its accesses to one window.
//
// An access is *outstanding* until a synchronisation call completes it at its target. The origin's own accesses
// conflict only while both are outstanding.
//
// Another origin's access can be ordered after a completed one only if this process *publishes* the completion: by a
// message, a collective, the update of a flag, or the release of a lock. Any MPI call counts as publishing unless it is
// known not to. So when two ranks meet in a barrier, an access that the one has not published and an access that the
// other has not published are in no order. That needs no vector clocks, and published accesses can be forgotten.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <optional>

#include "check/buffer_use.hpp"
#include "check/one_sided/access_log.hpp"
#include "rma/window.hpp"

namespace starling::check {

/// Counts what a process does, on all windows.
struct ProcessClock {
  std::atomic<std::uint64_t> publications = 0;
  std::atomic<std::uint64_t> actions = 0;  ///< The publications, and the accesses that only read.

  void publish() {
    ++publications;
    ++actions;
  }
};

class OriginAccesses {
 public:
  /// The limit on what is remembered for each target is such that neither an origin nor a target holds more than about
  /// `most_remembered` runs for a window.
  OriginAccesses(int ranks, ProcessClock& clock)
      : clock_(clock), limit_(std::max<std::size_t>(most_remembered / ranks, 256)) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }

  /// Adds an outstanding access, and returns its conflict with an earlier one, if any.
  std::optional<Conflict> issue(int target, const Access& access);
  /// Some bytes of an access to the target have not been passed to `issue`.
  void note_truncation(int target) { outstanding_[target].truncated = true; }

  /// Watches the buffers of an access until it is complete at the origin, unless there are too many. Any result must
  /// have arrived.
  void watch(int target, std::shared_ptr<BufferUse> buffers);

  // In these, no target stands for all.
  /// Returns true if an accumulate has fetched something.
  bool complete(std::optional<int> target, rma::FlushCompletion completion);
  /// Completes the accesses that fetch, but leaves the origin's buffers alone.
  bool complete_fetches(std::optional<int> target);

  /// Ends an active-target epoch, and returns the accesses to each target. Only the fields for those are filled in.
  std::map<int, AccessLog> end_epoch();

  /// Returns the accesses to each target that have not been published. A target's outstanding accesses are left out if
  /// they have more than `most_outstanding` runs.
  std::map<int, AccessLog> unpublished(std::size_t most_outstanding, bool with_completed);

  /// Publishes the completed accesses of all other windows.
  void publish_elsewhere();

 private:
  static constexpr std::size_t most_remembered = 1 << 18;
  static constexpr std::size_t most_buffers = 1 << 12;

  struct Outstanding {
    AccessSet accesses;
    bool truncated = false;
    std::deque<std::shared_ptr<BufferUse>> buffers;
  };
  using Targets = std::map<int, Outstanding>;

  [[nodiscard]] auto entries_of(std::optional<int> target);
  void forget_published();
  void move_to_completed(int target, AccessSet& accesses, auto selected);

  ProcessClock& clock_;
  std::size_t limit_;
  Targets outstanding_;
  std::size_t buffer_count_ = 0;
  std::map<int, AccessSet> completed_;
  std::uint64_t publications_ = 0;  ///< The clock's count when the accesses in `completed_` were completed.
};

}  // namespace starling::check
