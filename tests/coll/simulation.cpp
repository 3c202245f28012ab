#include "simulation.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <cstdlib>
#include <deque>
#include <list>
#include <map>
#include <random>

namespace starling::coll {
namespace {

class Rank;

using Heard = std::bitset<Machine::most_ranks>;

/// A send or a receive that waits for its other half.
struct Half {
  Rank* rank;
  bool is_send;
  Buffer buffer;
  message::Fold fold;
  Cost clock;
  Heard heard;
};

struct Network {
  Machine machine;
  std::map<int, Bytes> into_host{};
  std::map<std::pair<int, int>, std::list<Half>> waiting{};  ///< By sender and receiver.
  std::vector<std::pair<Half, Half>> matched{};              ///< The data moves at some later time.

  // Ranks reach the board, and see that a round has ended, at some later time too.
  std::unique_ptr<std::byte[], decltype(&std::free)> board_memory{nullptr, std::free};
  std::vector<std::function<void()>> on_their_way{};
  std::vector<Rank*> on_board{};
};

class Rank final : public Exchange {
 public:
  Rank(Network& network, int rank, Machine machine, const Hierarchy& hierarchy, const Program& program)
      : Exchange(rank, machine.ranks, 0, &hierarchy, machine.crowded),
        self_(rank),
        network_(network),
        routine_(program(*this)) {
    if (network.board_memory) board_.emplace(network.board_memory.get(), rank, machine.ranks);
    waiting_ = routine_.handle();
    heard.set(rank);
  }

  void resume() {
    clock_ = cost;
    std::exchange(waiting_, {}).resume();
  }
  [[nodiscard]] bool succeeded() const { return routine_.done() && !truncated_; }

  void start_send(int to, const Buffer& data) override {
    cost.most_sent += data.size();
    offer({self_, to}, {this, true, data, {}, clock_, heard});
  }

  static void transfer(const Half& send, const Half& receive) {
    ASSERT_EQ(send.buffer.size(), receive.buffer.size());
    if (!receive.fold.reduction) {
      datatype::copy(send.buffer, receive.buffer);
    } else if (send.buffer.size() > 0) {
      receive.fold.apply(Packed(send.buffer).load(), 0, receive.buffer.data());
    }
    receive.rank->cost.steps = std::max(receive.rank->cost.steps, send.clock.steps + 1);
    Network& network = send.rank->network_;
    const int host = network.machine.host_of(receive.rank->self_);
    const bool crosses = host != network.machine.host_of(send.rank->self_);
    int& network_steps = receive.rank->cost.network_steps;
    network_steps = std::max(network_steps, send.clock.network_steps + (crosses ? 1 : 0));
    if (crosses) network.into_host[host] += send.buffer.size();
    receive.rank->heard |= send.heard;
    send.rank->complete_one();
    receive.rank->complete_one();
  }

  Cost cost;
  Heard heard;

 private:
  void start_receive(int from, const Buffer& room, const message::Fold& fold) override {
    offer({from, self_}, {this, false, room, fold, clock_, {}});
  }

  bool book_board(Bytes /*bytes*/) override { return board_.has_value(); }
  Board* board() override { return board_ ? &*board_ : nullptr; }

  void meet(const Part& part) override {
    ++pending_;
    network_.on_their_way.emplace_back([this, part] { arrive(part); });
  }

  void arrive(const Part& part) {
    std::vector<Rank*>& arrived = network_.on_board;
    arrived.push_back(this);
    const bool ended = board()->arrive({.size = part.whole}, part.operand, part.reduction);
    ASSERT_EQ(ended, std::ssize(arrived) == size());
    ASSERT_EQ(arrived.front()->board()->complete(), ended);
    if (!ended) return;
    for (Rank* other : std::exchange(arrived, {})) {
      other->heard.set();
      other->heard >>= Machine::most_ranks - size();
      ++other->cost.steps;
      network_.on_their_way.emplace_back([other] { other->complete_one(); });
    }
  }

  bool settled() override { return pending_ == 0; }
  void note_truncation(int /*from*/, Bytes /*room*/) override { truncated_ = true; }

  void offer(std::pair<int, int> route, const Half& half) {
    ++pending_;
    ++cost.most_messages;
    std::list<Half>& queue = network_.waiting[route];
    if (queue.empty() || queue.front().is_send == half.is_send) {
      queue.push_back(half);
      return;
    }
    network_.matched.push_back(half.is_send ? std::pair(half, queue.front()) : std::pair(queue.front(), half));
    queue.pop_front();
    if (queue.empty()) network_.waiting.erase(route);
  }

  void complete_one() {
    if (--pending_ == 0) resume();
  }

  int pending_ = 0;
  bool truncated_ = false;
  int self_;
  Network& network_;
  std::optional<Board> board_;
  Routine routine_;
  Cost clock_;  ///< When the present step began.
};

}  // namespace

Cost simulate(Machine machine, const Program& program) {
  Network network{machine};
  if (machine.has_board) {
    network.board_memory.reset(
        static_cast<std::byte*>(std::aligned_alloc(Board::alignment, Board::size_for(machine.ranks))));
    Board::prepare(network.board_memory.get(), machine.ranks);
  }
  std::vector<int> hosts(machine.ranks);
  for (int rank = 0; rank < machine.ranks; ++rank) hosts[rank] = machine.host_of(rank);
  std::deque<Hierarchy> hierarchies;
  std::deque<Rank> ranks;
  for (int rank = 0; rank < machine.ranks; ++rank)
    ranks.emplace_back(network, rank, machine, hierarchies.emplace_back(hosts, rank), program).resume();
  std::mt19937 random(machine.ranks);
  const auto take_any = [&](auto& items) {
    std::swap(items[random() % items.size()], items.back());
    auto item = std::move(items.back());
    items.pop_back();
    return item;
  };
  while (!network.matched.empty() || !network.on_their_way.empty()) {
    if (!network.on_their_way.empty()) take_any(network.on_their_way)();
    if (!network.matched.empty()) std::apply(Rank::transfer, take_any(network.matched));
  }

  EXPECT_TRUE(std::ranges::all_of(ranks, &Rank::succeeded) && network.waiting.empty()) << machine;
  Cost most{.fewest_heard = ranks.size()};
  for (const Rank& rank : ranks) {
    most = {std::max(most.steps, rank.cost.steps), std::max(most.most_sent, rank.cost.most_sent),
            std::max(most.most_messages, rank.cost.most_messages), std::min(most.fewest_heard, rank.heard.count()),
            std::max(most.network_steps, rank.cost.network_steps)};
  }
  for (const auto& [host, bytes] : network.into_host) most.most_into_host = std::max(most.most_into_host, bytes);
  return most;
}

std::ostream& operator<<(std::ostream& stream, const Machine& machine) {
  return stream << machine.ranks << (machine.crowded ? " crowded" : "") << " ranks on " << machine.hosts
                << (machine.cyclic ? " hosts in turn" : " hosts") << (machine.has_board ? " with a board" : "");
}

std::vector<Machine> small_machines() {
  std::vector<Machine> machines;
  for (int ranks = 1; ranks <= 70; ranks += ranks < 20 ? 1 : 25) {
    machines.push_back({.ranks = ranks, .crowded = false});
    machines.push_back({.ranks = ranks, .crowded = true});
    if (ranks > 1) machines.push_back({.ranks = ranks, .crowded = true, .has_board = true});
    if (ranks > 2)
      machines.push_back({.ranks = ranks, .crowded = ranks % 4 < 2, .hosts = 2 + ranks / 4, .cyclic = ranks % 3 == 0});
  }
  return machines;
}

Buffer buffer_of(const Words& words, std::size_t first, std::size_t count) {
  constexpr base::Handle uint64_handle = 601;
  return {reinterpret_cast<std::uintptr_t>(words.data() + first), static_cast<Count>(count),
          datatype::find_named_type(uint64_handle)};
}

Words pattern(std::uint64_t seed, std::size_t count) {
  Words words(count);
  for (std::size_t index = 0; index < count; ++index) words[index] = ((seed << 24) + index + 1) * 0x9E3779B97F4A7C15;
  return words;
}

}  // namespace starling::coll
