#include "check/one_sided/conflicts.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "check/state.hpp"
#include "coll/algorithms/collectives.hpp"

namespace starling::check {
namespace {

/// For each target. An outstanding access is sent in every barrier until it is completed, so this bounds their cost.
constexpr std::size_t most_outstanding_runs = 64;

std::string describe_bytes(const rma::Window& window, const Access& access) {
  if (window.flavor() == rma::Flavor::dynamic) {
    return base::format("addresses {:#x} to {:#x}", access.start, access.end - 1);
  }
  if (access.end - access.start == 1) return "byte " + base::grouped(access.start);
  return base::format("bytes {} to {}", base::grouped(access.start), base::grouped(access.end - 1));
}

std::string_view advice_for(const Conflict& conflict) {
  if (conflict.cause == Conflict::Cause::elements_differ) {
    return "Concurrent accumulates must have the same predefined datatype, at the same offsets";
  }
  if (conflict.cause == Conflict::Cause::operations_differ) {
    return "Concurrent accumulates must have the same operation, or MPI_NO_OP";
  }
  return conflict.first.origin == conflict.second.origin
             ? "Complete the first at its target before the second, or use accumulates"
             : "Nothing orders them. Synchronise between them, or use accumulates";
}

/// The logs are from origins that all have their epochs open now, if they name an opening.
void check_lock_assertions(const rma::Window& window, std::span<const AccessLog> logs, const CallSite& site) {
  for (const AccessLog& exclusive : logs) {
    if (!exclusive.opening.exclusive) continue;
    const auto other = std::ranges::find_if(logs, [&](const AccessLog& log) {
      return &log != &exclusive && !log.opening.site.empty() && (log.opening.no_check || exclusive.opening.no_check);
    });
    if (other == logs.end()) continue;
    return report(FindingKind::false_assertion, site, [&] {
      return base::format(
          "MPI_MODE_NOCHECK is false: {} holds an exclusive lock on {} from {}, while {} holds one from {}",
          name_of_rank(window, exclusive.origin), name_of_rank(window, window.comm().rank()), exclusive.opening.site,
          name_of_rank(window, other->origin), other->opening.site);
    });
  }
}

class PassiveTargetCheck final : public coll::Precheck {
 public:
  PassiveTargetCheck(const job::Group& group, const CallSite& site) : group_(group), site_(site) {}

  coll::Coroutine run(coll::Exchange& exchange) override {
    vote();
    co_await coll::allreduce_min(exchange, holds_nowhere_);
    const bool exchanges = somewhere(has_logs);
    const LogMessages outgoing = exchanges ? write_logs() : LogMessages();
    LogMessages incoming;
    if (exchanges) co_await exchange_logs(exchange, outgoing, &incoming);
    compare(incoming);
  }

 private:
  /// What may hold at some rank, for some window that the barrier covers.
  enum Fact : std::uint8_t { has_logs, locked_exclusively, acted_on_fetch, fact_count };

  [[nodiscard]] bool somewhere(Fact fact) const { return holds_nowhere_[fact] == 0; }

  [[nodiscard]] bool covers(const job::Group& members) const {
    if (&members == &group_) return true;
    for (int rank = 0; rank < members.size(); ++rank) {
      if (!group_.rank_of(members[rank])) return false;
    }
    return true;
  }

  void for_each_window(auto visit) {
    const std::lock_guard lock(windows_.mutex);
    for (auto& [key, state] : windows_.by_key) {
      if (covers(state.window.comm().group())) visit(key, state);
    }
  }

  void vote() {
    holds_nowhere_.fill(1);
    for_each_window([&](std::uint64_t /*key*/, WindowState& state) {
      if (!logs_of(state).empty()) holds_nowhere_[has_logs] = 0;
      if (state.since_barrier.locked_exclusively) holds_nowhere_[locked_exclusively] = 0;
      if (state.atomic_fetch.acted_on(windows_.clock)) holds_nowhere_[acted_on_fetch] = 0;
    });
  }

  /// This leaves out whatever may have been published after all.
  std::map<int, AccessLog> logs_of(WindowState& state) const {
    // Another thread may publish an access while this one is in the barrier.
    if (base::concurrent()) return {};
    const bool is_locked = state.lock_all || !state.locks.empty();
    if (!is_locked && !state.since_barrier.unlocked) return {};
    // Whoever takes an exclusive lock learns that the shared ones before it have been released.
    const bool was_published =
        windows_.has_shared_memory || (state.since_barrier.unlocked && somewhere(locked_exclusively));
    std::map<int, AccessLog> logs = state.accesses.unpublished(is_locked ? most_outstanding_runs : 0, !was_published);
    for (const auto& [target, opening] : state.locks) logs[target].opening = opening;
    for (auto& [target, log] : logs) {
      if (state.lock_all) log.opening = *state.lock_all;
      // A lock of MPI_Win_lock_all may be waiting behind this one, with its accesses.
      if (log.opening.excludes_others()) log.accesses.clear();
      if (somewhere(acted_on_fetch)) std::erase_if(log.accesses, [](const Access& each) { return each.kind.atomic(); });
    }
    return logs;
  }

  LogMessages write_logs() {
    LogMessages messages(group_.size());
    for_each_window([&](std::uint64_t key, WindowState& state) {
      const comm::Communicator& comm = state.window.comm();
      for (auto& [target, log] : logs_of(state)) {
        log.window = key;
        log.origin = comm.rank();
        log.append_to(messages[group_.rank_of(comm.group()[target]).value_or(0)]);
      }
    });
    return messages;
  }

  void compare(const LogMessages& messages) {
    std::vector<AccessLog> all;
    for (const std::string& message : messages) AccessLog::parse(message, all);
    std::ranges::sort(all, {}, [](const AccessLog& log) { return std::pair(log.window, log.origin); });
    for_each_window([&](std::uint64_t key, WindowState& state) {
      const std::span<const AccessLog> logs = std::ranges::equal_range(all, key, {}, &AccessLog::window);
      check_lock_assertions(state.window, logs, site_);
      if (!state.since_barrier.own_memory.acted_on(windows_.clock)) report_conflicts(state.window, logs, site_);
      state.since_barrier = {};
    });
  }

  CheckedWindows& windows_ = CheckerState::get().windows;
  const job::Group& group_;  ///< The barrier keeps its communicator alive.
  CallSite site_;
  std::array<std::uint64_t, fact_count> holds_nowhere_{};
};

}  // namespace

void report_conflict(const rma::Window& window, int target, const Conflict& conflict, const CallSite& site) {
  const Access& first = conflict.first;
  const Access& second = conflict.second;
  const auto [lesser, greater] = std::minmax(first.site, second.site);
  report(FindingKind::conflict, site, base::format("{} {}", lesser, greater), [&] {
    return base::format("conflicting accesses to {} of the window of {}: {} by {}, and {} by {}. {}",
                        describe_bytes(window, first), name_of_rank(window, target), first.site,
                        name_of_rank(window, first.origin), second.site, name_of_rank(window, second.origin),
                        advice_for(conflict));
  });
}

void report_conflicts(const rma::Window& window, std::span<const AccessLog> logs, const CallSite& site) {
  std::vector<std::span<const Access>> lists;
  lists.reserve(logs.size());
  for (const AccessLog& log : logs) lists.emplace_back(log.accesses);
  find_conflicts(lists,
                 [&](const Conflict& conflict) { report_conflict(window, window.comm().rank(), conflict, site); });
}

Ref<coll::Precheck> make_passive_target_check(const job::Group& group, const CallSite& site) {
  return base::make<PassiveTargetCheck>(group, site);
}

}  // namespace starling::check
