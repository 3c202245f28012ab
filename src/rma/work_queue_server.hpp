// The target's half of the protocol in work_queue.hpp, for all origins. Only the thread that polls calls it.
//
// The requests are not checked again, because their origin is a rank of this job that can write this process's memory
// anyway.
#pragma once

#include <mutex>
#include <unordered_map>

#include "rma/work_request.hpp"
#include "transport/frame.hpp"
#include "transport/shm/bulk_writer.hpp"

namespace starling::rma {

class WorkQueueServer {
 public:
  /// Handles a frame whose opcode is `work_posted` or `work_inline`. Throws an Error if it is not from an on-node
  /// process.
  void serve(const transport::Frame& frame);

 private:
  /// This process's view of one origin's queue.
  struct Queue {
    WorkQueueControl* control = nullptr;
    WorkBuffer buffer;
    WorkCells* cells = nullptr;
    transport::shm::BulkWriter bulk_writer;
    std::uint64_t frames_handled = 0;
    bool dropped = false;  ///< The origin has died while it was executing requests.
  };

  [[nodiscard]] static std::unique_lock<Spinlock> claim(Queue& queue, job::Process origin);
  static void serve_notice(Queue& queue, const transport::Frame& frame);
  static void serve_inline(Queue& queue, const transport::Frame& frame);
  static void execute_until(Queue& queue, QueuePosition end);
  static void execute_long(Queue& queue, WorkRequest& request, std::byte* memory);

  std::unordered_map<job::Process, Queue> by_origin_;
};

}  // namespace starling::rma
