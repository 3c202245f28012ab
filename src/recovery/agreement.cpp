#include "recovery/agreement.hpp"

namespace starling::recovery {
namespace {

/// Returns nothing at the root.
std::optional<int> find_parent(const Environment& environment, const Members& members) {
  for (int ancestor = members.own; ancestor > 0;) {
    ancestor = (ancestor - 1) / 2;
    if (!environment.has_ended(members[ancestor])) return ancestor;
  }
  for (int lowest = 0; lowest < members.own; ++lowest) {
    if (!environment.has_ended(members[lowest])) return lowest;
  }
  return std::nullopt;
}

}  // namespace

void Agreement::add_contribution(Process sender, const Value& value) {
  contributors_.insert(sender);
  value_.merge(value);
}

/// Adds to `awaited_` the living members at or below `top` that must contribute directly and have not. It passes
/// through this process and through the ended, which it records in the value.
void Agreement::find_missing(const Environment& environment, const Members& members, std::int64_t top) {
  if (top >= members.size()) return;
  const int member = static_cast<int>(top);
  if (member != members.own) {
    const Process process = members[member];
    if (contributors_.contains(process)) return;
    if (!environment.has_ended(process)) return awaited_.push_back(process);
    value_.add_ended(member);
  }
  find_missing(environment, members, 2 * top + 1);
  find_missing(environment, members, 2 * top + 2);
}

std::optional<Value> Agreement::advance(Environment& environment, const Members& members) {
  const std::optional<int> parent = find_parent(environment, members);
  awaited_.clear();
  find_missing(environment, members, members.own);
  if (parent) {
    if (!awaited_.empty()) return std::nullopt;
    if (told_ != parent) environment.send(members[*parent], {MessageKind::contribution, context_, number_, value_});
    told_ = parent;
    awaited_ = {members[*parent]};
    return std::nullopt;
  }
  // A descendant can have the decision only from this process, so it needs no query.
  const std::set<Process> descendants(awaited_.begin(), awaited_.end());
  awaited_.clear();
  find_missing(environment, members, 0);
  for (const Process process : awaited_) {
    if (!descendants.contains(process) && queried_.insert(process).second)
      environment.send(process, {MessageKind::query, context_, number_});
  }
  if (!awaited_.empty()) return std::nullopt;
  return value_;
}

void Agreement::announce(Environment& environment, const Value& decision, Process source) const {
  const Message message{MessageKind::decision, context_, number_, decision};
  for (const std::set<Process>* waiting : {&contributors_, &askers_}) {
    for (const Process process : *waiting) {
      if (process != source) environment.send(process, message);
    }
  }
}

}  // namespace starling::recovery
