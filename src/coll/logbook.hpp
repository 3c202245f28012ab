// A team's count of its collectives and what the last few were, against which the other ranks' messages are held.
//
// A message that a collective receives is compared at once. One that nothing receives, as when two ranks each take
// themselves for the root, is compared at the team's next collective, when the rank is blocked, and as it finalises.
// Ranks that disagree cannot be brought back into step, so a mismatch ends the job whatever the error handler.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <string>

#include "coll/intent.hpp"
#include "coll/usher.hpp"
#include "message/matcher.hpp"
#include "message/scope.hpp"

namespace starling::coll {

class Logbook {
 public:
  struct Entry {
    int tag = -1;
    message::Mark mark;
  };

  /// It is the team's until that calls `close`.
  static Logbook& open(const message::Scope& team);

  /// A message may yet come for a communicator that the user has freed, so the last few of those are kept.
  void close();

  /// Collectives have a context of their own, so that no user's receive can match their messages.
  [[nodiscard]] message::Matcher& matcher() const { return *matcher_; }

  /// Returns the collective's tag. Each form counts apart, so that however many blocking collectives go by, the count
  /// never comes round to one that is still pending or may be started again.
  int enter(Form form, Intent intent) {
    const auto lock = matcher_->lock();
    const std::uint32_t number = calls_[static_cast<int>(form)]++ % (1U << call_number_bits);
    const int tag = static_cast<int>(form) << call_number_bits | static_cast<int>(number);
    if (const message::Arrival* oldest = matcher_->oldest_arrival()) compare(*oldest);
    recent_[place_of(tag)] = {tag, intent.mark()};
    return tag;
  }

  [[nodiscard]] Usher& usher() { return usher_; }

  /// If the two calls are the same, then only one had little enough data for the board.
  [[noreturn, gnu::cold]] void report_mismatch(job::Process other, Entry theirs, Entry own) const;

  /// Compares every message that waits for any team, and every rank that waits on its board.
  static void inspect_all();

  explicit Logbook(const message::Scope& team);

 private:
  static constexpr unsigned forms = 3;
  static constexpr unsigned remembered = 8;  ///< Calls of each form.

  static unsigned place_of(unsigned tag) { return (tag >> call_number_bits) % forms * remembered + tag % remembered; }

  void compare(job::Process other, Entry theirs) const {
    const Entry& own = recent_[place_of(theirs.tag)];
    if (own.tag == theirs.tag && own.mark.detail() != theirs.mark.detail()) report_mismatch(other, theirs, own);
  }
  void compare(const message::Arrival& arrival) const { compare(arrival.sender, {arrival.label.tag, arrival.mark}); }
  void inspect();

  Ref<message::Matcher> matcher_;  ///< Its lock guards what follows.
  std::array<std::uint32_t, forms> calls_{};
  std::array<Entry, forms * remembered> recent_{};
  const message::Scope* team_;  ///< Null once it is closed.
  Usher usher_;
  std::list<Logbook>::iterator place_;
};

/// Has the layer below look for mismatches, and name collectives, when a rank is blocked.
void watch_for_mismatches();

}  // namespace starling::coll
