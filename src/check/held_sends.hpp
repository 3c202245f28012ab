// Finds programs that work only because sends are buffered.
//
// Under STARLING_CHECK, a standard send that is short enough to be eager leaves as usual, but it is held: it does not
// complete until the receiver acknowledges that a receive has matched it. If the job then deadlocks, mpiexec reports
// that and has every send released, and the program goes on.
//
// Where nobody can prove a deadlock, a held send must not become a hang. So the hang watchdog also releases a rank's
// sends when the rank has waited for a while, and as soon as one of its tests finds nothing.
//
// A blocking collective is held and released in the same way (collective_order.hpp).
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "base/clock.hpp"
#include "pt2pt/protocols/send_holder.hpp"
#include "request/request.hpp"

namespace starling::check {

class HeldSends final : public pt2pt::SendHolder {
 public:
  [[nodiscard]] bool try_hold(pt2pt::Peer& peer, pt2pt::MessageNumber number, pt2pt::Send& send) override;
  void release(pt2pt::Peer& peer, pt2pt::MessageNumber number) override;
  [[nodiscard]] bool holds_any() const override { return count_ > 0 || held_calls_ > 0; }
  void release_all(Resume resume) override;

  /// False where no deadlock can be proved, and for a while after a release.
  [[nodiscard]] bool is_holding() const;

  /// Waits until the request is complete, or everything is released.
  void hold_call(const request::Request& request, const std::function<void(progress::WaitReasons&)>& describe);

 private:
  using Key = std::pair<job::Process, pt2pt::MessageNumber>;

  std::mutex mutex_;  ///< Guards the map. It comes after the peers' locks, and no other lock is taken under it.
  std::map<Key, pt2pt::Send*> sends_;
  std::atomic<std::size_t> count_ = 0;
  std::atomic<int> held_calls_ = 0;
  std::atomic<std::uint64_t> releases_ = 0;
  std::atomic<base::Clock::time_point> suspended_until_{};
};

}  // namespace starling::check
