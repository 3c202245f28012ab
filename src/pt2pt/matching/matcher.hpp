// Matching: the posted queue and the unexpected queue of one context.
//
// By the standard's rule, a message goes to the earliest posted receive that it fits, and a receive takes the earliest
// unexpected message that fits it. Both queues are hash tables (index.hpp), so both searches take amortised constant
// time at any depth, wildcards included:
//
// - A posted receive is indexed under its own (source, tag). A message looks under the four keys that could fit it, and
//   takes the receive with the lowest sequence number.
// - Unexpected messages are always listed in order of arrival. The index for a pattern of wildcards, or by message
// number
//   for cancellation, is built in one pass when it is first needed, and dropped when the queue empties.
//
// Whoever uses a matcher holds its lock, and takes no other lock meanwhile except the one for communicators' names.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/object.hpp"
#include "base/pool.hpp"
#include "job/group.hpp"
#include "pt2pt/matching/envelope.hpp"
#include "pt2pt/matching/index.hpp"
#include "pt2pt/protocols/frames.hpp"

namespace starling::pt2pt {

class MatcherTable;
class PointToPointComm;

/// The source and tag of a message, or those that a receive asks for, which may be wildcards.
struct MatchKey {
  int source;
  int tag;

  static constexpr unsigned patterns = 4;
  static constexpr unsigned any_source_and_tag = 3;

  /// Says which wildcards the key has: bit 0 is set for any source, and bit 1 for any tag.
  [[nodiscard]] unsigned pattern() const { return (source == any_source ? 1 : 0) | (tag == any_tag ? 2 : 0); }
  [[nodiscard]] MatchKey widened(unsigned pattern) const {
    return {pattern & 1 ? any_source : source, pattern & 2 ? any_tag : tag};
  }
  [[nodiscard]] bool accepts(MatchKey message) const { return message.widened(pattern()).bits() == bits(); }
  [[nodiscard]] std::uint64_t bits() const {
    return std::uint64_t{static_cast<std::uint32_t>(source)} << 32 | static_cast<std::uint32_t>(tag);
  }
};

/// An entry of the posted queue. Receive derives from it.
class PostedReceive {
 public:
  explicit PostedReceive(MatchKey key) : key_(key) {}

  [[nodiscard]] MatchKey key() const { return key_; }
  [[nodiscard]] bool posted() const { return sequence_ != 0; }

 private:
  friend class Matcher;

  MatchKey key_;
  std::uint64_t sequence_ = 0;
  Index<PostedReceive>::Entry entry_;
};

/// An entry of the unexpected queue: an eager message or an RTS that arrived before its receive was posted.
class UnexpectedMessage : public base::Pooled {
 public:
  UnexpectedMessage(job::Process from, MatchKey source_and_tag, std::span<const std::byte> payload);
  UnexpectedMessage(job::Process from, MatchKey source_and_tag, const Rts& rendezvous);
  UnexpectedMessage(job::Process from, MatchKey source_and_tag, const Rts& rendezvous, const RtsSource& its_source);
  UnexpectedMessage(const UnexpectedMessage&) = delete;
  UnexpectedMessage& operator=(const UnexpectedMessage&) = delete;
  ~UnexpectedMessage();

  [[nodiscard]] Bytes size() const { return rts ? rts->size : static_cast<Bytes>(data.size()); }

  job::Process sender;
  MatchKey key;
  std::span<std::byte> data;  ///< An eager message's payload.
  std::optional<Rts> rts;
  std::unique_ptr<RtsSource> source;  ///< Set if the RTS had one.
  MessageNumber number = 0;
  HeaderFlags flags;

 private:
  friend class Matcher;

  /// The queue has an index for each pattern of wildcards, and a last one by sender and message number.
  static constexpr unsigned by_number = MatchKey::patterns;
  static constexpr unsigned indexes = by_number + 1;

  static std::uint64_t key_of(job::Process sender, MessageNumber number) {
    return static_cast<std::uint64_t>(sender) << 40 ^ number;
  }
  [[nodiscard]] std::uint64_t key_in(unsigned index) const {
    return index == by_number ? key_of(sender, number) : key.widened(index).bits();
  }

  std::array<Index<UnexpectedMessage>::Entry, indexes> entries_;
};

class Matcher final : public base::Object, public base::Pooled {
 public:
  [[nodiscard]] base::Lock<std::mutex> lock() { return base::Lock(mutex_); }

  [[nodiscard]] ContextKey context() const { return context_; }
  [[nodiscard]] bool empty() const { return posted_.empty() && !has_unexpected(); }
  [[nodiscard]] std::uint32_t posted_count() const { return posted_.size(); }
  [[nodiscard]] std::uint32_t unexpected_count() const { return unexpected_[MatchKey::any_source_and_tag].size(); }

  void post(PostedReceive& receive) {
    receive.sequence_ = ++last_sequence_;
    posted_patterns_ |= 1U << receive.key_.pattern();
    posted_.append(receive.entry_, receive, receive.key_.bits());
  }

  void remove_posted(PostedReceive& receive) {
    posted_.remove(receive.entry_);
    note_removed(receive);
  }

  /// Removes the receive that a new message matches from the posted queue. Null if there is none.
  PostedReceive* take_posted(MatchKey key) {
    PostedReceive* receive = posted_.take((posted_patterns_ <= 1 ? key : earliest_posted(key)).bits());
    if (receive) note_removed(*receive);
    return receive;
  }

  /// Adds a message to the unexpected queue.
  void add_unexpected(std::unique_ptr<UnexpectedMessage> message);

  /// The unexpected message that a receive would take, or null.
  UnexpectedMessage* find_unexpected(MatchKey key) { return has_unexpected() ? search_unexpected(key) : nullptr; }

  const UnexpectedMessage* oldest_unexpected() { return find_unexpected({any_source, any_tag}); }

  /// Null if the message is no longer in the unexpected queue.
  UnexpectedMessage* find_by_number(job::Process sender, MessageNumber number);

  /// Removes a message from the unexpected queue.
  std::unique_ptr<UnexpectedMessage> take_unexpected(UnexpectedMessage& message);

  /// Visits the oldest message first.
  void for_each_unexpected(auto visit) const { unexpected_[MatchKey::any_source_and_tag].for_each(visit); }
  void for_each_posted(auto visit) const { posted_.for_each(visit); }

  /// The communicator whose point-to-point messages these are, for as long as it exists. Otherwise null.
  [[nodiscard]] const PointToPointComm* comm() const { return comm_; }
  void set_comm(const PointToPointComm* comm) { comm_ = comm; }

  /// The processes that the sources name, so that a receive from a failed one can be failed. It may be null. Whoever
  /// sets it keeps the group alive for as long as there are receives.
  [[nodiscard]] const job::Group* senders() const { return senders_; }
  void set_senders(const job::Group* senders) { senders_ = senders; }

  // These three need no lock. See pt2pt/faults.hpp.
  /// The error of every operation in this context, or null unless it has been revoked.
  [[nodiscard]] const base::Error* revocation() const;
  /// Returns false if this context had been revoked itself already.
  bool revoke(const base::Error& error);
  /// Has this context revoked whenever the other is, from which it was derived.
  void follow(Matcher& parent);

 private:
  friend class MatcherTable;

  Matcher(MatcherTable& table, ContextKey context);
  ~Matcher() override;

  [[nodiscard]] bool has_unexpected() const { return !unexpected_[MatchKey::any_source_and_tag].empty(); }
  void note_removed(PostedReceive& receive) {
    receive.sequence_ = 0;
    if (posted_.empty()) posted_patterns_ = 0;
  }
  MatchKey earliest_posted(MatchKey key);
  UnexpectedMessage* search_unexpected(MatchKey key);
  Index<UnexpectedMessage>& unexpected_by(unsigned index);

  ContextKey context_;
  Index<Matcher>::Entry entry_;
  Index<PostedReceive> posted_;
  std::uint64_t last_sequence_ = 0;
  unsigned posted_patterns_ = 0;  ///< A bit for each pattern that may be in the posted queue.
  unsigned built_indexes_ = 1U << MatchKey::any_source_and_tag;  ///< A bit for each index that is up to date.
  std::array<Index<UnexpectedMessage>, UnexpectedMessage::indexes> unexpected_;
  std::mutex mutex_;
  const PointToPointComm* comm_ = nullptr;
  const job::Group* senders_ = nullptr;
  std::atomic<const base::Error*> revocation_ = nullptr;  ///< Owned, and set once.
  std::atomic<const Matcher*> parent_ = nullptr;          ///< Retained, and set once.
  MatcherTable& table_;
};

/// The matcher of each context. The table does not own them: communicators and unexpected messages do.
class MatcherTable {
 public:
  /// Makes the matcher if there is none, since a message can arrive before its communicator exists here.
  Ref<Matcher> of(ContextKey context);

  /// Null if there is none.
  Ref<Matcher> find(ContextKey context);
  std::vector<Ref<Matcher>> all();

 private:
  friend class Matcher;

  Matcher* find_and_retain(ContextKey context);

  std::mutex mutex_;
  Index<Matcher> by_context_;
};

}  // namespace starling::pt2pt
