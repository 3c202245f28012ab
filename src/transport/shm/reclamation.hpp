// Gives the shared memory of a process that has ended back to the system, by punching holes in the host's file.
//
// Afterwards that memory reads as zeros, which nobody may take for data. So each process of the host releases it, in
// the dead process's region, once it has handled the notice and holds no HeapPin on it. Whoever finds that every
// process has either released it or ended too punches the holes. Any of them may die at any point of this, since each
// notice makes the others look again.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "job/group.hpp"
#include "transport/shm/waiting_list.hpp"

namespace starling::transport::shm {

class Endpoint;

/// The part of a region that the other processes write once its owner has ended. All zeros is its first state.
struct Reclamation {
  std::array<std::atomic<std::uint64_t>, max_processes / 64> released;  ///< A bit for each process of the host.
  std::atomic<int> reclaimer;  ///< One more than the index of the process that punches the holes.
  std::atomic<bool> done;
};

/// Keeps the heaps of some processes in place even if they end. One that is made after a notice has been handled is too
/// late for that process, so make it first and then ask. It does nothing unless the job tolerates failures.
///
/// Any thread may make and destroy one, with any locks held.
class HeapPin {
 public:
  explicit HeapPin(job::Process owner);
  /// The group must outlive the pin.
  explicit HeapPin(const job::Group& owners);
  HeapPin(const HeapPin&) = delete;
  HeapPin& operator=(const HeapPin&) = delete;
  ~HeapPin();

  [[nodiscard]] bool covers(job::Process process) const {
    return owners_ ? owners_->rank_of(process).has_value() : process == owner_;
  }

 private:
  const job::Group* owners_ = nullptr;
  job::Process owner_{};
};

/// This process has handled the notice about the host's process of this index, and will neither read nor send a frame
/// of its any more. The endpoint must last as long as the process.
void release_memory_of(const Endpoint& endpoint, int index);

}  // namespace starling::transport::shm
