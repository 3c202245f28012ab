// The windows that are open in this process, by the key that their frames carry. Every incoming one-sided frame passes
// through this table on the way to its window.
//
// The one table is made with the process's first window. It is never destroyed, because a program may use a window from
// its own exit handlers and destructors.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "pt2pt/engine.hpp"
#include "pt2pt/faults.hpp"
#include "rma/window.hpp"
#include "rma/work_queue_server.hpp"
#include "transport/frame.hpp"

namespace starling::rma {

class WindowTable final : private pt2pt::ActiveMessageHandler, private pt2pt::FaultListener {
 public:
  static WindowTable& instance();
  WindowTable();

  /// The table keeps a reference to the window until it is removed.
  void add(Window& window);
  void remove(const Window& window);

  /// Null if there is no such window.
  Ref<Window> find(std::uint64_t key);

  /// Tells every window of which the process is a member that it has ended. Only the thread that polls may call this.
  void lose(job::Process process);

 private:
  void on_process_ended(job::Process process, job::Fate fate) override;
  void on_active_message(const transport::Frame& frame) override;

  WorkQueueServer work_queue_server_;

  std::mutex mutex_;  ///< Guards what follows.
  std::unordered_map<std::uint64_t, Ref<Window>> by_key_;
};

}  // namespace starling::rma
