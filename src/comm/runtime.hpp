// The lifetime of the engine's state.
//
// The first MPI_Init or MPI_Session_init makes one Runtime, which owns the progress engine with its transports, the
// message engine with its peers and matchers, the recovery service, the hang watchdog and the progress thread. The
// runtime runs while the world model or any session uses it, and the launcher takes an exit in that time for a failure.
// It can be started again after it has stopped, and it is never destroyed: the other ranks keep their places in this
// process's rings until it exits, and a program may call MPI from its own exit handlers.
#pragma once

#include <atomic>

#include "job/job.hpp"

namespace starling::comm {

/// How many of the world model and the sessions are using the runtime. Only the two functions below change it.
inline constinit std::atomic<int> runtime_users = 0;

// Any thread may call these, and calls are serialised. For the world model, `release_runtime` must follow a barrier of
// the whole job.
void acquire_runtime(job::Model model);
void release_runtime(job::Model model);

/// The load is relaxed, because a program must itself order its other calls after MPI_Init or MPI_Session_init.
inline bool running() { return runtime_users.load(std::memory_order_relaxed) > 0; }

}  // namespace starling::comm
