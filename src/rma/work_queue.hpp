// How an origin reaches an on-node target's memory that it cannot map, whether or not the target is in MPI.
//
// The origin appends work requests to a circular buffer in the shared heap (work_request.hpp), and tells the target in
// a frame. A target that is polling executes them with plain copies, which overlap with the origin's and cost far less
// than system calls. If the target stays silent for as long as the work would take the origin, the origin withdraws the
// requests and executes them itself, by cross-memory attach. Whoever executes holds the queue's claim and continues
// from its `next` position, so each request is executed once, and in order. When the target has handled a frame,
// the requests that the frame names are complete, whoever executed them.
//
// Only a few frames may be unanswered, so a target that computes does not find its ring full. The queue is a progress
// hook while it has requests, so any call that makes progress moves them along. The origin never sleeps on them, unless
// the kernel has begun to refuse its copies. It then leaves the work to the target, and asks to be woken.
//
// A process has one queue for each target, which all its windows share and which is never destroyed. The target peer's
// lock guards it. The functions take that lock, and their caller holds none.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

#include "base/clock.hpp"
#include "progress/task.hpp"
#include "pt2pt/peers/peer.hpp"
#include "rma/access.hpp"
#include "rma/fetch_request.hpp"
#include "rma/lost_ranks.hpp"
#include "rma/work_request.hpp"

namespace starling::rma {

class WorkQueue final : private progress::ProgressHook {
 public:
  /// Returns the queue to an on-node process that has joined a window with this one. Returns null if the kernel forbids
  /// direct copies, or if the queue cannot be shared.
  static WorkQueue* to(job::Process process);

  /// The process has ended. If there is a queue to it, its requests fail and its memory is freed. Every window must
  /// have lost the process first.
  static void abandon(job::Process process);

  explicit WorkQueue(pt2pt::Peer& peer);

  struct Destination {
    base::Object& window;
    std::uint64_t window_key;
    const WindowRegion& region;  ///< It is in the host's memory, as far as the access goes.
    int rank;
    AccessErrors& errors;
    const LostRanks& lost;
  };

  /// The access must be within range. Returns a request for the fetched data, or null if the origin's buffers may be
  /// reused. While the queue is full this makes progress, but it does not depend on the target. If it throws a
  /// gpu::Error, the access's earlier pieces are still in the queue.
  Ref<request::Request> issue(const Destination& destination, const RmaAccess& access);

  /// Tells the target of the requests so far, unless it has too many frames to answer.
  void post();

  /// For the end of an active-target epoch. The target completes the requests so far before it handles any later frame.
  void hand_over();
  /// The same for a frame's handler, while this process may be waiting for the queue.
  void announce_all();

  [[nodiscard]] bool has_requests();

  // These wait until the accesses so far are complete: at the origin, or at the target too.
  void complete_locally() { await(last_fetch_.load(std::memory_order_relaxed)); }
  void complete() { await(tail_.load(std::memory_order_relaxed)); }

  [[nodiscard]] const transport::shm::PeerMemory& memory() const { return memory_; }

 private:
  /// An access that is being issued.
  struct Issue {
    const Destination& destination;
    const RmaAccess& access;
    Ref<FetchRequest> request;
    Bytes position = 0;
    Bytes longest_piece = 0;    ///< Halved whenever a piece has too many iovecs.
    QueuePosition awaited = 0;  ///< The queue has no room for the next piece until this is reached.
  };

  /// Fetched data that has yet to be copied out of the queue.
  struct PendingFetch {
    QueuePosition end;
    WorkRequest* work;
    Bytes position;
    Ref<FetchRequest> request;
  };

  void await(QueuePosition position);
  bool ready(bool about_to_sleep) override;
  void resume() override;

  // The caller of these holds the lock.
  static void give_up(Issue& issue);
  void drop_requests();
  bool try_copy_directly(Issue& issue);
  void try_append(Issue& issue);
  WorkRequest* try_reserve(std::size_t length, QueuePosition& awaited);
  void pack_operand(const Issue& issue, WorkRequest& request);
  void grow();
  bool try_resize(std::size_t capacity);
  void watch();
  void step();
  void announce(bool regardless);
  void send_inline(WorkRequest& request);
  void retire();
  base::Clock::duration silence();
  void withdraw();
  void leave_to_target();
  [[nodiscard]] QueuePosition tail() const { return tail_.load(std::memory_order_relaxed); }
  [[nodiscard]] QueuePosition retired() const { return retired_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool empty() const { return retired() == tail(); }

  pt2pt::Peer& peer_;
  transport::shm::PeerMemory& memory_;
  transport::shm::HeapBlock control_block_;
  WorkQueueControl& control_;
  transport::shm::HeapLocation control_location_;
  std::unique_ptr<transport::shm::HeapBlock> buffer_block_;
  WorkBuffer buffer_;
  std::unique_ptr<transport::shm::HeapBlock> cell_block_;
  WorkCells& cells_;
  bool has_been_full_ = false;
  bool may_grow_ = true;
  transport::shm::BulkWriter bulk_writer_;
  std::vector<StridedIovec> iovecs_;  ///< The iovecs of the request that is being built.
  std::deque<PendingFetch> fetches_;

  QueuePosition announced_ = 0;
  QueuePosition last_step_ = 0;  ///< The tail when `issue` last tried to tell the target.
  std::uint64_t frames_sent_ = 0;
  std::uint64_t frames_handled_ = 0;  ///< As it was when the target was last seen to respond.
  base::Clock::time_point silent_since_;
  std::size_t system_call_cost_ = 0;  ///< Of the requests since the queue was last empty, in runs of bytes.
  bool target_is_away_ = false;       ///< Requests have been withdrawn, and the target has not responded since.
  bool watched_ = false;              ///< Whether the hook is to see the requests through.
  bool scheduled_ = false;
  bool synchronized_ = true;  ///< No short access has been issued since the last synchronisation call.
  unsigned polls_ = 0;        ///< Only `ready` uses this, under the lock of the list of hooks.

  // These are written under the lock, and also read without it.
  std::atomic<QueuePosition> tail_ = 0;
  std::atomic<QueuePosition> last_fetch_ = 0;  ///< The end of the last request that fetches.
  std::atomic<QueuePosition> retired_ = 0;     ///< The requests before this are complete, and their space is free.
  std::atomic<bool> step_is_due_ = false;
  std::atomic<bool> about_to_sleep_ = false;
  std::atomic<bool> depends_on_target_ = false;
  std::atomic<base::Clock::time_point> deadline_;
};

}  // namespace starling::rma
