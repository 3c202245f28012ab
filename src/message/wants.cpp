#include "message/wants.hpp"

#include "base/text.hpp"
#include "job/account.hpp"

namespace starling::message {
namespace {

constexpr std::size_t most_listed = 4;

constinit std::atomic<std::string (*)(Mark, int)> collective_namer = nullptr;

/// A window's messages, say, mean nothing to the user.
bool is_users(const Scope* scope) { return scope && scope->handle() != 0; }

std::string with_tag(int tag) { return tag == any_tag ? "with any tag" : base::format("with tag {}", tag); }

std::string of_size(Bytes size) {
  return job::as_detail(base::format(" ({} byte{})", base::grouped(size), size == 1 ? "" : "s"));
}

/// With the rank that the user gave, if that is not the world's.
std::string mention_in(const Scope& scope, job::Process process) {
  const int rank = scope.peers().rank_of(process).value_or(0);
  const bool same = rank == static_cast<int>(process) || !is_users(&scope);
  return job::mention(process) + (same ? "" : job::as_detail(base::format(" ({} in the communicator)", rank)));
}

std::string describe(const Arrival& arrival, const Scope* scope) {
  if (const auto name = collective_namer.load(); name && arrival.mark.purpose() == Purpose::collective) {
    return base::format("a message of {} from {}", name(arrival.mark, arrival.label.tag), job::mention(arrival.sender));
  }
  return base::format("a message from {} {} on {}{}",
                      scope ? mention_in(*scope, arrival.sender) : job::mention(arrival.sender),
                      with_tag(arrival.label.tag), scope ? scope->title() : "a communicator that this rank lacks",
                      of_size(arrival.size()));
}

}  // namespace

void Wants::add(std::string words) {
  if (++count_ <= most_listed) first_.push_back(std::move(words));
}

void Wants::message(const Scope& scope, Selector selector) {
  const std::string source =
      selector.source == any_source ? "any rank" : mention_in(scope, scope.peers()[selector.source]);
  if (!is_users(&scope)) return add(source);
  add(base::format("a message from {} {} on {}", source, with_tag(selector.tag), scope.title()));
}

void Wants::receiver(const Scope* scope, job::Process process, const Envelope& envelope, Bytes size) {
  if (!is_users(scope)) return add(job::mention(process));
  add(base::format("{} to receive its message {} on {}{}", mention_in(*scope, process), with_tag(envelope.tag),
                   scope->title(), of_size(size)));
}

std::string Wants::text() const {
  std::string text;
  for (const std::string& words : first_) text += (text.empty() ? ", waiting for " : "\nand for ") + words;
  if (count_ > most_listed) text += base::format("\nand for {} more", count_ - most_listed);
  return text;
}

void name_collectives_with(std::string (*name)(Mark, int)) { collective_namer = name; }

std::vector<std::string> describe_arrivals() {
  std::vector<std::string> lines;
  std::size_t count = 0;
  for (const Ref<Matcher>& matcher : Matcher::all()) {
    const auto lock = matcher->lock();
    matcher->for_each_arrival([&](const Arrival& arrival) {
      if (arrival.mark.purpose() == Purpose::internal || arrival.mark.purpose() == Purpose::prelude) return;
      if (++count <= most_listed) lines.push_back(describe(arrival, matcher->scope));
    });
  }
  if (count > most_listed) lines.push_back(base::format("{} more", count - most_listed));
  return lines;
}

}  // namespace starling::message
