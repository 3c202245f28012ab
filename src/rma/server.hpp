// The target's half of the protocol in rma/wire.hpp, for one window. Only the thread that polls calls it.
#pragma once

#include <atomic>
#include <deque>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "rma/device_iovecs.hpp"
#include "rma/region.hpp"
#include "rma/window_peer.hpp"

namespace starling::rma {

/// Tells these ranks that a window lock for which they wait has been granted.
void wake(pt2pt::PointToPointComm& comm, const WindowLock::WakeList& to_wake);

class Server {
 public:
  /// `own` is this rank's region.
  Server(pt2pt::PointToPointComm& comm, const WindowRegion& own, const ExposedMemory& memory)
      : comm_(comm),
        region_{own.remote_base, own.control->accumulate_locks},
        memory_(memory),
        window_lock_(own.control->window_lock) {}

  /// Call this before any rank can ask for the window lock. See WindowLock::request.
  void set_host_lock(HostLock* host_lock) { host_lock_.store(host_lock, std::memory_order_release); }

  /// Throws an Error if the frame is invalid.
  void serve(const RmaHeader& header, std::span<const std::byte> payload);

  /// Call this once a lost rank's request has been taken from the window lock.
  void forget(int origin);

  /// Tells the origins that wait for the lock that this rank has left. Returns the long transfers that may be under
  /// way.
  [[nodiscard]] std::deque<Ref<pt2pt::Transfer>> stop();

 private:
  void access(const WindowPeer& origin, const RmaHeader& header, std::span<const std::byte> payload);
  void execute_and_reply(const WindowPeer& origin, Piece piece, const Update& update,
                         const std::optional<DeviceIovecs>& on_device);
  void start_long_transfer(const WindowPeer& origin, Opcode opcode, std::span<const std::byte> payload);
  void start(Ref<pt2pt::Transfer> transfer);
  void report_granted_locks();

  pt2pt::PointToPointComm& comm_;
  AddressableRegion region_;
  const ExposedMemory& memory_;
  WindowLock& window_lock_;
  std::atomic<HostLock*> host_lock_ = nullptr;
  std::set<int> waiters_;  ///< The origins that have asked for the window lock, and have had no reply.
  std::set<int> holders_;
  std::deque<Ref<pt2pt::Transfer>> long_transfers_;  ///< Kept only in a job that tolerates failures.
  std::vector<StridedIovec> iovecs_;                 ///< An aligned copy of the current frame's iovecs.
};

}  // namespace starling::rma
