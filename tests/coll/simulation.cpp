#include "simulation.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <bitset>
#include <deque>
#include <list>
#include <map>
#include <unordered_map>

#include "machines.hpp"

namespace starling::coll {
namespace {

class SimulatedRank;

using RankSet = std::bitset<Cluster::most_ranks>;

/// A send or a receive that has not completed.
struct PendingTransfer {
  SimulatedRank* rank;
  bool is_send;
  Buffer buffer;
  pt2pt::FusedReduction fused;
  Cost clock;
  RankSet heard_from;
  Nanoseconds started;
};

class SimulatedHost {
 public:
  SimulatedHost(const Cluster& cluster, int host) {
    for (int rank = 0; rank < cluster.ranks; ++rank) {
      if (cluster.host_of(rank) == host) ranks.push_back(rank);
    }
    const auto count = static_cast<int>(ranks.size());
    const job::CpuMap map = cluster.machine ? cpu_map_of(cluster.machine) : job::CpuMap();
    const int package_size = static_cast<int>(map.cpus.size()) / 2;
    for (int index = 0; index < count; ++index) {
      localities.push_back(map.locality_of({}, cluster.by_package ? index % 2 * package_size + index / 2 : index));
    }
    if (!cluster.has_segment || count == 1) return;
    shape = {count, cluster.oversubscribed};
    memory = static_cast<std::byte*>(::mmap(nullptr, Segment::size_for(count), PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    Segment::initialize(memory, shape);
    for (int index = 0; index < count; ++index) Segment::initialize_slots(memory, shape, index);
  }
  SimulatedHost(const SimulatedHost&) = delete;
  SimulatedHost& operator=(const SimulatedHost&) = delete;
  ~SimulatedHost() {
    if (memory) ::munmap(memory, Segment::size_for(shape.ranks));
  }

  std::vector<int> ranks;
  std::vector<job::Locality> localities;
  Segment::Shape shape{};
  std::byte* memory = nullptr;
};

struct Simulation {
  /// With no seed, the ranks keep the time of the cache model.
  Simulation(const Cluster& its_cluster, std::optional<std::uint32_t> seed);

  /// Returns the time at which the last rank ended.
  Nanoseconds run(const Program& program);
  void on_access(Access access, const void* address, std::size_t size);

  /// What is known of a word in shared memory.
  struct Word {
    std::vector<int> spinners;
    RankSet heard_from;
  };

  Cluster cluster;
  Scheduler scheduler;
  std::optional<CacheModel> caches;
  std::deque<SimulatedHost> hosts;
  std::deque<Hierarchy> hierarchies;
  std::vector<std::unique_ptr<SimulatedRank>> ranks;
  std::unordered_map<const void*, Word> words;
  std::map<int, Bytes> into_host;
  std::map<std::pair<int, int>, std::list<PendingTransfer>> waiting;  ///< The key is the sender and the receiver.
};

Simulation* running_simulation = nullptr;

class SimulatedRank final : public Exchange {
 public:
  SimulatedRank(Simulation& simulation, int rank, const Hierarchy& hierarchy)
      : Exchange(rank, simulation.cluster.ranks, 0, &hierarchy, simulation.cluster.oversubscribed),
        self_(rank),
        simulation_(simulation),
        scheduler_(simulation.scheduler),
        host_(simulation.hosts[simulation.cluster.host_of(rank)]) {
    heard_from.set(rank);
    if (!host_.memory) return;
    static const transport::shm::Membarrier registration;
    const std::optional membarrier = simulation.cluster.oversubscribed ? std::nullopt : std::optional(registration);
    set_segment(
        &own_segment_.emplace(host_.memory, host_.shape, hierarchy.host().own_rank, host_.localities, membarrier));
    own_segment_->begin_call(0, {});  // All that a simulated rank runs counts as one call.
  }

  void run(const Program& program) {
    scheduler_.yield();
    scheduler_.spend(CacheModel::software_overhead);
    const Coroutine coroutine = program(*this);
    coroutine.handle().resume();
    while (!coroutine.done()) {
      sleep_on(awaited_);
      waiting_.resume();
    }
  }

  Cost cost;
  RankSet heard_from;

 private:
  void start_send(int to, const Buffer& data) override {
    cost.most_sent += data.size();
    match_or_queue({self_, to}, {this, true, data, {}, clock_, heard_from, scheduler_.now()});
    if (!simulation_.caches) return;
    scheduler_.spend(CacheModel::software_overhead +
                     CacheModel::streaming_time(data.size(), simulation_.caches->latency(self_, to)));
  }

  void start_receive(int from, const Buffer& receive_buffer, const pt2pt::FusedReduction& fused) override {
    match_or_queue({from, self_}, {this, false, receive_buffer, fused, clock_, {}, scheduler_.now()});
  }

  void match_or_queue(std::pair<int, int> ends, const PendingTransfer& pending) {
    ++pending_;
    ++cost.most_messages;
    std::list<PendingTransfer>& queue = simulation_.waiting[ends];
    if (queue.empty() || queue.front().is_send == pending.is_send) {
      queue.push_back(pending);
      return;
    }
    matched_.push_back(pending.is_send ? std::pair(pending, queue.front()) : std::pair(queue.front(), pending));
    queue.pop_front();
    if (queue.empty()) simulation_.waiting.erase(ends);
  }

  /// The data moves only now, so that an algorithm which touches a buffer too soon gets a wrong result.
  bool step_complete() override {
    for (const auto& [send, receive] : std::exchange(matched_, {})) {
      scheduler_.yield();
      transfer(send, receive);
    }
    while (pending_ > 0) scheduler_.block();
    std::ranges::sort(arrivals_);
    for (const auto& [time, duration] : std::exchange(arrivals_, {})) {
      scheduler_.spend_until(time);
      scheduler_.spend(duration);
    }
    clock_ = cost;
    return true;
  }

  void transfer(const PendingTransfer& send, const PendingTransfer& receive) {
    ASSERT_EQ(send.buffer.size(), receive.buffer.size());
    if (!receive.fused.reduction) {
      datatype::copy(send.buffer, receive.buffer);
    } else if (send.buffer.size() > 0) {
      ScratchBuffer packed(send.buffer.size());
      datatype::pack(send.buffer, 0, packed.bytes());
      receive.fused.apply(packed.bytes(), 0, receive.buffer.data());
    }
    receive.rank->account_for(send);
    for (SimulatedRank* end : {send.rank, receive.rank}) {
      if (--end->pending_ == 0) scheduler_.unblock(end->self_, 0);
    }
  }

  /// In the model a message is a write to a line that the receiver holds, a read of that line, and a copy by each
  /// rank, which may overlap. Its sender does not wait for the match.
  void account_for(const PendingTransfer& send) {
    const int from = send.rank->self_;
    const int host = simulation_.cluster.host_of(self_);
    const bool crosses = host != simulation_.cluster.host_of(from);
    cost.steps = std::max(cost.steps, send.clock.steps + 1);
    cost.network_steps = std::max(cost.network_steps, send.clock.network_steps + (crosses ? 1 : 0));
    if (crosses) simulation_.into_host[host] += send.buffer.size();
    heard_from |= send.heard_from;
    if (!simulation_.caches) return;
    const Nanoseconds latency = simulation_.caches->latency(from, self_);
    arrivals_.emplace_back(send.started + latency, latency + CacheModel::streaming_time(send.buffer.size(), latency));
    simulation_.caches->count_transfer(from, self_, send.buffer.size());
  }

  bool spin_on(const Flag& flag) override {
    if (scheduler_.one_in(3)) return false;
    do {
      simulation_.words[&flag.slot->epoch].spinners.push_back(self_);
      spinning_ = true;
      scheduler_.block();
      spinning_ = false;
    } while (!flag.is_set());
    return true;
  }

  void sleep_on(const Flag& flag) {
    while (true) {
      woken_ = false;
      segment()->prepare_to_sleep(flag);
      if (flag.is_set()) return;
      while (!woken_) scheduler_.block();
    }
  }

  void wake(transport::shm::WaitingList& sleepers) override {
    sleepers.take_all([&](int index) {
      SimulatedRank& sleeper = *simulation_.ranks[host_.ranks[index]];
      sleeper.woken_ = true;
      if (!sleeper.spinning_) scheduler_.unblock(sleeper.self_, scheduler_.now());
    });
  }

  void note_truncation(int from, Bytes /*capacity*/) override { ADD_FAILURE() << "too much data from rank " << from; }
  void note_failure(const base::Error& error) override { ADD_FAILURE() << error.what(); }
  void note_disagreement(const Slot& theirs) override { ADD_FAILURE() << "another call in rank " << theirs.rank; }
  void count_sent(int /*reader*/, Bytes size) override { cost.most_sent += size; }

  int self_;
  Simulation& simulation_;
  Scheduler& scheduler_;
  const SimulatedHost& host_;
  std::optional<Segment> own_segment_;
  int pending_ = 0;
  std::vector<std::pair<PendingTransfer, PendingTransfer>> matched_;
  std::vector<std::pair<Nanoseconds, Nanoseconds>>
      arrivals_;  ///< When each message arrives, and how long it takes to read.
  Cost clock_;    ///< The cost at the start of the current step.
  bool spinning_ = false;
  bool woken_ = false;
};

Simulation::Simulation(const Cluster& its_cluster, std::optional<std::uint32_t> seed)
    : cluster(its_cluster), scheduler(cluster.ranks, seed) {
  for (int host = 0; host < cluster.hosts; ++host) hosts.emplace_back(cluster, host);
  if (!seed) caches.emplace(hosts.front().localities);
  std::vector<int> host_numbers(cluster.ranks);
  for (int rank = 0; rank < cluster.ranks; ++rank) host_numbers[rank] = cluster.host_of(rank);
  for (int rank = 0; rank < cluster.ranks; ++rank) {
    ranks.push_back(std::make_unique<SimulatedRank>(*this, rank, hierarchies.emplace_back(host_numbers, rank)));
  }
}

Nanoseconds Simulation::run(const Program& program) {
  running_simulation = this;
  if (caches) caches->restart();
  Nanoseconds end = 0;
  const bool all_ended = scheduler.run([&](int rank) {
    ranks[rank]->run(program);
    end = std::max(end, scheduler.now());
  });
  EXPECT_TRUE(all_ended && waiting.empty()) << cluster;
  return end;
}

void Simulation::on_access(Access access, const void* address, std::size_t size) {
  if (size == 0) return;
  scheduler.yield();
  const int rank = scheduler.current();
  const bool is_exchange = size == sizeof(Slot::last_claimed);
  if (size == sizeof(Slot::epoch) || is_exchange) {
    Word& word = words[address];
    if (access == Access::read || is_exchange) ranks[rank]->heard_from |= word.heard_from;
    if (access == Access::write) {
      word.heard_from |= ranks[rank]->heard_from;
      for (const int spinner : std::exchange(word.spinners, {})) scheduler.unblock(spinner, scheduler.now());
    }
  }
  if (caches) scheduler.spend_until(caches->access(rank, access, address, size, scheduler.now()));
}

}  // namespace

void announce(Access access, const void* address, std::size_t size) {
  running_simulation->on_access(access, address, size);
}

Cost simulate(Cluster cluster, const Program& program, std::uint32_t seed) {
  Simulation simulation(cluster, seed + cluster.ranks);
  simulation.run(program);
  Cost most{.fewest_heard_from = simulation.ranks.size()};
  for (const std::unique_ptr<SimulatedRank>& rank : simulation.ranks) {
    most = {std::max(most.steps, rank->cost.steps), std::max(most.most_sent, rank->cost.most_sent),
            std::max(most.most_messages, rank->cost.most_messages),
            std::min(most.fewest_heard_from, rank->heard_from.count()),
            std::max(most.network_steps, rank->cost.network_steps)};
  }
  for (const auto& [host, bytes] : simulation.into_host) most.most_into_host = std::max(most.most_into_host, bytes);
  return most;
}

Timing model(Cluster cluster, const Program& program) {
  Simulation simulation(cluster, std::nullopt);
  // The call is first made in an odd epoch and in an even one, so that its lines are where it last left them.
  for (int call = 0; call < 2 && cluster.has_segment; ++call) {
    const Segment& segment = *simulation.ranks.front()->segment();
    const std::uint64_t epoch = segment.epoch();
    simulation.run(program);
    if (segment.epoch() == epoch) simulation.run(barrier);
  }
  const Nanoseconds end = simulation.run(program);
  return {end, simulation.caches ? simulation.caches->traffic() : CacheTraffic{}};
}

std::ostream& operator<<(std::ostream& stream, const Cluster& cluster) {
  stream << cluster.ranks << (cluster.oversubscribed ? " oversubscribed" : "") << " ranks on " << cluster.hosts
         << (cluster.cyclic ? " hosts in turn" : " hosts") << (cluster.has_segment ? " with a segment" : "");
  if (cluster.machine) stream << ", bound on " << cluster.machine << (cluster.by_package ? " by package" : "");
  return stream;
}

std::vector<Cluster> small_clusters() {
  std::vector<Cluster> clusters;
  for (int ranks = 1; ranks <= 70; ranks += ranks < 20 ? 1 : 25) {
    clusters.push_back({.ranks = ranks, .oversubscribed = false});
    clusters.push_back({.ranks = ranks, .oversubscribed = true});
    if (ranks == 1) continue;
    clusters.push_back({.ranks = ranks, .oversubscribed = true, .has_segment = true});
    clusters.push_back({.ranks = ranks,
                        .has_segment = true,
                        .machine = ranks % 3 == 2 ? nullptr : small_machine,
                        .by_package = ranks % 3 == 0});
    if (ranks == 2) continue;
    clusters.push_back({.ranks = ranks,
                        .oversubscribed = ranks % 4 < 2,
                        .hosts = 2 + ranks / 4,
                        .cyclic = ranks % 3 == 0,
                        .has_segment = ranks % 2 == 1,
                        .machine = small_machine});
  }
  return clusters;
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
