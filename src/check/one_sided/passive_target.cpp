#include "check/checked_call.hpp"
#include "check/one_sided/conflicts.hpp"
#include "check/one_sided/synchronization.hpp"
#include "check/one_sided/window_memory.hpp"
#include "coll/sequence/forms.hpp"
#include "rma/creation.hpp"
#include "rma/window_peer.hpp"

namespace starling::check {
namespace {

using rma::FlushCompletion;

EpochOpening open_passive_epoch(const LockedWindow& state, rma::LockType type, rma::Assertions assertions) {
  CheckedCall& call = CheckedCall::current();
  call.publishes_nothing();
  const EpochOpening opening{state.name_of(call.site()), type == rma::LockType::exclusive,
                             rma::has(assertions, rma::Assertions::no_check)};
  state->only_fences = false;
  state->since_barrier.locked_exclusively |= opening.excludes_others();
  return opening;
}

void complete_accesses(const LockedWindow& state, std::optional<int> rank, FlushCompletion completion) {
  CheckedCall::current().publishes_nothing();
  if (state->accesses.complete(rank, completion)) state->atomic_fetch.note(state.all().clock);
  if (!rank || rank == state->window.comm().rank()) state->since_barrier.own_memory.note(state.all().clock);
}

void close_passive_epoch(const LockedWindow& state, std::optional<int> rank, const EpochOpening& opening) {
  complete_accesses(state, rank, FlushCompletion::remote);
  // A shared lock publishes only to an origin that then takes the lock exclusively. For this window's own accesses, the
  // next barrier finds out whether any has.
  opening.excludes_others() ? state.all().clock.publish() : state->accesses.publish_elsewhere();
  state->since_barrier.unlocked = true;
}

}  // namespace

void lock(rma::Window& window, rma::LockType type, int rank, rma::Assertions assertions) {
  rma::lock(window, type, rank, assertions);
  if (rank == pt2pt::no_process) return;
  const LockedWindow state(window);
  state->locks[rank] = open_passive_epoch(state, type, assertions);
}

void unlock(rma::Window& window, int rank) {
  if (const LockedWindow state(window); const auto held = state->locks.extract(rank)) {
    close_passive_epoch(state, rank, held.mapped());
  }
  rma::unlock(window, rank);
}

void lock_all(rma::Window& window, rma::Assertions assertions) {
  rma::lock_all(window, assertions);
  const LockedWindow state(window);
  state->lock_all = open_passive_epoch(state, rma::LockType::shared, assertions);
}

void unlock_all(rma::Window& window) {
  if (const LockedWindow state(window); const auto held = std::exchange(state->lock_all, std::nullopt)) {
    close_passive_epoch(state, std::nullopt, *held);
  }
  rma::unlock_all(window);
}

void flush(rma::Window& window, int rank, FlushCompletion completion) {
  if (window.epochs().holds_lock()) complete_accesses(LockedWindow(window), rank, completion);
  rma::flush(window, rank, completion);
}

void flush_all(rma::Window& window, FlushCompletion completion) {
  if (window.epochs().holds_lock()) complete_accesses(LockedWindow(window), std::nullopt, completion);
  rma::flush_all(window, completion);
}

void sync(rma::Window& window) {
  rma::sync();
  const LockedWindow state(window);
  state->only_fences = false;
  // The call publishes this rank's stores, but is no action on what the rank loads after it.
  CheckedCall::current().publishes_nothing();
  state.all().clock.publish();
  state->since_barrier.own_memory.note(state.all().clock);
}

void prepare_to_free(rma::Window& window) {
  const CallSite& site = CheckedCall::current().site();
  check_memory(*LockedWindow(window), site, /*with_attached=*/true);
  rma::prepare_to_free(window);
  if (all_ranks_check(window.comm())) {
    const Ref<coll::Precheck> precheck = make_passive_target_check(window.comm().group(), site);
    coll::CollectiveCall collective(window.comm(), coll::CollectiveKind::win_free);
    collective.precheck = precheck.get();
    coll::run<coll::barrier>(collective);
  }
  const LockedWindow state(window);
  state.all().by_key.erase(rma::window_key(window.comm()));
}

}  // namespace starling::check
