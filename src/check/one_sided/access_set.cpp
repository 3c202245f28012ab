#include "check/one_sided/access_set.hpp"

#include <algorithm>

namespace starling::check {
namespace {

using Cause = Conflict::Cause;

std::optional<Cause> conflict_between(AccessKind one, AccessKind other) {
  if (!one.updates() && !other.updates()) return std::nullopt;
  if (!one.atomic() || !other.atomic()) return Cause::not_atomic;
  if (one.format != other.format || one.element_size != other.element_size || one.misalignment != other.misalignment) {
    return Cause::elements_differ;
  }
  if (one.updates() && other.updates() && one.operation != other.operation) return Cause::operations_differ;
  return std::nullopt;
}

}  // namespace

std::size_t AccessSet::size() const {
  std::size_t count = 0;
  for (const auto& [kind, runs] : by_kind_) count += runs.size();
  return count;
}

void AccessSet::add(const Access& access) {
  Runs& runs = by_kind_[access.kind];
  // Returns the first run from this offset on, after splitting the run that straddles it.
  const auto split_at = [&](Bytes offset) {
    const auto next = runs.lower_bound(offset);
    if (next == runs.begin() || std::prev(next)->second.end <= offset) return next;
    Run& straddling = std::prev(next)->second;
    const auto tail = runs.emplace_hint(next, offset, straddling);
    straddling.end = offset;
    return tail;
  };
  const auto join_to_previous = [&](Runs::iterator next) {
    if (next == runs.begin() || next == runs.end()) return;
    Run& previous = std::prev(next)->second;
    const Run& run = next->second;
    if (previous.end != next->first || previous.origin != run.origin || previous.site != run.site) return;
    previous.end = run.end;
    runs.erase(next);
  };

  const auto first = split_at(access.start);
  const auto after = runs.erase(first, split_at(access.end));
  join_to_previous(runs.emplace_hint(after, access.start, Run{access.end, access.origin, access.site}));
  join_to_previous(after);
}

std::optional<Conflict> AccessSet::find_conflict(const Access& access) const {
  for (const auto& [kind, runs] : by_kind_) {
    const std::optional<Cause> cause = conflict_between(kind, access.kind);
    const auto after = cause ? runs.lower_bound(access.end) : runs.begin();
    if (!cause || after == runs.begin()) continue;
    const auto& [start, run] = *std::prev(after);
    // One origin's accumulates are ordered, so their operations may differ.
    if (run.end <= access.start || (cause == Cause::operations_differ && run.origin == access.origin)) continue;
    const Bytes from = std::max(start, access.start);
    const Bytes to = std::min(run.end, access.end);
    return Conflict{
        *cause, {from, to, kind, run.origin, run.site}, {from, to, access.kind, access.origin, access.site}};
  }
  return std::nullopt;
}

void find_conflicts(std::span<const std::span<const Access>> lists, const std::function<void(const Conflict&)>& found) {
  if (lists.size() < 2) return;
  AccessSet earlier;
  for (const std::span<const Access> list : lists) {
    for (const Access& access : list) {
      if (const std::optional<Conflict> conflict = earlier.find_conflict(access)) found(*conflict);
    }
    for (const Access& access : list) earlier.add(access);
  }
}

}  // namespace starling::check
