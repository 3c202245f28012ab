// The interface that collective algorithms are written against: which ranks take part, and how to pass them data.
//
// An algorithm starts some sends and receives, then awaits step(), which ends when they have all completed. Messages
// between two ranks match in order. In the shared-memory segment it posts data and awaits other ranks' posts. Every
// property here except the rank is equal on all ranks of a group, so it may be used to choose an algorithm. The
// library's implementation is coll/sequence/collective_request.hpp, and the tests have another that runs the same
// algorithms on simulated ranks.
//
// If a GPU's driver fails, the algorithm carries on, so that no rank hangs. Whatever this rank sends or posts from then
// on is marked as failed, so every rank whose result depends on it fails too.
#pragma once

#include <atomic>
#include <coroutine>
#include <memory>
#include <optional>

#include "coll/algorithms/coroutine.hpp"
#include "coll/algorithms/hierarchy.hpp"
#include "coll/shm/segment.hpp"
#include "coll/slice.hpp"
#include "pt2pt/protocols/fused_reduction.hpp"
#include "pt2pt/traffic.hpp"

namespace starling::coll {

/// In bytes. Shorter data goes through the host, since each step on a device costs as much as copying this much there
/// and back. This is not measured, for want of a machine with several GPUs.
inline constexpr Bytes shortest_on_device = 128 * 1024;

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
  [[nodiscard]] int ahead(int from, int distance) const {
    const int rank = from + distance;
    return rank < 0 ? rank + size() : rank < size() ? rank : rank - size();
  }

  /// Whether the ranks are all on one host that has more ranks than CPUs. Steps then cost context switches, and nothing
  /// is gained by sharing work.
  [[nodiscard]] bool oversubscribed() const { return host_oversubscribed_ && on_one_host(); }

  /// Null unless there are several hosts and some have several ranks.
  [[nodiscard]] const Hierarchy* hierarchy() const { return view_.hierarchy; }

  /// Runs an algorithm on the ranks of this host, or on the hosts' leaders, as if they were the whole group.
  template <typename Algorithm>
  Coroutine on_host(Algorithm algorithm) {
    return within(hierarchy()->host(), true, algorithm);
  }
  template <typename Algorithm>
  Coroutine among_leaders(int root, Algorithm algorithm) {
    return within(hierarchy()->leaders(root), false, algorithm);
  }
  template <typename Algorithm>
  Coroutine among_slice_leaders(Algorithm algorithm) {
    return within(hierarchy()->slice_leaders(), false, algorithm);
  }

  void send(int to, const Buffer& send_buffer) { start_send(in_group(to), send_buffer); }
  void receive(int from, const Buffer& receive_buffer) { start_receive(in_group(from), receive_buffer, {}); }

  /// Receives a rank's operand and combines it with `mine` into `result`, with the lower rank's operand on the left.
  /// `mine` and `result` may be the same memory, but `result` must not be sent in this step. A step may call this once.
  void receive_and_combine(int from, const datatype::Reduction& reduction, const Buffer& mine, const Buffer& result);

  /// result = left op right, as in datatype::Reduction.
  void combine(const datatype::Reduction& reduction, const Buffer& left, const Buffer& right, const Buffer& result);

  /// Copies like a message from this rank to itself, including the check for truncation.
  void copy(const Buffer& from, const Buffer& to);

  /// Where to keep packed data or scratch that goes with a buffer: on its device, or if that is null on the host.
  [[nodiscard]] gpu::Device* place_for(const Buffer& buffer, const datatype::Reduction* reduction = nullptr) const {
    return buffer.on_device() && stays_on_device(buffer, reduction) ? buffer.device : nullptr;
  }

  [[nodiscard]] bool failed() const { return failed_.load(std::memory_order_relaxed); }

  /// Returns how many of the `size` bytes that a rank has sent fit the buffer, and checks for truncation.
  [[nodiscard]] Bytes fit(int from, Bytes size, const Buffer& receive_buffer) {
    if (size <= receive_buffer.size()) return size;
    note_truncation(in_group(from), receive_buffer.size());
    return receive_buffer.size();
  }

  [[nodiscard]] auto step() {
    struct Step {
      Exchange& exchange;

      [[nodiscard]] bool await_ready() const { return exchange.step_complete(); }
      void await_suspend(std::coroutine_handle<> coroutine) const { exchange.waiting_ = coroutine; }
      void await_resume() const {
        if (exchange.staged_) exchange.combine_staged();
      }
    };
    return Step{*this};
  }

  /// The segment of these ranks, if they are on one host and this call may use it. See coll/algorithms/segment_use.hpp.
  [[nodiscard]] Segment* segment() const { return view_.segment; }

  /// Fills this rank's slot, once it has written the round's data.
  void post(int round) {
    if (segment()->post(round)) wake(segment()->sleepers_on(rank()));
  }

  /// Enters the barrier of the segment's combining tree. The caller awaits the tree's flags, and then leaves.
  void enter_combining_tree(std::span<const std::byte> operand, const datatype::Reduction* reduction) {
    CombiningTree& tree = segment()->combining_tree();
    if (tree.arrive(segment()->epoch(), segment()->call(), operand, reduction)) wake(tree.sleepers());
  }
  void leave_combining_tree();

  /// What to do with the call that a slot names, once it has been filled.
  enum class SlotCheck : std::uint8_t {
    none,
    whole_call,
    take_size,  ///< The size is the root's, and replaces this rank's. The rest must be equal.
  };

  /// No transfer may be under way.
  template <SlotCheck Check = SlotCheck::none>
  [[nodiscard]] auto wait_for(const Flag& flag) {
    struct Wait {
      Exchange& exchange;
      Flag flag;

      [[nodiscard]] bool await_ready() const { return flag.is_set() || exchange.spin_on(flag); }
      void await_suspend(std::coroutine_handle<> coroutine) const {
        exchange.waiting_ = coroutine;
        exchange.awaited_ = flag;
      }
      void await_resume() const {
        Segment& segment = *exchange.segment();
        if (Check == SlotCheck::take_size) segment.begin_algorithm(flag.slot->call.size);
        if (Check == SlotCheck::none || flag.slot->agrees_with(segment.call())) return;
        segment.note_mismatch();
        exchange.note_disagreement(*flag.slot);
      }
    };
    return Wait{*this, flag};
  }

  template <SlotCheck Check = SlotCheck::whole_call>
  [[nodiscard]] auto post_of(int writer, int round) {
    return wait_for<Check>(segment()->flag(writer, round));
  }

  /// For the profile, `describe(count)` calls `count(reader, bytes)` for each rank that reads from this one in the
  /// segment. Each such reading counts as a message.
  void count_traffic(auto describe) {
    if (pt2pt::Traffic::has_readers()) [[unlikely]] {
      describe([this](int reader, Bytes size) { count_sent(reader, size); });
    }
  }

 protected:
  /// A null hierarchy means that the group is on one host.
  Exchange(int rank, int size, int remote_size, const Hierarchy* hierarchy, bool host_oversubscribed)
      : view_{.rank = rank,
              .size = size,
              .on_one_host = !hierarchy || hierarchy->host_count() == 1,
              .hierarchy = hierarchy && hierarchy->has_two_levels() ? hierarchy : nullptr},
        remote_size_(remote_size),
        host_oversubscribed_(host_oversubscribed) {}
  ~Exchange() = default;

  [[nodiscard]] bool on_one_host() const { return view_.on_one_host; }

  /// How many of the ranks are on this rank's host.
  [[nodiscard]] int ranks_on_host() const {
    return hierarchy() ? static_cast<int>(hierarchy()->host().ranks.size()) : on_one_host() ? size() : 1;
  }

  /// Translates a rank, as the running algorithm numbers them, to a rank of the whole group.
  [[nodiscard]] int in_group(int rank) const { return view_.subgroup ? (*view_.subgroup)[rank] : rank; }

  // These two take ranks of the whole group. Higher numbers are ranks of the remote group, as `remote` gives them.
  virtual void start_send(int to, const Buffer& send_buffer) = 0;
  virtual void start_receive(int from, const Buffer& receive_buffer, const pt2pt::FusedReduction& fused) = 0;

  /// Whether every transfer that was started has ended.
  [[nodiscard]] virtual bool step_complete() = 0;

  /// Records a truncation. The algorithm carries on, so that the other ranks do not hang, and the call fails at the
  /// end.
  virtual void note_truncation(int from, Bytes capacity) = 0;

  /// Records that data has been lost, here or at a rank that this one has heard from. Any thread may call it.
  virtual void note_failure(const base::Error& error) = 0;
  void set_failed(bool failed) { failed_.store(failed, std::memory_order_relaxed); }

  /// Tells the other ranks of the segment of a failure here, or learns of one there.
  void share_failure() {
    if (host_segment_ && (failed() || host_segment_->call_has_failed())) [[unlikely]] {
      fail_in_segment();
    }
  }

  // These four serve the segment, and take ranks of the segment.
  /// May wait briefly. Returns whether the flag is set.
  [[nodiscard]] virtual bool spin_on(const Flag& flag) = 0;
  virtual void wake(transport::shm::WaitingList& sleepers) = 0;
  /// The slot's writer, or some rank that it has heard from, has made another call. If only the sizes differ, the
  /// algorithm carries on as after a truncation.
  virtual void note_disagreement(const Slot& theirs) = 0;
  virtual void count_sent(int reader, Bytes size) = 0;

  /// For a call whose coroutine will not be resumed.
  void drop_staged_message() { staged_.reset(); }

  /// Gives the algorithms the segment of this host's ranks, or takes it away.
  void set_segment(Segment* segment) {
    host_segment_ = segment;
    view_.segment = on_one_host() ? segment : nullptr;
  }

  std::coroutine_handle<> waiting_;  ///< The coroutine to resume when the step is complete or the flag is set.
  Flag awaited_;                     ///< This has a slot only while the coroutine is suspended on a flag.

 private:
  /// A message that is combined only once it is whole.
  struct StagedMessage : base::Pooled {
    StagedMessage(const datatype::Reduction& how, const Buffer& own, const Buffer& destination, bool is_left)
        : reduction(how),
          mine(own),
          result(destination),
          message_is_left(is_left),
          spare(result.size(), result.device) {}

    /// The message is received into the result's memory, unless the other operand is there.
    Buffer message() { return mine.address == result.address ? spare.all() : result; }

    const datatype::Reduction& reduction;
    Buffer mine;
    Buffer result;
    bool message_is_left;
    ScratchBuffer spare;
  };

  /// The ranks that the running algorithm sees as the whole group.
  struct GroupView {
    int rank;
    int size;
    bool on_one_host;
    const Hierarchy* hierarchy = nullptr;
    const Subgroup* subgroup = nullptr;
    Segment* segment = nullptr;
  };

  template <typename Algorithm>
  Coroutine within(const Subgroup subgroup, bool on_one_host, Algorithm algorithm) {
    const GroupView whole = view_;
    view_ = {.rank = subgroup.own_rank,
             .size = static_cast<int>(subgroup.ranks.size()),
             .on_one_host = on_one_host,
             .subgroup = &subgroup,
             .segment = on_one_host ? host_segment_ : nullptr};
    share_failure();
    co_await algorithm();
    share_failure();
    view_ = whole;
  }

  void combine_staged();
  [[nodiscard]] bool stays_on_device(const Buffer& buffer, const datatype::Reduction* reduction) const;
  void fail_here(const base::Error& error);
  void fail_in_segment();

  GroupView view_;
  Segment* host_segment_ = nullptr;
  int remote_size_;
  bool host_oversubscribed_;
  std::atomic<bool> failed_ = false;
  std::unique_ptr<StagedMessage> staged_;
};

}  // namespace starling::coll
