// Shared memory in which the ranks of one host meet, for collectives that need no messages.
//
// A round is a knock-out contest up the reduction tree. Of the two ranks that come to a fork, the first leaves its
// operand and drops out; the second combines the two and goes on. The last two leave theirs for all to see, which ends
// the round. So a round takes log n steps, no line has more than two writers, and no rank is waited for once it has
// arrived: where ranks share CPUs, each needs one turn.
//
// Odd and even rounds have their own memory. A rank that enters a round has finished with the last, so what a round
// shows stays as it is until the reader enters the next.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "coll/scratch.hpp"
#include "datatype/reduction.hpp"
#include "message/envelope.hpp"
#include "transport/shm/ring.hpp"
#include "transport/shm/waiting_list.hpp"

namespace starling::coll {

class Board {
 public:
  /// What the ranks of a round must agree on.
  struct Call {
    int tag = 0;
    message::Mark mark{};
    Bytes size = 0;

    bool operator==(const Call&) const = default;
  };

  /// The start of the memory.
  struct Header {
    std::atomic<int> users;  ///< The ranks that may still touch the memory.
    transport::shm::WaitingList sleepers;
  };

  /// The most bytes that a rank can bring to a round. Fewer cost more turns on a CPU, and more leave the caches
  /// (crowd/allreduce-1MiB).
  static constexpr Bytes capacity = 128 * 1024;

  /// Of the memory, and of the tables in it, so that a piece touches no more pages than it must (crowd/alltoall-4KiB).
  static constexpr std::size_t alignment = 4096;

  /// Of the memory, which costs nothing until it is used. There are two ranks at least.
  static std::size_t size_for(int ranks);

  /// One rank does this before any has a Board.
  static void prepare(std::byte* memory, int ranks);

  Board(std::byte* memory, int rank, int ranks);

  [[nodiscard]] Header& header() const { return header_; }

  /// Where to put data that all are to see in the next round, which is then not one with an operand.
  [[nodiscard]] Span next_post(Bytes size) const { return place(node_of(rank_), size, round_ + 1); }

  /// Enters the next round. True if this rank may be the one that has ended it, and so must wake the sleepers.
  [[nodiscard]] bool arrive(const Call& call, std::span<const std::byte> operand, const datatype::Reduction* reduction);

  /// Whether every rank has arrived.
  [[nodiscard]] bool complete() const { return is_taken(seat(left_finalist)) && is_taken(seat(right_finalist)); }

  // These are for a complete round. The others are of no use unless it is unanimous.
  [[nodiscard]] bool unanimous() const {
    const Seat& left = seat(left_finalist);
    return left.unanimous && left.agrees_with(seat(right_finalist));
  }
  [[nodiscard]] std::span<const std::byte> post_of(int rank, Bytes size) const {
    return place(node_of(rank), size, round_);
  }
  void reduce_into(Span result, const datatype::Reduction& reduction) const;
  /// The same, for a predefined operation and a result that is not worth a place in the caches.
  void reduce_past_caches(Span result, const datatype::Reduction& reduction) const;

  enum class Round : std::uint8_t { entered, next };

  /// Calls `visit(rank, call)`, once or more, for each rank that has arrived.
  void for_each_arrival(Round which, auto visit) const {
    const std::uint64_t round = round_ + (which == Round::next ? 1 : 0);
    for (int node = left_finalist; node < 2 * ranks_; ++node) {
      const Seat& taken = seat(node, round);
      if (taken.round.load(std::memory_order_acquire) == round) visit(taken.rank, taken.call);
    }
  }

 private:
  /// Where a rank stops, at a node of the tree. The children of node n are 2n and 2n + 1.
  struct alignas(transport::shm::contention_distance) Seat {
    std::atomic<std::uint64_t> round;  ///< Stored last, with release order. It may stay as it is for ever.
    Call call;
    std::int32_t rank;
    std::atomic<std::uint16_t> contest;             ///< A left child's: the last round in which either child was taken.
    bool unanimous;                                 ///< Whether all the ranks below it made this call.
    alignas(32) std::array<std::byte, 96> payload;  ///< Short data, which starts in the same cache line.

    [[nodiscard]] bool agrees_with(const Seat& other) const { return other.unanimous && other.call == call; }
  };
  static_assert(sizeof(Seat) == transport::shm::contention_distance);

  static constexpr int left_finalist = 2;
  static constexpr int right_finalist = 3;

  static std::size_t seats_offset();
  static std::size_t tables_offset(int ranks);

  [[nodiscard]] int node_of(int rank) const;
  [[nodiscard]] int first_rank_under(int node) const;
  [[nodiscard]] Seat& seat(int node, std::uint64_t round) const { return seats_[2 * node + round % 2]; }
  [[nodiscard]] Seat& seat(int node) const { return seat(node, round_); }
  [[nodiscard]] bool is_taken(const Seat& any) const { return any.round.load(std::memory_order_acquire) == round_; }
  [[nodiscard]] Span place(int node, Bytes size, std::uint64_t round) const;
  void take_seat(int node, const Call& call, bool unanimous, std::span<const std::byte> operand) const;

  Header& header_;
  Seat* seats_;
  std::byte* tables_;  ///< For longer data: one for each rank, and each of odd and even rounds.
  int rank_;
  int ranks_;
  int leaves_;  ///< As in ReductionTree.
  std::uint64_t round_ = 0;
};

}  // namespace starling::coll
