#include <algorithm>
#include <array>
#include <limits>

#include "base/text.hpp"
#include "check/checked_call.hpp"
#include "check/one_sided/conflicts.hpp"
#include "check/one_sided/synchronization.hpp"
#include "check/one_sided/window_memory.hpp"
#include "check/sessions.hpp"
#include "coll/sequence/forms.hpp"
#include "pt2pt/operations.hpp"
#include "pt2pt/probe.hpp"
#include "rma/window_peer.hpp"

namespace starling::check {
namespace {

using rma::Assertions;
using rma::has;

constexpr int log_tag = static_cast<int>(rma::WindowTag::access_log);

/// A call that reports the failure of an access has still ended its epoch, and the other ranks go on to the logs.
void end_epoch_then(auto end_epoch, auto check_logs) {
  try {
    end_epoch();
  } catch (const base::Error& error) {
    if (error.error_class() != ErrorClass::rma_sync && error.error_class() != ErrorClass::assert) check_logs();
    throw;
  }
  check_logs();
}

/// The logs are of all accesses to this rank in the exposure epoch that has just ended.
void check_no_put(const WindowState& state, std::span<const AccessLog> logs) {
  if (!state.exposure || !has(state.exposure->assertions, Assertions::no_put)) return;
  for (const AccessLog& log : logs) {
    const auto update = std::ranges::find_if(log.accesses, [](const Access& access) { return access.kind.updates(); });
    if (update == log.accesses.end()) continue;
    return report(FindingKind::false_assertion, state.exposure->site, [&] {
      return base::format("MPI_MODE_NOPUT is false: {} updated this rank's window with {}",
                          name_of_rank(state.window, log.origin), update->site);
    });
  }
}

/// The first rank of a fence for which each fact holds.
class FenceFacts {
 public:
  enum Fact : std::uint8_t {
    has_accessed,
    used_other_epochs,
    gave_no_precede,
    lacks_no_precede,
    gave_no_succeed,
    lacks_no_succeed,
    fact_count
  };

  FenceFacts(rma::Window& window, Assertions assertions, bool accessed, bool only_fences) : window_(window) {
    const bool no_precede = has(assertions, Assertions::no_precede);
    const bool no_succeed = has(assertions, Assertions::no_succeed);
    const std::array<bool, fact_count> own{accessed, !only_fences, no_precede, !no_precede, no_succeed, !no_succeed};
    std::ranges::transform(own, first_.begin(), [&](bool holds) { return holds ? window.comm().rank() : nowhere; });
    coll::run<coll::allreduce_min>({window.comm(), coll::CollectiveKind::win_fence}, std::span<std::uint64_t>(first_));
  }

  [[nodiscard]] bool somewhere(Fact fact) const { return first_[fact] != nowhere; }

  void check_all_or_none(std::string_view assertion, Fact gave, Fact lacks, const CallSite& site) const {
    if (std::cmp_not_equal(first_[gave], window_.comm().rank()) || !somewhere(lacks)) return;
    report(FindingKind::false_assertion, site, [&] {
      return base::format("this rank asserts {}, but {} does not. Either all ranks must, or none", assertion,
                          name_of_rank(window_, static_cast<int>(first_[lacks])));
    });
  }

 private:
  static constexpr std::uint64_t nowhere = std::numeric_limits<std::uint64_t>::max();

  const rma::Window& window_;
  std::array<std::uint64_t, fact_count> first_{};
};

void check_fence(rma::Window& window, Assertions assertions, std::map<int, AccessLog>& own_logs) {
  using enum FenceFacts::Fact;
  const CallSite& site = CheckedCall::current().site();
  // No rank begins the next epoch until all have entered the allreduce below.
  std::vector<std::byte> old_snapshot = renew_snapshot(*LockedWindow(window));
  const bool only_fences = std::exchange(LockedWindow(window)->only_fences, true);
  const FenceFacts facts(window, assertions, !own_logs.empty(), only_fences);
  facts.check_all_or_none("MPI_MODE_NOPRECEDE", gave_no_precede, lacks_no_precede, site);
  facts.check_all_or_none("MPI_MODE_NOSUCCEED", gave_no_succeed, lacks_no_succeed, site);

  LogMessages incoming;
  if (facts.somewhere(has_accessed)) {
    LogMessages outgoing(window.comm().size());
    for (auto& [target, log] : own_logs) {
      log.origin = window.comm().rank();
      log.append_to(outgoing[target]);
    }
    coll::run<exchange_logs>({window.comm(), coll::CollectiveKind::win_fence}, outgoing, &incoming);
  }
  std::vector<AccessLog> logs;
  for (const std::string& message : incoming) AccessLog::parse(message, logs);

  const LockedWindow state(window);
  check_no_put(*state, logs);
  report_conflicts(window, logs, site);
  state->exposure = {site, assertions};
  if (!has(assertions, Assertions::no_store) || facts.somewhere(used_other_epochs)) return;
  if (const std::optional<Bytes> offset = find_store(std::move(old_snapshot), state->snapshot, logs)) {
    report(FindingKind::false_assertion, site, [&] {
      return base::format("MPI_MODE_NOSTORE is false: this rank has changed byte {} of its window since the last fence",
                          base::grouped(*offset));
    });
  }
}

/// Keeps a message for as long as the request that sends it.
struct SentLog final : request::CompletionCallback {
  void on_start() override {}
  void on_completion(const request::Outcome& /*outcome*/) override {}

  std::string message;
};

void send_log(rma::Window& window, int target, const AccessLog& log) {
  auto sent = std::make_unique<SentLog>();
  log.append_to(sent->message);
  const Ref<request::Request> request =
      pt2pt::start_send(window.comm(), Buffer::of_values(sent->message), target,
                        rma::tag_and_flags_of(rma::WindowTag::access_log), pt2pt::SendMode::standard);
  request->set_callback(std::move(sent));
}

void check_posted_epoch(rma::Window& window) {
  const std::vector<int> origins = std::exchange(LockedWindow(window)->posted_origins, {});
  LogMessages messages(origins.size());
  std::vector<AccessLog> logs;
  for (auto message = messages.begin(); const int origin : origins) {
    message->resize(pt2pt::probe(window.comm(), origin, log_tag).size);
    pt2pt::receive(window.comm(), Buffer::of_values(*message), origin, log_tag);
    AccessLog::parse(*message++, logs);
  }

  const LockedWindow state(window);
  check_no_put(*state, logs);
  // An access that fetches is complete when MPI_Win_complete returns, and its origin may then have told another.
  for (AccessLog& log : logs) std::erase_if(log.accesses, [](const Access& access) { return access.kind.fetches(); });
  report_conflicts(window, logs, CheckedCall::current().site());
  const std::optional<ExposureOpening> post = std::exchange(state->exposure, std::nullopt);
  const auto unchecked = std::ranges::find_if(logs, [](const AccessLog& log) { return log.opening.no_check; });
  if (!post || has(post->assertions, Assertions::no_check) || unchecked == logs.end()) return;
  report(FindingKind::false_assertion, post->site, [&] {
    return base::format("{} asserts MPI_MODE_NOCHECK in {}, so this call must too",
                        name_of_rank(window, unchecked->origin), unchecked->opening.site);
  });
}

}  // namespace

void fence(rma::Window& window, Assertions assertions) {
  const CallSite& site = CheckedCall::current().site();
  check_memory(*LockedWindow(window), site);
  std::map<int, AccessLog> logs = LockedWindow(window)->accesses.end_epoch();
  if (has(assertions, Assertions::no_precede) && !logs.empty()) {
    report(FindingKind::false_assertion, site, [&] {
      return base::format("MPI_MODE_NOPRECEDE is false: the fence completes {}",
                          logs.begin()->second.accesses.front().site);
    });
  }
  end_epoch_then([&] { rma::fence(window, assertions); },
                 [&] {
                   if (all_ranks_check(window.comm())) check_fence(window, assertions, logs);
                 });
}

void post(rma::Window& window, const job::Group& origins, Assertions assertions) {
  const CallSite& site = CheckedCall::current().site();
  check_same_session(window.comm().group(), origins);
  check_memory(*LockedWindow(window), site);
  std::vector<int> ranks = all_ranks_check(window.comm()) ? rma::ranks_in(window, origins) : std::vector<int>();
  // No origin's log can have come yet, unless its MPI_Win_start has not waited for this call.
  const auto early =
      !has(assertions, Assertions::no_check) ? ranks.end() : std::ranges::find_if(ranks, [&](int origin) {
        return pt2pt::try_probe(window.comm(), origin, log_tag).has_value();
      });
  rma::post(window, origins, assertions);
  if (early != ranks.end()) {
    report(FindingKind::false_assertion, site, [&] {
      return base::format("MPI_MODE_NOCHECK is false: {} has already called MPI_Win_start",
                          name_of_rank(window, *early));
    });
  }
  const LockedWindow state(window);
  state->posted_origins = std::move(ranks);
  state->exposure = {site, assertions};
  state->only_fences = false;
}

void start(rma::Window& window, const job::Group& targets, Assertions assertions) {
  check_same_session(window.comm().group(), targets);
  rma::start(window, targets, assertions);
  const LockedWindow state(window);
  if (all_ranks_check(window.comm())) state->started_targets = rma::ranks_in(window, targets);
  state->start = {.site = state.name_of(CheckedCall::current().site()),
                  .no_check = has(assertions, Assertions::no_check)};
  state->only_fences = false;
}

void complete(rma::Window& window) {
  std::map<int, AccessLog> logs = LockedWindow(window)->accesses.end_epoch();
  const EpochOpening opening = LockedWindow(window)->start;
  const std::vector<int> targets = std::exchange(LockedWindow(window)->started_targets, {});
  for (const int target : targets) {
    AccessLog& log = logs[target];
    log.origin = window.comm().rank();
    log.opening = opening;
    send_log(window, target, log);
  }
  rma::complete(window);
}

void wait(rma::Window& window) {
  end_epoch_then([&] { rma::wait(window); }, [&] { check_posted_epoch(window); });
}

bool test(rma::Window& window) {
  bool has_ended = true;
  end_epoch_then([&] { has_ended = rma::test(window); },
                 [&] {
                   if (has_ended) check_posted_epoch(window);
                 });
  return has_ended;
}

}  // namespace starling::check
