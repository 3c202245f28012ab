#include "check/threads.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "check/state.hpp"
#include "comm/world.hpp"
#include "progress/wait_timer.hpp"

namespace starling::check {

bool thread_level_applies(std::string_view procedure) {
  constexpr auto always_thread_safe = std::to_array<std::string_view>(
      {"MPI_Query_thread", "MPI_Is_thread_main", "MPI_Info_", "MPI_Session_", "MPI_Abi_"});
  // A session has a level of its own, and a call does not always show which model it belongs to.
  const bool has_session = comm::runtime_users > 1;
  if (base::single_threaded() || comm::thread_level() == comm::ThreadLevel::multiple || has_session) return false;
  if (progress::on_progress_thread) return false;  // It may run a user's operation.
  return std::ranges::none_of(always_thread_safe, [&](std::string_view name) { return procedure.starts_with(name); });
}

void check_finalizing_thread(const CallSite& site) {
  if (!comm::world_running() || comm::on_main_thread()) return;
  report(FindingKind::thread_level, site, [] { return "only the thread that initialised MPI may finalise it"; });
}

ExclusiveUse::~ExclusiveUse() {
  if (claimed_.empty()) return;
  auto& claims = CheckerState::get().claims;
  const std::lock_guard lock(claims.mutex);
  for (const Ref<const base::Object>& object : claimed_) claims.holders.erase(object.get());
}

std::optional<CallSite> ExclusiveUse::claim(const base::Object* object, const CallSite& site) {
  auto& claims = CheckerState::get().claims;
  const std::lock_guard lock(claims.mutex);
  const auto [entry, is_new] =
      claims.holders.try_emplace(object, ThreadClaims::Holder{std::this_thread::get_id(), site});
  if (is_new) claimed_.emplace_back(object);
  if (entry->second.thread == std::this_thread::get_id()) return std::nullopt;
  return entry->second.site;
}

void ExclusiveUse::check_thread_level(const CallSite& site) {
  const comm::ThreadLevel level = comm::thread_level();
  if (level == comm::ThreadLevel::serialized) {
    const std::optional<CallSite> other = claim(nullptr, site);
    if (!other) return;
    report(FindingKind::thread_level, site, [&] {
      return base::format(
          "another thread is in {}, but the thread level is MPI_THREAD_SERIALIZED. Ask MPI_Init_thread for "
          "MPI_THREAD_MULTIPLE",
          describe(*other));
    });
  } else if (!comm::on_main_thread()) {
    report(FindingKind::thread_level, site, [&] {
      return base::format(
          "this is not the thread that initialised MPI, but the thread level is {}. Ask MPI_Init_thread for "
          "MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE",
          level == comm::ThreadLevel::single ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED");
    });
  }
}

void ExclusiveUse::claim_request(const base::Object& request, const CallSite& site) {
  const std::optional<CallSite> other = claim(&request, site);
  if (!other) return;
  report(FindingKind::shared_by_threads, site, [&] {
    return base::format("another thread has the same request in {}. Only one thread at a time may complete a request",
                        describe(*other));
  });
}

void ExclusiveUse::claim_collectives(const base::Object& communicator, const CallSite& site) {
  const std::optional<CallSite> other = claim(&communicator, site);
  if (!other) return;
  report(FindingKind::shared_by_threads, site, [&] {
    return base::format(
        "another thread is in {} on the same communicator, so the ranks may take the two in different orders. Give "
        "each thread a communicator from MPI_Comm_dup",
        describe(*other));
  });
}

}  // namespace starling::check
