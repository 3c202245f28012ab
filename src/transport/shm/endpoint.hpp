// This process's end of the shared-memory transport: it reads the inbox and the rings, sleeps, and wakes others.
//
// No wake-up is lost. A sender publishes a frame and then reads the receiver's wake-up flags; a receiver sets its
// `asleep` flag and then polls once more. One of them must see the other's write, which takes a full fence on both
// sides. To keep that off the send path, the sleeper calls membarrier, which fences every running sender for it. Where
// either process cannot use membarrier, the sender fences itself with an atomic read-modify-write of the flags.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "base/mapping.hpp"
#include "job/group.hpp"
#include "transport/shm/doorbell.hpp"
#include "transport/shm/membarrier.hpp"
#include "transport/shm/poll_list.hpp"
#include "transport/shm/region.hpp"
#include "transport/shm/ring_allocator.hpp"

namespace starling::transport::shm {

class Endpoint {
 public:
  /// `memory` is a file that all the processes of the host hold, and that starts empty.
  Endpoint(const base::Descriptor& memory, Ref<const job::Group> processes, job::Process self, bool oversubscribed);

  /// Returns a process's index among those on this host, or nullopt if it is on another host.
  [[nodiscard]] std::optional<int> index_of(job::Process process) const { return processes_->rank_of(process); }

  /// Calls `handle(frame)` for the frames that have arrived, until it returns false. True if there was any.
  template <typename Handler>
  bool poll(Handler handle) {
    if (!read_frames(handle)) return false;
    rings_.rebalance();
    return true;
  }

  [[nodiscard]] bool has_frames() const { return polled_.any_ready(); }

  /// Moves past a frame that the caller has read for itself, outside `poll`. The reader may then pass to another
  /// sender.
  void pop(RingReader& reader) {
    pass_frame(reader);
    rings_.rebalance();
  }

  /// Takes back whatever a process held here when it died, at any instruction. The frames that it had published are
  /// still delivered. Only the polling thread may call this, and not from a handler.
  void recover_from_death_of(int index);

  /// Whether some frame that a process has published is still to be read. Only the polling thread may ask.
  [[nodiscard]] bool has_frames_from(int index);

  /// To sleep, call announce_sleep, check for work once more, wait on the doorbell if there was none, and call
  /// end_sleep.
  void announce_sleep();
  [[nodiscard]] const Doorbell& doorbell() const { return doorbell_; }
  void end_sleep();

  /// Call this after changing something that a sleeping thread of this process may be waiting for.
  void notify_self() const { notify(own_); }

  [[nodiscard]] std::atomic<std::uint32_t>& threads_in_blocking_calls() const { return own_.threads_in_blocking_calls; }

  // The functions below are for shm::Link.

  [[nodiscard]] int size() const { return processes_->size(); }
  [[nodiscard]] job::Process process(int index) const { return (*processes_)[index]; }
  [[nodiscard]] std::uint16_t index() const { return index_; }
  [[nodiscard]] Region& region(int index) const { return regions()[index]; }
  [[nodiscard]] const RingAllocator& rings() const { return rings_; }
  [[nodiscard]] RingReader& lane_from(int index) { return lanes_[Inbox::lane_of(index, size())]; }
  [[nodiscard]] WatermarkPool& watermarks() { return watermarks_; }

  /// Whether a light fence in this process pairs with the heavy fence of a receiver that has started.
  [[nodiscard]] bool is_fenced_by(const Region& receiver) const {
    return (receiver.wakeup_flags.load(std::memory_order_relaxed) & ~Region::asleep) == fast_path_flags_;
  }

  /// Call this after publishing a frame. It wakes the receiver if that is asleep.
  void notify(Region& receiver) const {
    Membarrier::light_fence();
    if (receiver.wakeup_flags.load(std::memory_order_relaxed) != fast_path_flags_) [[unlikely]] {
      wake(receiver);
    }
  }

 private:
  [[nodiscard]] std::span<Region> regions() const {
    return {static_cast<Region*>(memory_.address()), static_cast<std::size_t>(size())};
  }

  template <typename Handler>
  [[gnu::always_inline]] bool read_frames(Handler& handle) {
    bool any = false;
    for (std::uint32_t turn = 0; turn < polled_.size(); ++turn) {
      RingReader& reader = polled_.next();
      for (std::uint32_t frames = 0; frames < RingSlots::count && reader.ready(); ++frames) {
        any = true;
        if (reader.is_lane() && ring_has_earlier_frames(reader.sender())) break;
        const Frame frame = reader.front((*processes_)[reader.sender()]);
        const bool more = frame.kind == transport_frame ? handle_own(reader.sender(), frame) : handle(frame);
        pass_frame(reader);
        if (!more) return true;
      }
    }
    return any;
  }

  /// A sender goes back to the inbox when its ring is revoked, and may leave frames there.
  [[nodiscard]] bool ring_has_earlier_frames(int sender) const {
    const RingReader* ring = rings_.ring_from(sender);
    return ring && ring->ready();
  }

  void pass_frame(RingReader& reader) {
    if (reader.is_lane()) [[unlikely]] {
      pass_inbox_frame(reader);
    } else if (reader.pop()) [[unlikely]] {
      after_release(reader);
    }
  }

  bool handle_own(int sender, const Frame& frame);
  void pass_inbox_frame(RingReader& lane);
  void after_release(RingReader& ring);
  void wake(Region& other) const;
  void wake_stalled_senders();

  /// The value of a receiver's wake-up flags for which notify has nothing to do: the receiver is awake, and uses
  /// membarrier. If this process could not register for membarrier, the value matches no flags, so notify always takes
  /// the slow path.
  std::uint32_t fast_path_flags_ = ~0U;

  PollList polled_;
  Ref<const job::Group> processes_;
  std::uint16_t index_;
  std::uint64_t token_;
  base::Mapping memory_;
  Region& own_;
  Membarrier membarrier_;
  RingAllocator rings_;
  std::array<RingReader, Inbox::most_lanes> lanes_;
  Doorbell doorbell_;
  WatermarkPool watermarks_{own_.watermarks};
};

}  // namespace starling::transport::shm
