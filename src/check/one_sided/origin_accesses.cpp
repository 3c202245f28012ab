#include "check/one_sided/origin_accesses.hpp"

#include <ranges>

namespace starling::check {

auto OriginAccesses::entries_of(std::optional<int> target) {
  if (!target) return std::ranges::subrange(outstanding_.begin(), outstanding_.end());
  return std::ranges::subrange(outstanding_.lower_bound(*target), outstanding_.upper_bound(*target));
}

void OriginAccesses::forget_published() {
  const std::uint64_t now = clock_.publications;
  if (std::exchange(publications_, now) != now) completed_.clear();
}

void OriginAccesses::move_to_completed(int target, AccessSet& accesses, auto selected) {
  forget_published();
  accesses.extract(selected, [&](const Access& access) {
    if (AccessSet& completed = completed_[target]; completed.size() < limit_) completed.add(access);
  });
}

std::optional<Conflict> OriginAccesses::issue(int target, const Access& access) {
  Outstanding& outstanding = outstanding_[target];
  const std::optional<Conflict> conflict = outstanding.accesses.find_conflict(access);
  if (outstanding.accesses.size() < limit_) {
    outstanding.accesses.add(access);
  } else {
    outstanding.truncated = true;
  }
  return conflict;
}

void OriginAccesses::watch(int target, std::shared_ptr<BufferUse> buffers) {
  auto& kept = outstanding_[target].buffers;
  // A wait for its request may have finished an access.
  for (; !kept.empty() && !kept.front()->in_progress(); --buffer_count_) kept.pop_front();
  if (buffer_count_ == most_buffers) return buffers->finish();
  buffers->watch_reads();
  buffers->watch_results();
  kept.push_back(std::move(buffers));
  ++buffer_count_;
}

bool OriginAccesses::complete_fetches(std::optional<int> target) {
  bool has_fetched_atomically = false;
  for (auto& [rank, outstanding] : entries_of(target)) {
    move_to_completed(rank, outstanding.accesses, [&](AccessKind kind) {
      has_fetched_atomically |= kind.action == AccessKind::Action::get_accumulate;
      return kind.fetches();
    });
  }
  return has_fetched_atomically;
}

bool OriginAccesses::complete(std::optional<int> target, rma::FlushCompletion completion) {
  const bool has_fetched_atomically = complete_fetches(target);
  const auto entries = entries_of(target);
  for (auto& [rank, outstanding] : entries) {
    for (const std::shared_ptr<BufferUse>& buffers : outstanding.buffers) buffers->finish();
    buffer_count_ -= outstanding.buffers.size();
    outstanding.buffers.clear();
    if (completion == rma::FlushCompletion::local) continue;
    move_to_completed(rank, outstanding.accesses, [](AccessKind /*kind*/) { return true; });
  }
  if (completion == rma::FlushCompletion::remote) outstanding_.erase(entries.begin(), entries.end());
  return has_fetched_atomically;
}

std::map<int, AccessLog> OriginAccesses::end_epoch() {
  std::map<int, AccessLog> logs = unpublished(/*most_outstanding=*/SIZE_MAX, /*with_completed=*/false);
  for (auto& [rank, outstanding] : outstanding_) outstanding.accesses = {};
  complete(std::nullopt, rma::FlushCompletion::remote);
  return logs;
}

std::map<int, AccessLog> OriginAccesses::unpublished(std::size_t most_outstanding, bool with_completed) {
  std::map<int, AccessLog> logs;
  const auto add = [&](int target, const AccessSet& accesses) {
    accesses.for_each([&](const Access& access) { logs[target].accesses.push_back(access); });
  };
  for (const auto& [target, outstanding] : outstanding_) {
    if (outstanding.accesses.size() > most_outstanding) continue;
    add(target, outstanding.accesses);
    if (outstanding.truncated) logs[target].truncated = true;
  }
  forget_published();
  if (!with_completed) return logs;
  for (const auto& [target, accesses] : completed_) add(target, accesses);
  return logs;
}

void OriginAccesses::publish_elsewhere() {
  forget_published();
  publications_ = ++clock_.publications;
}

}  // namespace starling::check
