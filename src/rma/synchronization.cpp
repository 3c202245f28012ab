#include "rma/synchronization.hpp"

#include <algorithm>
#include <atomic>

#include "coll/forms.hpp"
#include "job/account.hpp"
#include "message/point_to_point.hpp"
#include "message/wants.hpp"

namespace starling::rma {
namespace {

using enum Assertions;

bool has(Assertions given, Assertions one) { return (static_cast<int>(given) & static_cast<int>(one)) != 0; }

void allow_only(Assertions given, std::same_as<Assertions> auto... allowed) {
  if ((static_cast<int>(given) & ~(static_cast<int>(allowed) | ...)) == 0) return;
  fail(ErrorClass::assert, "assert has a bit that is no MPI_MODE_ constant for this call");
}

std::vector<int> ranks_in(const Window& window, const job::Group& group) {
  std::vector<int> ranks(group.size());
  for (int member = 0; member < group.size(); ++member) {
    const std::optional<int> rank = window.team().group().rank_of(group[member]);
    if (!rank) fail(ErrorClass::group, "rank {} of group is not in the window's group", member);
    ranks[member] = *rank;
  }
  return ranks;
}

void await(Channel& channel, auto mark) {
  message::wait_until([&] { return channel.reached(mark); },
                      [&](message::Wants& wants) { wants.add(job::mention(channel.process())); });
}

void complete_locally(Channel& channel) { await(channel, channel.issued()); }

/// `ask` is Channel::confirm or Channel::unlock. Every target is asked before any is waited for.
void complete_remotely(auto for_each_channel, Channel::Traffic (Channel::*ask)() = &Channel::confirm) {
  for_each_channel([&](Channel& channel) {
    complete_locally(channel);
    (channel.*ask)();
  });
  for_each_channel([&](Channel& channel) { await(channel, channel.confirm()); });
}

void report_refusals(auto for_each_channel) {
  std::optional<int> refuser;
  for_each_channel([&](Channel& channel) {
    if (channel.take_refusal()) refuser = channel.rank();
  });
  if (refuser) throw refusal_by(*refuser);
}

// Sets of channels, as functions that visit them.
auto all_channels(Window& window) {
  return [&window](auto visit) { window.for_each_channel(visit); };
}
auto channel_to(Window& window, int rank) {
  return [channel = window.find_channel(rank)](auto visit) {
    if (channel) visit(*channel);
  };
}

/// The frames must have left before this rank goes back to computing.
void wake_now(Window& window, const Gate::Woken& woken) {
  wake(window.team(), woken);
  for (const int rank : woken) {
    const Route route(window.team(), rank);
    message::wait_until([&] { return route.drained(); });
  }
}

void enter(Window& window, int rank, Claim claim) {
  Gate& gate = *window.part(rank).gate;
  Gate::Woken woken;
  message::wait_until(
      [&] { return gate.try_enter(claim, window.team().rank(), woken); },
      [&](message::Wants& wants) {
        wants.add(base::format("the lock of {}, which is held", job::mention(window.team().group()[rank])));
      });
  wake_now(window, woken);
}

void leave(Window& window, Gate& gate) {
  Gate::Woken woken;
  gate.leave(woken);
  wake_now(window, woken);
}

/// Like `sync`. But nothing has to be waited for, so it is enough that a run of these polls now and then
/// (rma/fetch-add).
void flush_mapped() {
  constexpr unsigned flushes_for_each_poll = 32;
  static constinit std::atomic<unsigned> flushes = 0;  // Threads may lose a count, which does no harm.
  const unsigned count = flushes.load(std::memory_order_relaxed);
  flushes.store(count + 1, std::memory_order_relaxed);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (count % flushes_for_each_poll == 0 || message::crowded()) message::poll();
}

Ref<message::Request> send_signal(Window& window, int rank, Tag tag) {
  return message::start_send(window.team(), {}, rank, postmark_of(tag), message::Mode::standard);
}

}  // namespace

void fence(Window& window, Assertions assertions) {
  allow_only(assertions, no_precede, no_put, no_store, no_succeed);
  window.epochs().fence(!has(assertions, no_succeed));
  // The barrier's message follows the accesses down their link. That is confirmation enough unless a third rank could
  // leave the barrier and overtake them, or the target could have something to say.
  if (window.team().size() > 2 || window.flavor() == Flavor::dynamic) {
    complete_remotely(all_channels(window));
  } else {
    window.for_each_channel(complete_locally);
  }
  coll::run<coll::barrier>({window.team(), coll::Kind::win_fence});
  report_refusals(all_channels(window));
}

void post(Window& window, const job::Group& origins, Assertions assertions) {
  allow_only(assertions, no_check, no_put, no_store);
  const std::vector<int> ranks = ranks_in(window, origins);
  window.epochs().post();
  for (const int rank : ranks) {
    window.exposure.push_back(message::start_receive(window.team(), {}, rank, static_cast<int>(Tag::complete)));
    if (!has(assertions, no_check)) window.exposure.push_back(send_signal(window, rank, Tag::post));
  }
}

void start(Window& window, const job::Group& targets, Assertions assertions) {
  allow_only(assertions, no_check);
  const std::vector<int> ranks = ranks_in(window, targets);
  window.epochs().start(ranks);
  if (has(assertions, no_check)) return;
  for (const int rank : ranks) message::receive(window.team(), {}, rank, static_cast<int>(Tag::post));
}

void complete(Window& window) {
  const std::vector<int> targets = window.epochs().complete();
  // As in a fence, the signal follows the accesses.
  window.flavor() == Flavor::dynamic ? complete_remotely(all_channels(window))
                                     : window.for_each_channel(complete_locally);
  for (const int rank : targets) {
    message::send(window.team(), {}, rank, postmark_of(Tag::complete), message::Mode::standard);
  }
  report_refusals(all_channels(window));
}

void wait(Window& window) {
  window.epochs().require_posted();
  for (const Ref<message::Request>& signal : std::exchange(window.exposure, {})) signal->wait();
  window.epochs().end_exposure();
}

bool test(Window& window) {
  window.epochs().require_posted();
  message::poll();
  if (!std::ranges::all_of(window.exposure, [](const auto& signal) { return signal->complete(); })) return false;
  wait(window);
  return true;
}

void lock(Window& window, LockType type, int rank, Assertions assertions) {
  allow_only(assertions, no_check);
  if (type != LockType::exclusive && type != LockType::shared) {
    fail(ErrorClass::locktype, "lock_type must be MPI_LOCK_EXCLUSIVE or MPI_LOCK_SHARED");
  }
  if (rank == message::no_process) return;
  const bool among_others = window.epochs().lock(rank, has(assertions, no_check));
  if (has(assertions, no_check)) return;
  const Claim::Kind kind = type == LockType::exclusive ? Claim::Kind::exclusive
                           : among_others              ? Claim::Kind::shared_among_others
                                                       : Claim::Kind::shared;
  if (window.part(rank).gate) return enter(window, rank, {kind});
  Channel& channel = window.channel_to(rank);
  await(channel, channel.lock(kind));
}

void unlock(Window& window, int rank) {
  if (rank == message::no_process) return;
  const bool held = window.epochs().unlock(rank);
  complete_remotely(channel_to(window, rank), &Channel::unlock);
  if (Gate* gate = window.part(rank).gate; gate && held) leave(window, *gate);
  sync();
  report_refusals(channel_to(window, rank));
}

void lock_all(Window& window, Assertions assertions) {
  allow_only(assertions, no_check);
  window.epochs().lock_all(has(assertions, no_check));
  for (int rank = 0; rank < window.team().size() && !has(assertions, no_check); ++rank) {
    if (window.part(rank).gate) enter(window, rank, {Claim::Kind::shared_among_others});
  }
}

void unlock_all(Window& window) {
  const bool held = window.epochs().unlock_all();
  complete_remotely(all_channels(window), &Channel::unlock);
  for (int rank = 0; rank < window.team().size() && held; ++rank) {
    if (Gate* gate = window.part(rank).gate) leave(window, *gate);
  }
  sync();
  report_refusals(all_channels(window));
}

void flush(Window& window, int rank, Completion completion) {
  if (rank == message::no_process) return;
  window.epochs().require_locked(rank);
  if (window.part(rank).base) return flush_mapped();
  const auto channel = channel_to(window, rank);
  completion == Completion::local ? channel(complete_locally) : complete_remotely(channel);
  sync();
  report_refusals(channel);
}

void flush_all(Window& window, Completion completion) {
  window.epochs().require_locked(std::nullopt);
  completion == Completion::local ? window.for_each_channel(complete_locally) : complete_remotely(all_channels(window));
  sync();
  report_refusals(all_channels(window));
}

void sync() {
  // Orders this thread's stores to mapped memory before its later loads, as another rank's synchronisation assumes.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  // A program that polls mapped memory may be waiting for an origin that needs this process to serve it.
  message::poll();
}

}  // namespace starling::rma
