#include "coll/board.hpp"

#include <valgrind/memcheck.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "base/streaming_copy.hpp"
#include "datatype/staging.hpp"

namespace starling::coll {

std::size_t Board::seats_offset() { return (sizeof(Header) + alignof(Seat) - 1) & ~(alignof(Seat) - 1); }

std::size_t Board::tables_offset(int ranks) {
  return ((seats_offset() + sizeof(Seat) * 4 * ranks) / alignment + 1) * alignment;
}

std::size_t Board::size_for(int ranks) { return tables_offset(ranks) + capacity * 2 * ranks; }

void Board::prepare(std::byte* memory, int ranks) {
  std::construct_at(reinterpret_cast<Header*>(memory))->users = ranks;
  std::uninitialized_value_construct_n(reinterpret_cast<Seat*>(memory + seats_offset()), 4 * ranks);
}

Board::Board(std::byte* memory, int rank, int ranks)
    : header_(*reinterpret_cast<Header*>(memory)),
      seats_(reinterpret_cast<Seat*>(memory + seats_offset())),
      tables_(memory + tables_offset(ranks)),
      rank_(rank),
      ranks_(ranks),
      leaves_(static_cast<int>(std::bit_floor<unsigned>(ranks))) {}

/// The ranks that ReductionTree pairs are one level deeper than the rest.
int Board::node_of(int rank) const {
  const int node = 2 * leaves_ + rank;
  return node < 2 * ranks_ ? node : node - ranks_;
}

int Board::first_rank_under(int node) const {
  while (node < ranks_) node *= 2;
  return node >= 2 * leaves_ ? node - 2 * leaves_ : node + ranks_ - 2 * leaves_;
}

/// A node shares its table with its left child, so that operands combine in place.
Span Board::place(int node, Bytes size, std::uint64_t round) const {
  const auto length = static_cast<std::size_t>(size);
  if (length <= sizeof(Seat::payload)) return {seat(node, round).payload.data(), length};
  return {tables_ + (round % 2 * ranks_ + first_rank_under(node)) * capacity, length};
}

void Board::take_seat(int node, const Call& call, bool unanimous, std::span<const std::byte> operand) const {
  const Span kept = place(node, std::ssize(operand), round_);
  if (!kept.empty() && kept.data() != operand.data()) std::memcpy(kept.data(), operand.data(), kept.size());
  Seat& own = seat(node);
  own.call = call;
  own.rank = rank_;
  own.unanimous = unanimous;
  own.round.store(round_, std::memory_order_release);
  VALGRIND_MAKE_MEM_DEFINED(kept.data(), kept.size());  // Memcheck will not see other ranks write there later.
}

bool Board::arrive(const Call& call, std::span<const std::byte> operand, const datatype::Reduction* reduction) {
  ++round_;
  const Bytes size = std::ssize(operand);
  bool unanimous = true;
  int node = node_of(rank_);
  for (; node > right_finalist; node /= 2) {
    const Seat& rival = seat(node ^ 1);
    if (!is_taken(rival)) {
      take_seat(node, call, unanimous, operand);
      // The rival may have come meanwhile. Then whichever is second here sees the other's seat, and goes on.
      const auto claim = static_cast<std::uint16_t>(round_);
      if (seat(node & ~1).contest.exchange(claim, std::memory_order_acq_rel) != claim) return false;
    }
    unanimous = unanimous && rival.unanimous && rival.call == call;
    if (!unanimous || size == 0) continue;
    const std::byte* theirs = place(node ^ 1, size, round_).data();
    const Span result = place(node / 2, size, round_);
    const bool on_left = node % 2 == 0;
    reduction->combine(on_left ? operand.data() : theirs, on_left ? theirs : operand.data(), result.data(), size);
    VALGRIND_MAKE_MEM_DEFINED(result.data(), size);
    operand = result;
  }
  take_seat(node, call, unanimous, operand);
  std::atomic_thread_fence(std::memory_order_seq_cst);  // So that one finalist at least sees the other.
  return complete();
}

void Board::reduce_into(Span result, const datatype::Reduction& reduction) const {
  const Bytes size = std::ssize(result);
  if (size == 0) return;
  Span left = place(left_finalist, size, round_);
  Scratch copy(size);
  if (reduction.calls_user()) {  // Some such functions write to their input, which other ranks are reading.
    std::ranges::copy(left, copy.bytes().begin());
    left = copy.bytes();
  }
  reduction.combine(left.data(), place(right_finalist, size, round_).data(), result.data(), size);
}

void Board::reduce_past_caches(Span result, const datatype::Reduction& reduction) const {
  const Bytes size = std::ssize(result);
  const Bytes step = datatype::Staging::capacity - datatype::Staging::capacity % reduction.unit();
  const std::byte* left = place(left_finalist, size, round_).data();
  const std::byte* right = place(right_finalist, size, round_).data();
  datatype::Staging staging;
  for (Bytes at = 0; at < size; at += step) {
    const Bytes piece = std::min(step, size - at);
    reduction.combine(left + at, right + at, staging.data(), piece);
    base::streaming_copy(staging.first(piece), result.data() + at);
  }
}

}  // namespace starling::coll
