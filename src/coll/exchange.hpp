// All that a collective algorithm knows of the world: who takes part, and how to pass them data.
//
// An algorithm starts some sends and receives, then awaits step(), which ends when they all have. Messages between two
// ranks match in order. Everything here but the rank is equal on all ranks of a group, so it may steer the algorithm.
// The library's exchange is in forms.hpp; tests run the same algorithms on simulated ranks.
#pragma once

#include <coroutine>
#include <memory>
#include <optional>

#include "coll/board.hpp"
#include "coll/hierarchy.hpp"
#include "coll/routine.hpp"
#include "coll/scratch.hpp"
#include "message/fold.hpp"

namespace starling::coll {

class Exchange {
 public:
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  [[nodiscard]] int rank() const { return view_.rank; }
  [[nodiscard]] int size() const { return view_.size; }

  /// Zero unless this is an inter-communicator.
  [[nodiscard]] int remote_size() const { return remote_size_; }
  [[nodiscard]] bool inter() const { return remote_size_ > 0; }

  /// The number by which to address a rank of the remote group.
  [[nodiscard]] int remote(int rank) const { return size() + rank; }

  /// The rank that is `distance` further round the ring. The distance is less than a full turn either way.
  [[nodiscard]] int ahead(int from, int distance) const { return (from + size() + distance) % size(); }

  /// Whether the ranks take turns on one host's CPUs. Then steps cost context switches, and nothing is gained by
  /// sharing work.
  [[nodiscard]] bool crowded() const { return host_crowded_ && on_one_host(); }

  /// Null unless there are several hosts and some have several ranks.
  [[nodiscard]] const Hierarchy* hierarchy() const { return view_.hierarchy; }

  /// Runs an algorithm on the ranks of this host, or on the hosts' leaders, as if they were the whole group.
  template <typename Algorithm>
  Routine on_host(Algorithm algorithm) {
    return within(hierarchy()->host(), true, algorithm);
  }
  template <typename Algorithm>
  Routine among_leaders(int root, Algorithm algorithm) {
    return within(hierarchy()->leaders(root), false, algorithm);
  }

  void send(int to, const Buffer& data) { start_send(in_group(to), data); }
  void receive(int from, const Buffer& room) { start_receive(in_group(from), room, {}); }

  /// Makes `result` the combination of what a rank sends and `mine`, with the lower rank's on the left. The two may be
  /// the same memory, but `result` is not being sent in this step. Once in a step at most.
  void receive_and_combine(int from, const datatype::Reduction& reduction, Span mine, Span result);

  /// A message from this rank to itself.
  void copy(const Buffer& from, const Buffer& to);

  /// Asks for the ranks' board, before the routine is made, for a call to which each rank brings so many bytes. If the
  /// answer is yes, the routine may yet find that there is none. Either way all ranks end up alike.
  [[nodiscard]] virtual bool book_board(Bytes bytes) = 0;
  [[nodiscard]] virtual Board* board() = 0;

  /// A rank's part in one round on the board.
  struct Part {
    Bytes whole = 0;   ///< The size of the whole call's data, on which the ranks must agree.
    Bytes posted = 0;  ///< How much of its post each other rank is to read.
    std::span<const std::byte> operand{};
    const datatype::Reduction* reduction = nullptr;
  };

  /// The step, which has no transfers, ends with the round. If that is not unanimous, the routine must return.
  virtual void meet(const Part& part) = 0;

  [[nodiscard]] auto step() {
    struct Step {
      Exchange& exchange;

      [[nodiscard]] bool await_ready() const { return exchange.settled(); }
      void await_suspend(std::coroutine_handle<> routine) const { exchange.waiting_ = routine; }
      void await_resume() const {
        if (exchange.staged_) exchange.combine_staged();
      }
    };
    return Step{*this};
  }

 protected:
  /// With no hierarchy, the group is on one host.
  Exchange(int rank, int size, int remote_size, const Hierarchy* hierarchy, bool host_crowded)
      : view_{.rank = rank,
              .size = size,
              .on_one_host = !hierarchy || hierarchy->host_count() == 1,
              .hierarchy = hierarchy && hierarchy->has_two_levels() ? hierarchy : nullptr},
        remote_size_(remote_size),
        host_crowded_(host_crowded) {}
  ~Exchange() = default;

  [[nodiscard]] bool on_one_host() const { return view_.on_one_host; }

  // By ranks of the whole group, and beyond those, of the remote group.
  virtual void start_send(int to, const Buffer& data) = 0;
  virtual void start_receive(int from, const Buffer& room, const message::Fold& fold) = 0;

  /// Whether every transfer that was started has ended.
  [[nodiscard]] virtual bool settled() = 0;

  /// The algorithm carries on, so that the other ranks do not hang, and the call fails at the end.
  virtual void note_truncation(int from, Bytes room) = 0;

  std::coroutine_handle<> waiting_;  ///< To be resumed when the exchange has settled.

 private:
  /// A message that is combined only once it is whole.
  struct Staged : base::Pooled {
    Staged(const message::Fold& how, Span destination) : fold(how), result(destination), spare(std::ssize(result)) {}

    /// It waits in the result's place, unless the other operand is there.
    Span message() { return fold.other == result.data() ? spare.bytes() : result; }

    message::Fold fold;
    Span result;
    Scratch spare;
  };

  /// The ranks that the running algorithm takes for the group.
  struct View {
    int rank;
    int size;
    bool on_one_host;
    const Hierarchy* hierarchy = nullptr;
    const Subgroup* subgroup = nullptr;
  };

  template <typename Algorithm>
  Routine within(const Subgroup subgroup, bool on_one_host, Algorithm algorithm) {
    const View whole = view_;
    view_ = {subgroup.place, static_cast<int>(subgroup.ranks.size()), on_one_host, nullptr, &subgroup};
    co_await algorithm();
    view_ = whole;
  }

  [[nodiscard]] int in_group(int rank) const { return view_.subgroup ? (*view_.subgroup)[rank] : rank; }
  void combine_staged();

  View view_;
  int remote_size_;
  bool host_crowded_;
  std::unique_ptr<Staged> staged_;
};

}  // namespace starling::coll
