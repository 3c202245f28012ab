#include "check/held_sends.hpp"

#include <algorithm>
#include <vector>

#include "check/findings.hpp"
#include "job/supervision.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::check {

bool HeldSends::is_holding() const {
  const base::Clock::time_point until = suspended_until_;
  return job::supervised() && (until == base::Clock::time_point{} || base::Clock::now() >= until);
}

void HeldSends::hold_call(const request::Request& request,
                          const std::function<void(progress::WaitReasons&)>& describe) {
  const std::uint64_t releases = releases_;
  ++held_calls_;
  progress::wait_until([&] { return request.complete() || releases_ != releases; }, std::cref(describe));
  --held_calls_;
}

bool HeldSends::try_hold(pt2pt::Peer& peer, pt2pt::MessageNumber number, pt2pt::Send& send) {
  if (!is_holding() || job::is_connected_process(peer.process())) return false;
  const base::Lock lock(mutex_);
  sends_.emplace(Key{peer.process(), number}, &send);
  count_ = sends_.size();
  return true;
}

void HeldSends::release(pt2pt::Peer& peer, pt2pt::MessageNumber number) {
  pt2pt::Send* send = nullptr;
  if (const base::Lock lock(mutex_); const auto held = sends_.extract({peer.process(), number})) {
    send = held.mapped();
    count_ = sends_.size();
  }
  if (send) send->end_hold();
}

void HeldSends::release_all(Resume resume) {
  // This is several times as long as the watchdog lets a send be held, so that holding sends to no purpose costs only a
  // fraction of the run.
  constexpr std::chrono::seconds suspension{8};
  if (resume == Resume::never) {
    end_job_if_fatal("the deadlock that has just been reported");
    suspended_until_ = base::Clock::time_point::max();
  }
  if (resume == Resume::after_a_while) {
    suspended_until_ = std::max(suspended_until_.load(), base::Clock::now() + suspension);
  }
  ++releases_;
  if (held_calls_ > 0) progress::notify();

  std::vector<Key> keys;
  if (const base::Lock lock(mutex_); !sends_.empty()) {
    for (const auto& [key, send] : sends_) keys.push_back(key);
  }
  for (const auto& [process, number] : keys) {
    pt2pt::Peer& peer = pt2pt::peer_of(process);
    const auto lock = peer.lock();
    release(peer, number);
  }
}

}  // namespace starling::check
