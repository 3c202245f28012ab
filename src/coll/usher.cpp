#include "coll/usher.hpp"

#include "base/error.hpp"
#include "base/lasting.hpp"
#include "coll/local.hpp"

namespace starling::coll {
namespace {

namespace shm = transport::shm;

/// For each process. It bounds their memory, and the time that a turn of progress spends looking at them.
constexpr int most_boards = 64;

constinit std::atomic<int> boards_in_use = 0;

/// Memory that its owner has finished with, but other ranks may not have.
struct Vacated {
  std::mutex mutex;
  std::list<std::unique_ptr<shm::Block>> blocks;
};

void free_vacated() {
  auto& vacated = base::lasting<Vacated>();
  const base::Lock lock(vacated.mutex);
  vacated.blocks.remove_if([](const auto& block) {
    return reinterpret_cast<Board::Header*>(block->address())->users.load(std::memory_order_acquire) == 0;
  });
}

/// Null if there is no room.
std::unique_ptr<shm::Block> make_board(int ranks) try {
  free_vacated();
  auto block = std::make_unique<shm::Block>(Board::size_for(ranks), Board::alignment);
  Board::prepare(block->address(), ranks);
  return block;
} catch (const base::Error&) {
  return nullptr;
}

}  // namespace

void Usher::vacate() {
  if (!board_) return;
  boards_in_use.fetch_sub(1, std::memory_order_relaxed);
  board_->header().users.fetch_sub(1, std::memory_order_release);  // Our reads come before the memory's reuse.
  board_.reset();
  if (memory_) {
    auto& vacated = base::lasting<Vacated>();
    const base::Lock lock(vacated.mutex);
    vacated.blocks.push_back(std::move(memory_));
  }
  free_vacated();
}

void Usher::end_turn() {
  const base::Lock lock(mutex_);
  occupied_ = !queue_.empty();
  if (!occupied_) return;
  queue_.front()->schedule();
  queue_.pop_front();
}

Routine Usher::agree(Exchange& exchange) {
  const bool has_room = boards_in_use.fetch_add(1, std::memory_order_relaxed) < most_boards;
  if (exchange.rank() == 0 && has_room) memory_ = make_board(exchange.size());
  shm::Place place = memory_ ? shm::place_of(memory_->address(), Board::size_for(exchange.size())) : shm::Place{};
  const Buffer announcement = Buffer::of_value(place);
  co_await local_broadcast(exchange, announcement, 0);

  std::byte* memory = has_room ? shm::map(place) : nullptr;
  std::uint64_t mapped = memory ? 1 : 0;
  co_await keep_least(exchange, std::span(&mapped, 1));
  if (mapped != 0) {
    board_.emplace(memory, exchange.rank(), exchange.size());
  } else {
    boards_in_use.fetch_sub(1, std::memory_order_relaxed);
    memory_.reset();
  }
  state_.store(board_ ? State::agreed : State::refused, std::memory_order_relaxed);
}

}  // namespace starling::coll
