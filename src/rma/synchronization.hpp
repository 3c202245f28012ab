// The standard's three ways to open and close epochs. A rank may be no_process, and then nothing is done.
//
// A call that completes accesses at their targets throws an Error of class rma_range if a target has refused any of
// them, and a GPU driver's error if one has failed (access_errors.hpp). The call has then done all its work.
//
// Once a rank is lost (lost_ranks.hpp), the calls for that rank and all active-target calls throw an Error of class
// proc_failed. One that would open an epoch has then opened none, and any other has done its work for the other ranks.
#pragma once

#include <atomic>
#include <optional>

#include "progress/engine.hpp"
#include "rma/window.hpp"

namespace starling::rma {

/// A set of the standard's MPI_MODE_ constants. A call throws an Error of class assert if it is given a constant that
/// does not apply to it.
enum class Assertions : int { no_check = 1024, no_precede = 2048, no_put = 4096, no_store = 8192, no_succeed = 16384 };

inline bool has(Assertions given, Assertions one) { return (static_cast<int>(given) & static_cast<int>(one)) != 0; }

/// A LockType may hold any int that a user gave.
enum class LockType : int { exclusive = 301, shared = 302 };

void fence(Window& window, Assertions assertions);

/// The window's ranks for a group's members. Throws an Error of class group if one has none.
std::vector<int> ranks_in(const Window& window, const job::Group& group);

void post(Window& window, const job::Group& origins, Assertions assertions);
void start(Window& window, const job::Group& targets, Assertions assertions);
void complete(Window& window);
void wait(Window& window);
bool test(Window& window);

/// Returns once the lock is held.
void lock(Window& window, LockType type, int rank, Assertions assertions);
void unlock(Window& window, int rank);

/// The ranks of this host are locked at once. A target whose window lock is not mapped in this process is locked only
/// when it is first accessed.
void lock_all(Window& window, Assertions assertions);
void unlock_all(Window& window);

/// Flushes the accesses to one target or to all that go through queues, channels and adapters.
void flush_unmapped(Window& window, std::optional<int> rank, FlushCompletion completion);

/// Like `sync`. But a flush that had nothing to wait for need only poll now and then (rma/fetch-add). Where ranks
/// outnumber the CPUs each one polls, so that a program which spins on the window yields to the rank that it waits for.
[[gnu::always_inline]] inline void end_flush() {
  // A put is complete only when other ranks can see it, and a later get from another place must not come before that.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (progress::engine().turn_is_due() || progress::engine().oversubscribed()) progress::poll();
}

[[gnu::always_inline]] inline void flush(Window& window, int rank, FlushCompletion completion) {
  if (rank == pt2pt::no_process) return;
  window.epochs().require_locked(rank);
  window.region(rank).inline_limit() >= 0 ? end_flush() : flush_unmapped(window, rank, completion);
}
void flush_all(Window& window, FlushCompletion completion);

void sync();

/// Completes this rank's accesses and closes all its epochs, for a program that has broken off after a failure.
void end_epochs(Window& window);

}  // namespace starling::rma
