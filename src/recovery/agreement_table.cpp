#include "recovery/agreement_table.hpp"

#include <utility>

#include "base/error.hpp"

namespace starling::recovery {

std::uint64_t AgreementTable::next_number(Context context) const {
  const auto found = open_.find(context);
  return found == open_.end() ? 0 : found->second.started;
}

void AgreementTable::start(Environment& environment, Context context, const Members& members, Value own) {
  Entry& entry = open_.try_emplace(context, Entry{members}).first->second;
  own.decided_below = entry.running.empty() ? entry.started : entry.running.begin()->first;
  enter(environment, context, entry.started++, std::move(own));
}

void AgreementTable::close(Environment& environment, Context context) {
  if (!is_open(context)) return;
  open_.at(context).closed = true;
  begin_closing_if_due(environment, context);
}

void AgreementTable::begin_closing_if_due(Environment& environment, Context context) {
  const Entry& entry = open_.at(context);
  if (!entry.closed || !entry.running.empty()) return;
  if (!entry.decisions.empty()) return enter(environment, context, closing, {});
  open_.erase(context);  // The members do not tolerate failures, and none of them has kept anything.
}

void AgreementTable::enter(Environment& environment, Context context, std::uint64_t number, Value own) {
  Agreement& agreement =
      open_.at(context).running.emplace(number, Agreement(context, number, std::move(own))).first->second;
  for (auto [early, end] = early_.equal_range(context); early != end;) {
    if (early->second.number != number) {
      ++early;
      continue;
    }
    agreement.add_contribution(early->second.sender, early->second.value);
    early = early_.erase(early);
  }
  advance(environment, context, number);
}

void AgreementTable::advance(Environment& environment, Context context, std::uint64_t number) {
  Entry& entry = open_.at(context);
  if (const std::optional<Value> decision = entry.running.at(number).advance(environment, entry.members)) {
    decide(environment, context, number, *decision, entry.members[entry.members.own]);
  }
}

void AgreementTable::decide(Environment& environment, Context context, std::uint64_t number, const Value& decision,
                            Process source) {
  Entry& entry = open_.at(context);
  if (!decision.ended.empty() && (decision.ended.front() < 0 || decision.ended.back() >= entry.members.size())) {
    fail(ErrorClass::intern, "an agreement names a process that is not in its communicator");
  }
  entry.running.extract(number).mapped().announce(environment, decision, source);
  if (number == closing) {
    open_.erase(context);
    return;
  }
  entry.decisions.erase(entry.decisions.begin(), entry.decisions.lower_bound(decision.decided_below));
  if (decision.tolerant) entry.decisions.emplace(number, decision);
  environment.on_decided(context, number, decision);
  begin_closing_if_due(environment, context);
}

void AgreementTable::receive(Environment& environment, Process sender, const Message& message) {
  const auto& [kind, context, number, value] = message;
  const auto found = open_.find(context);
  Entry* entry = found == open_.end() ? nullptr : &found->second;
  if (entry && entry->running.contains(number)) {
    if (kind == MessageKind::decision) return decide(environment, context, number, value, sender);
    if (kind == MessageKind::query) return entry->running.at(number).add_query(sender);
    entry->running.at(number).add_contribution(sender, value);
    return advance(environment, context, number);
  }
  if (kind == MessageKind::decision) return;  // Several orphans have answered.
  if (!entry && number == closing) return environment.send(sender, {MessageKind::decision, context, number});
  if (entry && entry->decisions.contains(number)) {
    return environment.send(sender, {MessageKind::decision, context, number, entry->decisions.at(number)});
  }
  // A query needs no answer now. Either its sender has decided since, or nobody has, and this process will contribute.
  if (kind == MessageKind::contribution) early_.emplace(context, EarlyContribution{sender, number, value});
}

void AgreementTable::on_ended(Environment& environment, Process process) {
  std::erase_if(early_, [&](const auto& early) { return early.second.sender == process; });
  std::vector<std::pair<Context, std::uint64_t>> running;
  for (const auto& [context, entry] : open_) {
    for (const auto& [number, agreement] : entry.running) running.emplace_back(context, number);
  }
  for (const auto& [context, number] : running) advance(environment, context, number);
}

std::vector<Process> AgreementTable::awaited(Context context, std::uint64_t number) const {
  if (!is_open(context) || !open_.at(context).running.contains(number)) return {};
  return open_.at(context).running.at(number).awaited();
}

std::size_t AgreementTable::stored() const {
  std::size_t count = open_.size() + early_.size();
  for (const auto& [context, entry] : open_) count += entry.decisions.size();
  return count;
}

}  // namespace starling::recovery
