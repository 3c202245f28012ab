#include "recovery/revocation.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace starling::recovery {
namespace {

constexpr std::uint64_t whole_span = std::numeric_limits<int>::max();

/// The member at a distance from this process around the ring. The distance is less than the size in magnitude.
Process member_at(const Members& members, std::int64_t distance) {
  return members[static_cast<int>((members.own + distance + members.size()) % members.size())];
}

}  // namespace

void RevocationTable::spread(Environment& environment, Context context, const Members& members) {
  if (!finished_.contains(context) && floods_.try_emplace(context, Flood{members}).second) {
    advance(environment, context);
  }
}

void RevocationTable::on_agreed(Context context) {
  floods_.erase(context);
  finished_.try_emplace(context, Ending::agreed);
}

void RevocationTable::tell_neighbors(Environment& environment, Context context, Flood& flood) {
  const std::int64_t size = flood.members.size();
  for (const int direction : {1, -1}) {
    for (std::int64_t first = 1; first < size; first *= 2) {
      for (std::int64_t distance = first; distance < std::min(2 * first, size); ++distance) {
        const Process process = member_at(flood.members, direction * distance);
        if (environment.has_ended(process) || flood.absent.contains(process)) continue;
        if (flood.informed.insert(process).second) environment.send(process, {MessageKind::revoke, context});
        break;
      }
    }
  }
}

void RevocationTable::extend_span(Environment& environment, Context context, Flood& flood) {
  if (flood.asked && environment.has_ended(*flood.asked)) flood.asked.reset();
  while (!flood.asked && flood.span < flood.members.size() - 1) {
    const Process next = member_at(flood.members, flood.span + 1);
    if (environment.has_ended(next) || flood.absent.contains(next)) {
      ++flood.span;
      continue;
    }
    flood.asked = next;
    flood.informed.insert(next);
    environment.send(next, {MessageKind::confirm, context, static_cast<std::uint64_t>(flood.span)});
  }
}

void RevocationTable::advance(Environment& environment, Context context) {
  Flood& flood = floods_.at(context);
  extend_span(environment, context, flood);
  const bool all_know = !flood.asked;
  std::erase_if(flood.askers, [&](const auto& asker) {
    const auto [process, wanted] = asker;
    if (!all_know && std::cmp_less(flood.span, wanted)) return false;
    environment.send(process, {MessageKind::confirmed, context, all_know ? whole_span : wanted});
    return true;
  });
  if (!all_know) return tell_neighbors(environment, context, flood);
  floods_.erase(context);
  finished_.emplace(context, Ending::confirmed);
}

void RevocationTable::hear(Environment& environment, Process sender, const Message& message) {
  const Context context = message.context;
  const bool asks = message.kind == MessageKind::confirm;
  if (const auto found = finished_.find(context); found != finished_.end()) {
    // An agreement's decision binds the others only if this process survives, so it promises nothing. The sender will
    // either get that decision too, or be told that this process has ended.
    if (asks && found->second == Ending::confirmed)
      environment.send(sender, {MessageKind::confirmed, context, whole_span});
    return;
  }
  if (!floods_.contains(context)) {
    const std::optional<Members> members = environment.revoke_here(context);
    if (!members) return environment.send(sender, {MessageKind::not_here, context});
    floods_.emplace(context, Flood{*members, {sender}});
  } else if (!asks) {
    return;
  }
  if (asks) floods_.at(context).askers[sender] = message.number;
  advance(environment, context);
}

void RevocationTable::receive(Environment& environment, Process sender, const Message& message) {
  if (message.kind == MessageKind::revoke || message.kind == MessageKind::confirm) {
    return hear(environment, sender, message);
  }
  const auto found = floods_.find(message.context);
  if (found == floods_.end()) return;
  Flood& flood = found->second;
  if (message.kind == MessageKind::not_here) flood.absent.insert(sender);
  if (flood.asked == sender) {
    flood.asked.reset();
    const std::uint64_t span = flood.span + 1 + std::min(message.number, whole_span);
    flood.span = static_cast<int>(std::min<std::uint64_t>(span, flood.members.size() - 1));
  }
  advance(environment, message.context);
}

void RevocationTable::on_ended(Environment& environment) {
  std::vector<Context> contexts;
  contexts.reserve(floods_.size());
  for (const auto& [context, flood] : floods_) contexts.push_back(context);
  for (const Context context : contexts) advance(environment, context);
}

}  // namespace starling::recovery
