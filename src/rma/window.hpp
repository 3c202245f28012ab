// One rank's state of a window: its own region, what it knows of the other ranks' regions, and its epochs.
//
// An access is a plain copy if the target's memory is mapped here. Otherwise it goes through a WorkQueue if the target
// is on-node and allows that, or else through an OriginChannel to the target's Server. Likewise the origin acquires the
// target's WindowLock itself if that is mapped here, and otherwise the Server does so for it.
//
// On a fabric whose adapters serve them, most puts and gets to other hosts go through AdapterRoutes instead.
//
// A region on a GPU never has a work queue. An origin reaches it with the driver's copies and kernels if it is its own
// or has an IPC mapping here, and otherwise through the channel. Those accesses and the ones on mapped memory end
// within their calls. So to keep accumulates in order, an origin need only stay on a channel until that has settled.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "rma/access_errors.hpp"
#include "rma/adapter_routes.hpp"
#include "rma/device_mappings.hpp"
#include "rma/epochs.hpp"
#include "rma/host_lock.hpp"
#include "rma/lost_ranks.hpp"
#include "rma/origin_channel.hpp"
#include "rma/region.hpp"
#include "rma/server.hpp"
#include "rma/work_queue.hpp"
#include "transport/shm/heap.hpp"
#include "transport/shm/reclamation.hpp"

namespace starling::rma {

enum class Flavor : int { create = 311, allocate = 312, dynamic = 313, shared = 314 };

/// The memory that this rank gives to a new window.
struct OwnMemory {
  std::byte* base = nullptr;
  Bytes size = 0;
  Bytes unit = 1;
  gpu::Device* device = nullptr;
};

class Window final : public base::Object, public comm::ErrorSubject {
 public:
  /// The window serves frames as soon as it is constructed, so that none can arrive too early. `block` is the memory
  /// that it owns, if any, and `hints` may be null. The window must not be used until `set_regions` has been called.
  Window(Ref<comm::Communicator> comm, Flavor flavor, const OwnMemory& own,
         std::unique_ptr<transport::shm::HeapBlock> block, const comm::Info* hints);

  /// `host_lock` is that of the first rank on this host, or null if it cannot be mapped.
  void set_regions(std::vector<WindowRegion> regions, HostLock* host_lock);

  /// MPI_Win_lock_all may take the host's lock only if all ranks have mapped every lock of their hosts.
  void allow_host_lock() { may_take_host_lock_ = true; }
  [[nodiscard]] bool may_take_host_lock() const { return may_take_host_lock_; }
  [[nodiscard]] HostLock* host_lock() const { return host_lock_; }
  /// The HostLock that this rank provides, in case it is the first on its host.
  [[nodiscard]] std::byte* own_host_lock() const { return host_lock_block_.address(); }
  /// Whether the open epoch of MPI_Win_lock_all holds the host's lock, and not each WindowLock.
  bool holds_host_lock = false;

  // The functions from here to `close` are in window_faults.cpp.

  /// The other ranks' locks are certain to exist only from the success of the window's last collective in its creation
  /// to the start of the barrier that frees it. These two mark that time.
  void begin_use();
  void end_use();

  /// Fails the accesses to a rank, and takes its locks away. Only the thread that polls may call this.
  void lose(int rank, Loss loss);
  [[nodiscard]] const LostRanks& lost() const { return lost_; }

  /// Releases the locks on this host that this rank holds.
  void give_up_locks();

  /// Does what a barrier would if there could be one: on return, no other rank will touch this one's memory. This rank
  /// must have no open epoch, and it loses all ranks.
  void leave();
  [[nodiscard]] bool has_left() const { return has_left_; }

  /// Follows a barrier or `leave`. Stops serving frames, and frees the window's memory as soon as that is safe.
  void close();

  /// Covers an access that this thread makes to a target's memory by itself, so that the target is not told meanwhile
  /// that there will be no more. The thread must not make progress. It is false if the target is lost.
  class [[nodiscard]] DirectAccess {
   public:
    DirectAccess(Window& window, int rank)
        : count_(base::concurrent() ? &window.routes_[rank].direct_accesses : nullptr) {
      if (count_) ++*count_;
      allowed_ = !window.lost_.has(rank);
    }
    DirectAccess(const DirectAccess&) = delete;
    DirectAccess& operator=(const DirectAccess&) = delete;
    ~DirectAccess() {
      if (count_) --*count_;
    }
    explicit operator bool() const { return allowed_; }

   private:
    std::atomic<int>* count_;
    bool allowed_;
  };

  /// Passes a frame to the channel or the server that it is for. WindowTable has checked the sender.
  void handle_frame(const RmaHeader& header, std::span<const std::byte> payload);

  /// A communicator of the window's own, over its group.
  [[nodiscard]] comm::Communicator& comm() const { return *comm_; }
  [[nodiscard]] Flavor flavor() const { return flavor_; }
  [[nodiscard]] const WindowRegion& own() const { return own_; }
  [[nodiscard]] const WindowRegion& region(int rank) const { return regions_[rank]; }
  [[nodiscard]] Epochs& epochs() { return epochs_; }

  /// For MPI_WIN_DISP_UNIT, which points to an int.
  [[nodiscard]] const int& narrow_unit() const { return narrow_unit_; }

  /// Throws an Error of class rma_flavor unless the window is dynamic.
  ExposedMemory& attachments();

  /// A target's region that is on a GPU, if this process can reach it. `device` has a buffer of the access, or is null.
  std::optional<DeviceRegion> device_region(int rank, gpu::Device* device);
  void close_device_mappings() { device_mappings_.clear(); }

  /// Chooses the way to a target's host memory on first use. Returns null if an access must go through a channel.
  WorkQueue* queue_to(int rank) {
    WorkQueue* known = find_queue(rank);
    if (find_channel(rank)) return known && !has_frames_in_flight(rank) ? known : nullptr;
    return known ? known : open_queue(rank);
  }
  [[nodiscard]] bool has_frames_in_flight(int rank) const {
    const OriginChannel* channel = find_channel(rank);
    return channel && !channel->settled();
  }
  /// Makes the channel on first use.
  OriginChannel& channel_to(int rank);

  // These two return null for what has not been used.
  [[nodiscard]] WorkQueue* find_queue(int rank) const { return routes_[rank].queue.load(std::memory_order_acquire); }
  [[nodiscard]] OriginChannel* find_channel(int rank) const {
    return routes_[rank].channel.load(std::memory_order_acquire);
  }

  /// Null unless the window can use a fabric's adapters.
  [[nodiscard]] AdapterRoutes* adapters() const { return adapters_.get(); }
  void open_adapters() { adapters_ = AdapterRoutes::open(*comm_, own_, errors_); }

  /// Calls `visit` for each queue and each channel that has been used.
  void for_each_route(auto visit) {
    for (std::size_t number = 0; WorkQueue* queue = used(used_queues_, number); ++number) visit(*queue);
    for (std::size_t number = 0; OriginChannel* channel = used(used_channels_, number); ++number) visit(*channel);
  }

  [[nodiscard]] AccessErrors& errors() { return errors_; }
  /// The fences so far, which are the same number on every rank.
  std::uint64_t fences = 0;

  /// The receives that end the epoch of MPI_Win_post, and the sends that opened it.
  std::vector<Ref<request::Request>> exposure;

  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name);

  /// `given` may be null.
  void set_hints(const comm::Info* given);
  [[nodiscard]] Ref<comm::Info> hints() const;
  [[nodiscard]] const comm::AssertedMemoryKinds& asserted_memory_kinds() const { return asserted_memory_kinds_; }

  /// The storage that comm::Attributes works on.
  [[nodiscard]] base::AttributeSlot& attributes() const { return attributes_; }

 private:
  struct Route {
    std::atomic<WorkQueue*> queue;
    std::atomic<OriginChannel*> channel;
    std::atomic<int> direct_accesses;
  };

  template <typename Pointer>
  [[nodiscard]] auto used(const std::vector<Pointer>& all, std::size_t number) const -> decltype(&*all[0]) {
    const base::Lock lock(mutex_);
    return number < all.size() ? &*all[number] : nullptr;
  }
  WorkQueue* open_queue(int rank);
  [[nodiscard]] bool is_neighbour(int rank) const;
  void cut_off(int rank);
  void take_locks_from(int rank);
  void handle_leaving(const RmaHeader& header);

  Ref<comm::Communicator> comm_;
  Flavor flavor_;
  std::unique_ptr<transport::shm::HeapBlock> block_;
  transport::shm::HeapBlock control_block_;
  transport::shm::HeapBlock host_lock_block_;
  HostLock* host_lock_ = nullptr;
  bool may_take_host_lock_ = false;
  WindowRegion own_;
  int narrow_unit_;
  std::vector<WindowRegion> regions_;
  std::vector<Route> routes_;
  gpu::Device* device_;  ///< The GPU that has this rank's region, if any.
  DeviceMappings device_mappings_;
  AccessErrors errors_;
  std::unique_ptr<AdapterRoutes> adapters_;
  LostRanks lost_;
  Epochs epochs_;
  ExposedMemory memory_;
  Server server_;
  Ref<comm::Info> hints_;
  comm::AssertedMemoryKinds asserted_memory_kinds_;
  mutable base::AttributeSlot attributes_;

  std::optional<transport::shm::HeapPin> heap_pin_;
  std::atomic<bool> has_left_ = false;

  // These belong to the thread that polls.
  bool in_use_ = false;
  bool closed_ = false;
  std::set<int> neighbours_;  ///< Those that still have the window, once this rank has left it.

  // Guarded by mutex_.
  std::set<int> unacknowledged_;  ///< The neighbours that have yet to acknowledge that this rank has left.
  std::vector<std::unique_ptr<OriginChannel>> used_channels_;
  std::vector<WorkQueue*> used_queues_;
  std::string name_;
};

}  // namespace starling::rma
