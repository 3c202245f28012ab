#include "pt2pt/matching/matcher.hpp"

#include <algorithm>
#include <bit>

namespace starling::pt2pt {
namespace {

constexpr MatchKey anything{any_source, any_tag};

}  // namespace

UnexpectedMessage::UnexpectedMessage(job::Process from, MatchKey source_and_tag, std::span<const std::byte> payload)
    : sender(from), key(source_and_tag) {
  if (payload.empty()) return;
  data = {static_cast<std::byte*>(base::Pool::allocate(payload.size())), payload.size()};
  std::ranges::copy(payload, data.begin());
}

UnexpectedMessage::UnexpectedMessage(job::Process from, MatchKey source_and_tag, const Rts& rendezvous)
    : sender(from), key(source_and_tag), rts(rendezvous) {}

UnexpectedMessage::UnexpectedMessage(job::Process from, MatchKey source_and_tag, const Rts& rendezvous,
                                     const RtsSource& its_source)
    : sender(from), key(source_and_tag), rts(rendezvous), source(std::make_unique<RtsSource>(its_source)) {}

UnexpectedMessage::~UnexpectedMessage() {
  if (!data.empty()) base::Pool::free(data.data(), data.size());
}

/// The caller holds the table's lock.
Matcher::Matcher(MatcherTable& table, ContextKey context)
    : Object(base::Kind::internal), context_(context), table_(table) {
  table.by_context_.append(entry_, *this, context.first);
}

Matcher::~Matcher() {
  delete revocation_.load();
  if (const Matcher* parent = parent_) parent->release();
  const base::Lock lock(table_.mutex_);
  table_.by_context_.remove(entry_);
}

const base::Error* Matcher::revocation() const {
  for (const Matcher* matcher = this; matcher; matcher = matcher->parent_) {
    if (const base::Error* error = matcher->revocation_) return error;
  }
  return nullptr;
}

bool Matcher::revoke(const base::Error& error) {
  const auto* copy = new base::Error(error);
  const base::Error* none = nullptr;
  if (revocation_.compare_exchange_strong(none, copy)) return true;
  delete copy;
  return false;
}

void Matcher::follow(Matcher& parent) {
  const Matcher* none = nullptr;
  if (parent_.compare_exchange_strong(none, &parent)) parent.retain();
}

Matcher* MatcherTable::find_and_retain(ContextKey context) {
  return by_context_.find(context.first,
                          [&](const Matcher& matcher) { return matcher.context_ == context && matcher.try_retain(); });
}

Ref<Matcher> MatcherTable::find(ContextKey context) {
  const base::Lock lock(mutex_);
  return Ref<Matcher>::adopt(find_and_retain(context));
}

Ref<Matcher> MatcherTable::of(ContextKey context) {
  const base::Lock lock(mutex_);
  Matcher* known = find_and_retain(context);
  return Ref<Matcher>::adopt(known ? known : new Matcher(*this, context));
}

std::vector<Ref<Matcher>> MatcherTable::all() {
  std::vector<Ref<Matcher>> matchers;  // This must outlive the lock, which a matcher's destructor takes.
  const base::Lock lock(mutex_);
  by_context_.for_each([&](Matcher& matcher) {
    if (matcher.try_retain()) matchers.push_back(Ref<Matcher>::adopt(&matcher));
  });
  return matchers;
}

/// The key of the earliest receive that fits a message with this one. If none does, it is no receive's key.
MatchKey Matcher::earliest_posted(MatchKey key) {
  if (std::has_single_bit(posted_patterns_)) return key.widened(std::countr_zero(posted_patterns_));
  const PostedReceive* earliest = nullptr;
  for (unsigned pattern = 0; pattern < MatchKey::patterns; ++pattern) {
    if (!(posted_patterns_ >> pattern & 1)) continue;
    const PostedReceive* candidate = posted_.find(key.widened(pattern).bits());
    if (candidate && (!earliest || candidate->sequence_ < earliest->sequence_)) earliest = candidate;
  }
  return earliest ? earliest->key_ : key;
}

void Matcher::add_unexpected(std::unique_ptr<UnexpectedMessage> message) {
  retain();  // The message keeps its matcher alive.
  UnexpectedMessage& kept = *message.release();
  for (unsigned index = 0; index < UnexpectedMessage::indexes; ++index) {
    if (built_indexes_ >> index & 1) unexpected_[index].append(kept.entries_[index], kept, kept.key_in(index));
  }
}

std::unique_ptr<UnexpectedMessage> Matcher::take_unexpected(UnexpectedMessage& message) {
  for (unsigned index = 0; index < UnexpectedMessage::indexes; ++index) {
    if (built_indexes_ >> index & 1) unexpected_[index].remove(message.entries_[index]);
  }
  if (!has_unexpected()) built_indexes_ = 1U << MatchKey::any_source_and_tag;
  release();
  return std::unique_ptr<UnexpectedMessage>(&message);
}

UnexpectedMessage* Matcher::search_unexpected(MatchKey key) {
  // Messages that are received in the order in which they came need no other index than this one.
  UnexpectedMessage* oldest = unexpected_[MatchKey::any_source_and_tag].find(anything.bits());
  return key.accepts(oldest->key) ? oldest : unexpected_by(key.pattern()).find(key.bits());
}

UnexpectedMessage* Matcher::find_by_number(job::Process sender, MessageNumber number) {
  return unexpected_by(UnexpectedMessage::by_number)
      .find(UnexpectedMessage::key_of(sender, number),
            [&](const UnexpectedMessage& message) { return message.sender == sender && message.number == number; });
}

Index<UnexpectedMessage>& Matcher::unexpected_by(unsigned index) {
  if (!(built_indexes_ >> index & 1)) {
    built_indexes_ |= 1U << index;
    for_each_unexpected([&](UnexpectedMessage& message) {
      unexpected_[index].append(message.entries_[index], message, message.key_in(index));
    });
  }
  return unexpected_[index];
}

}  // namespace starling::pt2pt
