// A window whose rank 1 stays outside MPI while rank 0 accesses it. A call that needed the target would never return.
#pragma once

#include <atomic>

#include "fabric_stand_in.hpp"
#include "one_sided/window.hpp"
#include "support/harness.hpp"

namespace mpi_test {

inline constexpr int origin = 0;
inline constexpr int target = 1;
inline constexpr Flavour registered_flavours[] = {Flavour::create, Flavour::create_over_alloc_mem, Flavour::allocate};

/// All ranks call this, and the origin makes the calls. On the stand-in it also checks that they send no frame.
inline void while_target_computes(const Participants& members, const std::function<void()>& calls) {
  const Participants signallers(Flavour::allocate);
  const Window signal(signallers, sizeof(int));
  MPI_Win_lock_all(MPI_MODE_NOCHECK, signal);
  members.barrier();
  if (members.rank == origin) {
    const auto bytes_sent = [] { return fabric_stand_in::is_in_use() ? fabric_stand_in::counters().bytes_sent : 0; };
    const std::int64_t before = bytes_sent();
    calls();
    // The link may have answered one frame of the barrier's with a window update.
    constexpr int control_packet = 48;
    expect(bytes_sent() - before <= control_packet);
    const int done = 1;
    MPI_Put(&done, 1, MPI_INT, target, 0, 1, MPI_INT, signal);
  } else if (members.rank == target) {
    const std::atomic_ref done(*reinterpret_cast<int*>(signal.base()));
    await(
        [&] {
          for (int turn = 0; turn < 1000 && done == 0; ++turn) fabric_stand_in::run_adapter();
          return done != 0;
        },
        "the origin's accesses");
  }
  MPI_Win_unlock_all(signal);
}

}  // namespace mpi_test
