#include "rma/spinlock.hpp"

#include <sched.h>

#include "base/lock.hpp"

namespace starling::rma {

bool Spinlock::contend() {
  constexpr int most_spins = 100;  // After this many, the holder has probably lost its CPU.
  for (int spins = 0;;) {
    int owner = owner_.load(std::memory_order_relaxed);
    if (owner == nobody) {
      if (try_lock()) return false;
    } else if (spins < most_spins) {
      ++spins;
      base::cpu_relax();
    } else if (!has_ended(job::Process{owner})) {
      ::sched_yield();
    } else if (owner_.compare_exchange_strong(owner, this_process)) {
      return true;
    }
  }
}

}  // namespace starling::rma
