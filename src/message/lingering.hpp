// A short wait for one word of shared memory, which needs no request and makes no progress. Most waits end within it.
#pragma once

#include <sched.h>

#include "message/observation.hpp"
#include "message/peers.hpp"
#include "message/progress.hpp"

namespace starling::message {

/// True once `ready()` holds. False if it is time for a real wait. Not for a process with several threads.
[[gnu::always_inline]] inline bool linger(auto ready) {
  if (ready()) return true;
  if (!at_leisure()) return false;
  if (!crowded()) {
    // Turns of about 25 ns, during which the other peers go unanswered (pingpong-8B).
    constexpr int spins = 200;
    for (int turn = 0; turn < spins; ++turn) {
      base::relax();
      if (ready()) return true;
    }
    return false;
  }
  // Each page of code or data that a rank touches after a context switch costs it a miss (crowd/allreduce-8B).
  constexpr int yields = 4;
  for (int turn = 0; turn < yields && !WaitTimer::wanted() && !peers->transports().may_have_frames(); ++turn) {
    ::sched_yield();
    if (ready()) return true;
  }
  return false;
}

}  // namespace starling::message
