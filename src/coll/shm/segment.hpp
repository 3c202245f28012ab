// The shared-memory collective segment, through which the ranks of one host run collectives without messages.
// coll/algorithms/in_segment.hpp has the algorithms, and coll/shm/segment_manager.hpp sets it up. A rank here is an
// index among the communicator's ranks on this host.
//
// A collective is one or more rounds, which all ranks count alike. In a round, a rank may post some data: it writes the
// data to memory of its own and then fills its slot. Other ranks wait for that slot and read the data where it lies. So
// every slot has one writer, who is also the first to touch its page, and no rank ever holds anything that others need.
//
// Nobody acknowledges a post. Instead, barriers divide the rounds into epochs. An epoch has room for a number of
// one-way rounds, in which a rank waits only for the data that it needs, and a rank that finds them used up first runs
// a barrier. Their posts may be read until the reader enters that barrier. The writer cannot leave it, and so reuse the
// memory, before every reader has entered.
//
// The barrier itself is two rounds, a fan-in and a fan-out, whose posts may be read until the reader enters the next
// barrier. So that ranks can write for one barrier while others read from the last, odd and even epochs have separate
// slots, and separate memory for the fan-in.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "coll/shm/combining_tree.hpp"
#include "coll/shm/domain_tree.hpp"
#include "coll/shm/slot.hpp"
#include "coll/slice.hpp"
#include "transport/shm/membarrier.hpp"

namespace starling::coll {

class Segment {
 public:
  /// This lies at the start of the segment.
  struct Header {
    /// A bit for each rank that will not touch the memory again. A count would not do, since a rank may die at any
    /// time.
    std::array<std::atomic<std::uint64_t>, transport::shm::max_processes / 64> released;
    transport::shm::WaitingList sleepers;  ///< The ranks that sleep in the combining tree.

    // Every call reads these two, and most programs never write them.
    alignas(Slot) std::atomic<std::uint64_t> last_failed_call;
    std::atomic<std::uint64_t> first_device_epoch;  ///< Zero until some rank has had long data on a GPU.

    /// The last call that has failed, of those whose numbers have each remainder.
    std::array<std::atomic<std::uint64_t>, 64> failed_calls;
  };

  /// These are equal on all ranks.
  struct Shape {
    int ranks;
    bool oversubscribed;
  };

  // The rounds of an epoch. The one-way rounds have the numbers that follow.
  static constexpr int fan_in = 0;
  static constexpr int fan_out = 1;

  /// The most bytes in a post. A long broadcast is a pipeline of such pieces (bcast-1MiB).
  static constexpr Bytes post_capacity = 8 * 1024;

  /// A root can be this many rounds ahead before it has to wait for the other ranks (habits/reduce-8B).
  static constexpr int one_way_rounds = 24;

  /// The most bytes in a post of the fan-in. A smaller value costs more barriers, and with a larger one the data leaves
  /// the caches (crowd/allreduce-1MiB).
  static constexpr Bytes fan_in_capacity = 128 * 1024;

  /// The alignment of the segment and of each rank's memory in it. Pages cost nothing until they are used.
  static constexpr std::size_t alignment = 4096;

  static std::size_t size_for(int ranks);

  // One rank initialises the memory, and then each initialises its own slots. No rank may use it until all have.
  static void initialize(std::byte* memory, Shape shape);
  static void initialize_slots(std::byte* memory, Shape shape, int rank);

  /// With `membarrier`, every rank has registered for it, and a sleeper's call spares the writers their fences.
  Segment(std::byte* memory, Shape shape, int rank, std::span<const job::Locality> localities,
          std::optional<transport::shm::Membarrier> membarrier);

  [[nodiscard]] Header& header() const { return *reinterpret_cast<Header*>(memory_); }
  [[nodiscard]] DomainTree& tree() { return tree_; }

  /// On an oversubscribed host the combining tree runs the barriers, and the DomainTree has a single level.
  [[nodiscard]] bool oversubscribed() const { return oversubscribed_; }
  [[nodiscard]] CombiningTree& combining_tree() { return combining_tree_; }

  /// Memory for the arguments of PartialReduction::apply, with an entry for each part of any level.
  [[nodiscard]] std::span<PartialReduction::Operands> operands() { return operands_; }

  /// Private working memory for all the levels of a reduction of short values. It is kept for the next call.
  [[nodiscard]] std::byte* work(Bytes value_size) {
    if (const Bytes size = tree_.work_count() * value_size; size > std::ssize(work_)) work_.resize(size);
    return work_.data();
  }

  /// Says whose rounds follow.
  void begin_call(int tag, pt2pt::HeaderFlags flags) {
    call_.tag = tag;
    call_.flags = flags;
    ++calls_;
  }

  /// A rank whose data is lost says so before it posts. A rank that has read that post then sees the failure. It takes
  /// the failure of a later call for one of this call only if some rank is a whole lap of `failed_calls` ahead.
  void note_failed_call() const;
  [[nodiscard]] bool call_has_failed() const {
    return header().last_failed_call.load(std::memory_order_relaxed) >= calls_ &&
           last_failed_like_this_call() >= calls_;
  }

  /// Messages move long data between GPUs without the host. But all ranks must choose alike, and a rank knows only its
  /// own buffers. So the first such call tells the others, and all go by that from the next epoch on.
  void note_long_device_data() const {
    std::uint64_t none = 0;
    header().first_device_epoch.compare_exchange_strong(none, epoch(), std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_had_long_device_data() const {
    const std::uint64_t first = header().first_device_epoch.load(std::memory_order_relaxed);
    return first != 0 && first < epoch();
  }

  /// Begins an algorithm. `size` is the amount of data on which its ranks must agree.
  void begin_algorithm(Bytes size) {
    call_.size = size;
    calls_match_ = true;
  }
  [[nodiscard]] const CallSummary& call() const { return call_; }

  /// False once this rank has heard that some rank disagrees. Its posts then say so, and their data is not to be read.
  [[nodiscard]] bool calls_match() const { return calls_match_; }
  void note_mismatch() { calls_match_ = false; }

  [[nodiscard]] bool has_one_way_round() const { return next_round_ < rounds_per_epoch; }
  [[nodiscard]] int begin_one_way_round() {
    constexpr unsigned multiplier = 31;
    const std::uint32_t detail = call_.flags.detail();
    call_.history = call_.history * multiplier + (detail ^ detail >> 16);
    one_way_calls_[next_round_] = call_;
    return next_round_++;
  }

  [[nodiscard]] std::uint64_t epoch() const { return epoch_.load(std::memory_order_relaxed); }

  /// Every rank must have entered the epoch's barrier.
  void end_epoch() {
    epoch_.store(epoch() + 1, std::memory_order_relaxed);
    std::swap(slots_, next_slots_);
    next_round_ = first_one_way_round;
    call_.history = 0;
  }

  /// The data of all ranks' posts in one round.
  class Posts {
   public:
    Posts(std::byte* first, std::size_t stride, int rank) : first_(first), stride_(stride), rank_(rank) {}

    [[nodiscard]] std::span<const std::byte> of(int rank, Bytes offset, Bytes size) const {
      return access(Access::read, rank, offset, size);
    }
    [[nodiscard]] Span own(Bytes offset, Bytes size) const { return access(Access::write, rank_, offset, size); }
    [[nodiscard]] Posts from(Bytes offset) const { return {first_ + offset, stride_, rank_}; }

   private:
    [[nodiscard]] Span access(Access kind, int rank, Bytes offset, Bytes size) const {
      const Span bytes(first_ + rank * stride_ + offset, size);
      announce(kind, bytes.data(), bytes.size());
      return bytes;
    }

    std::byte* first_;
    std::size_t stride_;
    int rank_;
  };

  /// The size of a post decides where it lies, so its writer and its readers must give the same one.
  [[nodiscard]] Posts posts(int round, Bytes size) const {
    if (size <= static_cast<Bytes>(sizeof(Slot::payload))) {
      return {slot(0, round).payload.data(), layout_.next_rank, rank_};
    }
    if (round == fan_in) {
      return {memory_ + layout_.fan_in_buffers + epoch() % 2 * ranks_ * fan_in_capacity, fan_in_capacity, rank_};
    }
    return buffers_from(round);
  }

  /// An algorithm that starts an epoch may divide the data memory of all its one-way rounds as it likes. It must then
  /// leave no round to the algorithms that follow.
  static constexpr Bytes one_way_capacity = one_way_rounds * post_capacity;
  [[nodiscard]] Posts one_way_memory() const { return buffers_from(first_one_way_round); }
  void use_up_one_way_rounds() { next_round_ = rounds_per_epoch; }

  /// Fills this rank's slot. Returns true if the caller must then wake the ranks on `sleepers_on(rank)`.
  [[nodiscard]] bool post(int round) const {
    slot(rank_, round).fill(epoch(), rank_, call_, calls_match_);
    transport::shm::Membarrier::light_fence();  // Without membarrier, the fence is in WaitingList::take_all.
    announce(Access::read, &own_sleepers_, 1);
    return !membarrier_ || !own_sleepers_.seems_empty();
  }

  [[nodiscard]] Flag flag(int writer, int round) const {
    return {&slot(writer, round), epoch(), &sleepers_on(writer), writer};
  }

  [[nodiscard]] transport::shm::WaitingList& sleepers_on(int writer) const {
    return *reinterpret_cast<transport::shm::WaitingList*>(memory_ + layout_.sleepers + writer * layout_.next_sleepers);
  }

  /// Asks for a wake-up when the flag is set. The caller must check the flag afterwards.
  void prepare_to_sleep(const Flag& flag) const;

  /// What another rank has posted in this epoch.
  struct Sighting {
    int rank;
    CallSummary call;
  };

  /// Any thread may call this, even while another is using the segment. The result may then be empty.
  [[nodiscard]] std::vector<Sighting> posts_of_others() const;

  /// Finds a one-way round of this epoch in which another rank made another call. Returns that, and this rank's call.
  [[nodiscard]] std::optional<std::pair<Sighting, CallSummary>> find_earlier_mismatch() const;

 private:
  static constexpr std::uint64_t first_epoch = 1;  ///< A slot that has never been filled has zero.
  static constexpr int first_one_way_round = 2;

  static constexpr int rounds_per_epoch = first_one_way_round + one_way_rounds;
  static constexpr int slots_per_rank = 2 * rounds_per_epoch;

  /// Offsets and strides, in bytes.
  struct Layout {
    explicit Layout(Shape shape);

    std::size_t combining_slots;
    std::size_t sleepers;
    std::size_t next_sleepers;
    std::size_t slots;
    std::size_t next_rank;
    std::size_t next_slot;
    std::size_t fan_in_buffers;
    std::size_t buffers;
    std::size_t end;
  };

  [[nodiscard]] std::atomic<std::uint64_t>& last_failed_like_this_call() const {
    return header().failed_calls[calls_ % header().failed_calls.size()];
  }

  [[nodiscard]] Posts buffers_from(int round) const {
    return {memory_ + layout_.buffers + round * post_capacity, rounds_per_epoch * post_capacity, rank_};
  }

  /// The slots of even and odd epochs alternate, so that a run of barriers touches only one page of each rank's.
  [[nodiscard]] std::byte* slots_of(std::uint64_t any_epoch) const {
    return memory_ + layout_.slots + any_epoch % 2 * layout_.next_slot;
  }
  [[nodiscard]] Slot& slot(std::byte* slots, int rank, int round) const {
    return *reinterpret_cast<Slot*>(slots + rank * layout_.next_rank + 2 * layout_.next_slot * round);
  }
  [[nodiscard]] Slot& slot(int rank, int round) const { return slot(slots_, rank, round); }

  std::byte* memory_;
  Layout layout_;
  std::byte* slots_ = slots_of(first_epoch);
  std::byte* next_slots_ = slots_of(first_epoch + 1);
  transport::shm::WaitingList& own_sleepers_;
  int rank_;
  int ranks_;
  bool oversubscribed_;
  std::optional<transport::shm::Membarrier> membarrier_;
  bool calls_match_ = true;
  int next_round_ = first_one_way_round;
  std::atomic<std::uint64_t> epoch_ = first_epoch;
  std::uint64_t calls_ = 0;
  CallSummary call_;
  CombiningTree combining_tree_;
  DomainTree tree_;
  std::vector<PartialReduction::Operands> operands_;
  std::vector<std::byte> work_;
  std::array<CallSummary, rounds_per_epoch> one_way_calls_;
};

}  // namespace starling::coll
