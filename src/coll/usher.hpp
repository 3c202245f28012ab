// Gets a board for a team, or for one persistent collective, and lets calls use it one at a time.
//
// Most communicators see only a few collectives, so there is a board only after some have gone by. The ranks then agree
// on one in messages. If any lacks room for it, they all keep to messages.
//
// Every rank starts a team's collectives in the same order, and a call cannot end before all have started it. So a
// call loses nothing by waiting for the earlier ones. Persistent collectives may be started in any order, which is why
// each has its own usher.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "base/lock.hpp"
#include "coll/board.hpp"
#include "coll/routine.hpp"
#include "message/progress.hpp"
#include "transport/shm/heap.hpp"

namespace starling::coll {

class Exchange;

class Usher {
 public:
  Usher() = default;
  Usher(const Usher&) = delete;
  Usher& operator=(const Usher&) = delete;
  ~Usher() { vacate(); }

  /// Gives the board up, once there will be no more calls.
  void vacate();

  /// Counts a call of a kind that could use a board. True if it is to wait for its turn. One that is too long counts
  /// too, so that ranks which once gave unequal amounts still come to agree in the same call.
  [[nodiscard]] bool admits(int tag, bool short_enough) {
    if (calls_ < calls_before_board) ++calls_;
    if (!short_enough) too_long_.store(tag, std::memory_order_relaxed);
    return short_enough && calls_ == calls_before_board && state_.load(std::memory_order_relaxed) != State::refused;
  }

  /// The tag of the last call that had too much data.
  [[nodiscard]] int last_too_long() const { return too_long_.load(std::memory_order_relaxed); }

  /// True if it is the call's turn at once. Otherwise the task is scheduled when it is.
  [[nodiscard]] bool begin_turn(message::Task& call) {
    const base::Lock lock(mutex_);
    if (!std::exchange(occupied_, true)) return true;
    queue_.push_back(&call);
    return false;
  }
  void end_turn();

  /// If not, the call whose turn it is must await `agree` before it asks for the board.
  [[nodiscard]] bool decided() const { return state_.load(std::memory_order_relaxed) != State::undecided; }
  Routine agree(Exchange& exchange);

  /// For the call whose turn it is. Null if there is to be none.
  [[nodiscard]] Board* board() { return board_ ? &*board_ : nullptr; }

  /// Calls `visit(rank, call)` for the ranks that wait on the board, unless a call of this rank is using it.
  void for_each_waiting(auto visit) {
    const base::Lock lock(mutex_);
    if (!occupied_ && board_) board_->for_each_arrival(Board::Round::next, visit);
  }

 private:
  enum class State : std::uint8_t { undecided, agreed, refused };

  /// Agreeing costs about as much as the board saves in so many.
  static constexpr int calls_before_board = 16;

  int calls_ = 0;
  std::atomic<int> too_long_ = -1;
  std::atomic<State> state_ = State::undecided;
  std::optional<Board> board_;
  std::unique_ptr<transport::shm::Block> memory_;  ///< The first rank's.

  std::mutex mutex_;  ///< Guards what follows.
  bool occupied_ = false;
  std::list<message::Task*> queue_;
};

}  // namespace starling::coll
