#include "rma/synchronization.hpp"

#include <algorithm>
#include <atomic>

#include "coll/sequence/forms.hpp"
#include "job/failures.hpp"
#include "job/rank_report.hpp"
#include "progress/engine.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/operations.hpp"

namespace starling::rma {
namespace {

using enum Assertions;

void allow_only(Assertions given, std::same_as<Assertions> auto... allowed) {
  if ((static_cast<int>(given) & ~(static_cast<int>(allowed) | ...)) == 0) return;
  fail(ErrorClass::assert, "assert has a bit that is no MPI_MODE_ constant for this call");
}

void complete_locally(OriginChannel& channel) { await(channel, channel.issued()); }

void complete_locally(WorkQueue& queue) {
  queue.post();
  queue.complete_locally();
}

/// What a synchronisation call asks a channel's target for: OriginChannel::confirm or OriginChannel::unlock.
using ChannelRequest = OriginChannel::BytePosition (OriginChannel::*)();

void begin_completion(OriginChannel& channel, ChannelRequest send_request) {
  complete_locally(channel);
  (channel.*send_request)();
}
void begin_completion(WorkQueue& queue, ChannelRequest /*send_request*/) { queue.post(); }

void end_completion(OriginChannel& channel) { await(channel, channel.confirm()); }
void end_completion(WorkQueue& queue) { queue.complete(); }

/// The queues and channels to one target of a window, or to all its targets.
struct Routes {
  Window& window;
  std::optional<int> rank{};

  void for_each(auto visit) const {
    if (!rank) return window.for_each_route(visit);
    if (WorkQueue* queue = window.find_queue(*rank)) visit(*queue);
    if (OriginChannel* channel = window.find_channel(*rank)) visit(*channel);
  }

  void complete_adapters(FlushCompletion completion) const {
    if (AdapterRoutes* adapters = window.adapters()) adapters->complete(rank, completion);
  }

  void complete_at_origin() const {
    complete_adapters(FlushCompletion::local);
    for_each([](auto& route) { complete_locally(route); });
  }

  /// Every target is told before any is waited for.
  void complete_at_targets(ChannelRequest send_request = &OriginChannel::confirm) const {
    complete_adapters(FlushCompletion::remote);
    for_each([&](auto& route) { begin_completion(route, send_request); });
    for_each([](auto& route) { end_completion(route); });
  }

  /// Completes the accesses at the origin, and ensures that each target completes them before it handles a later
  /// message. A channel's target applies each access as its frame arrives, and so has to confirm them only if one could
  /// fail there.
  void complete_before_next_message() const {
    complete_adapters(FlushCompletion::remote);
    for_each([&]<typename Route>(Route& route) {
      if constexpr (std::is_same_v<Route, WorkQueue>) {
        route.hand_over();
      } else if (may_fail_at(route.rank())) {
        begin_completion(route, &OriginChannel::confirm);
      }
    });
    for_each([&]<typename Route>(Route& route) {
      if constexpr (std::is_same_v<Route, WorkQueue>) {
        route.complete_locally();
      } else {
        may_fail_at(route.rank()) ? end_completion(route) : complete_locally(route);
      }
    });
  }

  [[nodiscard]] bool may_fail_at(int target) const {
    return window.flavor() == Flavor::dynamic || window.region(target).on_device;
  }
};

/// The accesses must be complete at the origin, and confirmed if they could fail at their targets.
void pass_failures_on(Window& window, ExposureEnd end) {
  if (window.errors().empty()) return;
  for (const auto& [rank, sentence] : window.errors().driver_failures()) {
    OriginChannel& channel = window.channel_to(rank);
    channel.send_failure_notice(end, sentence);
    end_completion(channel);
  }
}

/// The wake-up frames must have left before this rank goes back to computing.
void wake_now(Window& window, const WindowLock::WakeList& to_wake) {
  wake(window.comm(), to_wake);
  for (const int rank : to_wake) {
    const WindowPeer peer(window.comm(), rank);
    progress::wait_until([&] { return peer.drained() || window.lost().has(rank); });
  }
}

void acquire_mapped_lock(Window& window, int rank, LockMode mode) {
  if (window.lost().has(rank)) return;
  WindowLock& window_lock = window.region(rank).control->window_lock;
  const int own_rank = window.comm().rank();
  if (window_lock.request({own_rank, mode}, window.host_lock())) return;
  progress::wait_until(
      [&] { return window_lock.held_by(own_rank) || window.lost().has(rank); },
      [&](progress::WaitReasons& reasons) {
        reasons.add(base::format("the lock of {}, which is held", job::format_rank(window.comm().group()[rank])));
      });
}

void release_mapped_lock(Window& window, int rank) {
  RegionControl* control = window.region(rank).control;
  if (!control) return;
  const int own_rank = window.comm().rank();
  WindowLock::WakeList to_wake;
  if (!window.lost().has(rank)) {
    control->window_lock.release(own_rank, to_wake);
  } else if (!window.has_left()) {
    control->window_lock.forget(own_rank, own_rank, to_wake);  // The lock may never have been granted.
  }
  wake_now(window, to_wake);
}

HostLock::LockOf locks_of(const Window& window) {
  return [&window](int rank) -> WindowLock& { return window.region(rank).control->window_lock; };
}

Ref<request::Request> send_signal(Window& window, int rank, WindowTag tag) {
  return pt2pt::start_send(window.comm(), {}, rank, tag_and_flags_of(tag), pt2pt::SendMode::standard);
}

/// Gives each signal's rank together with the window.
class SignalReasons final : public progress::WaitReasons {
 public:
  SignalReasons(const Window& window, WaitReasons& outer)
      : WaitReasons(outer.detail()), window_(window), outer_(outer) {}

  void add(std::string words) override { outer_.add(words + " on " + window_.comm().title(detail())); }
  void add_receive(const progress::MessageSummary& signal) override {
    if (signal.peer) add(job::format_rank(*signal.peer));
  }
  void add_send(const progress::MessageSummary& signal, Bytes /*size*/) override { add_receive(signal); }

 private:
  const Window& window_;
  WaitReasons& outer_;
};

auto describer_of(const Window& window, std::span<const Ref<request::Request>> signals) {
  return [&window, signals](progress::WaitReasons& outer) {
    SignalReasons reasons(window, outer);
    for (const Ref<request::Request>& signal : signals) {
      if (!signal->complete()) signal->describe(reasons);
    }
  };
}

/// A rank that has heard of a failure sends no more signals and takes none, so no rank can wait for one after that.
void await_signals(Window& window, std::span<const Ref<request::Request>> signals) {
  for (const Ref<request::Request>& signal : signals) {
    progress::wait_until([&] { return signal->complete() || window.lost().any(); }, describer_of(window, signals));
    if (!signal->complete()) signal->cancel();
  }
  window.lost().require_all_present();
  for (const Ref<request::Request>& signal : signals) {
    if (signal->outcome().error) throw base::Error(*signal->outcome().error);
  }
}

/// Starts a transfer for each rank and awaits them, which only a failure makes worth the requests.
void exchange_signals(Window& window, std::span<const int> ranks, auto start) {
  window.lost().require_all_present();
  std::vector<Ref<request::Request>> signals;
  for (const int rank : ranks) signals.push_back(start(rank));
  await_signals(window, signals);
}

void raise_errors(Window& window, std::optional<int> rank) {
  window.errors().raise(rank);
  if (rank) window.lost().require_present(*rank);
}

}  // namespace

std::vector<int> ranks_in(const Window& window, const job::Group& group) {
  std::vector<int> ranks(group.size());
  for (int member = 0; member < group.size(); ++member) {
    const std::optional<int> rank = window.comm().group().rank_of(group[member]);
    if (!rank) fail(ErrorClass::group, "rank {} of group is not in the window's group", member);
    ranks[member] = *rank;
  }
  return ranks;
}

void fence(Window& window, Assertions assertions) {
  allow_only(assertions, no_precede, no_put, no_store, no_succeed);
  window.epochs().fence(!has(assertions, no_succeed));
  // With two ranks, the message of a `message_barrier` follows the accesses down their link. With more, a third rank
  // could leave the barrier and overtake them. So could the next epoch's accesses through an adapter.
  const bool has_third_rank = window.comm().size() > 2;
  const Routes routes{window};
  has_third_rank || window.adapters() ? routes.complete_at_targets() : routes.complete_before_next_message();
  const ExposureEnd end = window.fences++ % 2 == 0 ? ExposureEnd::even_fence : ExposureEnd::odd_fence;
  pass_failures_on(window, end);
  try {
    window.lost().require_all_present();
    has_third_rank ? coll::run<coll::barrier>({window.comm(), coll::CollectiveKind::win_fence})
                   : coll::run<coll::message_barrier>({window.comm(), coll::CollectiveKind::win_fence});
    window.lost().require_all_present();  // A dead origin's last work requests may have been dropped.
  } catch (const base::Error&) {
    window.epochs().note_failed_exposure();
    window.errors().raise(std::nullopt, end);
    throw;
  }
  window.errors().raise(std::nullopt, end);
}

void post(Window& window, const job::Group& origins, Assertions assertions) {
  allow_only(assertions, no_check, no_put, no_store);
  const std::vector<int> ranks = ranks_in(window, origins);
  window.lost().require_all_present();
  window.epochs().post();
  for (const int rank : ranks) {
    window.exposure.push_back(pt2pt::start_receive(window.comm(), {}, rank, static_cast<int>(WindowTag::complete)));
    if (!has(assertions, no_check)) window.exposure.push_back(send_signal(window, rank, WindowTag::post));
  }
}

void start(Window& window, const job::Group& targets, Assertions assertions) {
  allow_only(assertions, no_check);
  const std::vector<int> ranks = ranks_in(window, targets);
  window.lost().require_all_present();
  window.epochs().start(ranks);
  if (has(assertions, no_check)) return;
  constexpr int tag = static_cast<int>(WindowTag::post);
  if (!job::tolerates_failures()) {
    for (const int rank : ranks) pt2pt::receive(window.comm(), {}, rank, tag);
    return;
  }
  try {
    exchange_signals(window, ranks, [&](int rank) { return pt2pt::start_receive(window.comm(), {}, rank, tag); });
  } catch (const base::Error&) {
    window.epochs().complete();
    throw;
  }
}

void complete(Window& window) {
  const std::vector<int> targets = window.epochs().complete();
  Routes{window}.complete_before_next_message();
  pass_failures_on(window, ExposureEnd::wait);
  if (job::tolerates_failures()) {
    exchange_signals(window, targets, [&](int rank) { return send_signal(window, rank, WindowTag::complete); });
  } else {
    for (const int rank : targets) {
      pt2pt::send(window.comm(), {}, rank, tag_and_flags_of(WindowTag::complete), pt2pt::SendMode::standard);
    }
  }
  window.errors().raise(std::nullopt);
}

void wait(Window& window) {
  window.epochs().require_posted();
  try {
    await_signals(window, std::exchange(window.exposure, {}));
  } catch (const base::Error&) {
    window.epochs().end_exposure();
    window.epochs().note_failed_exposure();
    throw;
  }
  window.epochs().end_exposure();
  window.errors().raise_from_origins(ExposureEnd::wait);
}

bool test(Window& window) {
  window.epochs().require_posted();
  const auto has_come = [](const auto& signal) { return signal->complete(); };
  const auto ended = [&] { return std::ranges::all_of(window.exposure, has_come) || window.lost().any(); };
  if (!progress::poll_for(ended, describer_of(window, window.exposure))) return false;
  wait(window);
  return true;
}

void lock(Window& window, LockType type, int rank, Assertions assertions) {
  allow_only(assertions, no_check);
  if (type != LockType::exclusive && type != LockType::shared) {
    fail(ErrorClass::locktype, "lock_type must be MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED");
  }
  if (rank == pt2pt::no_process) return;
  window.lost().require_present(rank);
  const bool holds_other_locks = window.epochs().lock(rank, has(assertions, no_check));
  if (has(assertions, no_check)) return;
  const LockMode mode = type == LockType::exclusive ? LockMode::exclusive
                        : holds_other_locks         ? LockMode::shared_with_other_locks
                                                    : LockMode::shared;
  if (window.region(rank).control) {
    acquire_mapped_lock(window, rank, mode);
    window.epochs().synchronize_with_last_call();  // Another thread may have served the previous holder.
  } else {
    OriginChannel& channel = window.channel_to(rank);
    await(channel, channel.lock(mode));
  }
  if (window.lost().has(rank)) unlock(window, rank);  // That closes the epoch and throws.
}

void unlock(Window& window, int rank) {
  if (rank == pt2pt::no_process) return;
  const bool held = window.epochs().unlock(rank);
  const Routes routes{window, rank};
  routes.complete_at_targets(&OriginChannel::unlock);
  if (held) release_mapped_lock(window, rank);
  sync();
  raise_errors(window, rank);
}

void lock_all(Window& window, Assertions assertions) {
  allow_only(assertions, no_check);
  window.epochs().lock_all(has(assertions, no_check));
  if (has(assertions, no_check)) return;
  window.holds_host_lock =
      window.may_take_host_lock() && window.host_lock()->try_acquire(window.comm().rank(), locks_of(window));
  for (int rank = 0; rank < window.comm().size() && !window.holds_host_lock; ++rank) {
    if (window.region(rank).control) acquire_mapped_lock(window, rank, LockMode::shared_with_other_locks);
  }
}

void unlock_all(Window& window) {
  const bool held = window.epochs().unlock_all();
  const Routes routes{window};
  routes.complete_at_targets(&OriginChannel::unlock);
  if (held && window.holds_host_lock) {
    WindowLock::WakeList to_wake;
    window.host_lock()->release(window.comm().rank(), locks_of(window), to_wake);
    wake_now(window, to_wake);
  } else if (held) {
    for (int rank = 0; rank < window.comm().size(); ++rank) release_mapped_lock(window, rank);
  }
  sync();
  window.errors().raise(std::nullopt);
}

void flush_unmapped(Window& window, std::optional<int> rank, FlushCompletion completion) {
  const Routes routes{window, rank};
  completion == FlushCompletion::local ? routes.complete_at_origin() : routes.complete_at_targets();
  rank && !window.find_channel(*rank) ? end_flush() : sync();
  raise_errors(window, rank);
}

void flush_all(Window& window, FlushCompletion completion) {
  window.epochs().require_locked(std::nullopt);
  flush_unmapped(window, std::nullopt, completion);
}

void end_epochs(Window& window) {
  Routes{window}.complete_at_targets(&OriginChannel::unlock);
  for (const Ref<request::Request>& signal : std::exchange(window.exposure, {})) {
    if (!signal->complete()) signal->cancel();
  }
  window.epochs().close_all();
  window.give_up_locks();
}

void sync() {
  // Orders this thread's stores to mapped memory before its later loads, as another rank's synchronisation assumes.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  // A program that polls mapped memory may be waiting for an origin that needs this process to serve it.
  progress::poll();
}

}  // namespace starling::rma
