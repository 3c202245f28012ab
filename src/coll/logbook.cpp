#include "coll/logbook.hpp"

#include <mutex>

#include "base/call_site.hpp"
#include "base/lasting.hpp"
#include "base/text.hpp"
#include "job/account.hpp"
#include "job/job.hpp"
#include "message/vigil.hpp"
#include "message/wants.hpp"

namespace starling::coll {
namespace {

constexpr std::size_t most_closed = 16;

struct Logbooks {
  std::mutex mutex;  ///< It comes before the matchers' locks.
  std::list<Logbook> open;
  std::list<Logbook> closed;  ///< Oldest first.
};

}  // namespace

Logbook::Logbook(const message::Scope& team)
    : matcher_(message::Matcher::of(team.context().derive(0).key())), team_(&team) {}

Logbook& Logbook::open(const message::Scope& team) {
  auto& all = base::lasting<Logbooks>();
  const base::Lock lock(all.mutex);
  Logbook& book = all.open.emplace_front(team);
  book.place_ = all.open.begin();
  return book;
}

void Logbook::close() {
  auto& all = base::lasting<Logbooks>();
  const base::Lock lock(all.mutex);
  usher_.vacate();
  // The library's own teams may have one context after another.
  if (std::exchange(team_, nullptr)->handle() == 0) {
    all.open.erase(place_);
    return;
  }
  all.closed.splice(all.closed.end(), all.open, place_);
  if (all.closed.size() > most_closed) all.closed.pop_front();
}

void Logbook::report_mismatch(job::Process other, Entry theirs, Entry own) const {
  const bool same_call = theirs.tag == own.tag && theirs.mark.detail() == own.mark.detail();
  if (same_call &&
      (theirs.mark.purpose() == message::Purpose::prelude || own.mark.purpose() == message::Purpose::prelude)) {
    job::abort(1, "STARLING_CHECK must be the same on every rank");
  }
  const auto describe = [&](Entry call) {
    const std::string name = Intent::describe(call.mark, call.tag);
    const bool out_of_step = theirs.tag != own.tag && theirs.tag >> call_number_bits == own.tag >> call_number_bits;
    return out_of_step ? base::format("{} as collective number {}", name, call.tag % (1 << call_number_bits) + 1)
                       : name;
  };
  const std::string reason = base::format(
      "mismatched collectives on {}: {} called {}, but rank {} called {}. Every rank must make the same collective "
      "calls in the same order. This was found in {}",
      team_ ? team_->title() : "a communicator that has been freed", job::plain(job::mention(other)), describe(theirs),
      job::current().rank, same_call ? "it with another amount of data" : describe(own),
      base::describe(base::current_call_site()));
  job::abort(1, reason);
}

void Logbook::inspect_all() {
  auto& all = base::lasting<Logbooks>();
  const base::Lock lock(all.mutex);
  for (std::list<Logbook>* books : {&all.open, &all.closed}) {
    for (Logbook& book : *books) book.inspect();
  }
}

void Logbook::inspect() {
  const auto held = matcher_->lock();
  matcher_->for_each_arrival([&](const message::Arrival& arrival) { compare(arrival); });
  usher_.for_each_waiting([&](int rank, const Board::Call& call) {
    const Entry theirs{call.tag, call.mark};
    compare(team_->peers()[rank], theirs);
    if (call.tag == usher_.last_too_long() && call.tag == recent_[place_of(call.tag)].tag) {
      report_mismatch(team_->peers()[rank], theirs, theirs);
    }
  });
}

void watch_for_mismatches() {
  message::vigil::when_blocked(Logbook::inspect_all);
  message::name_collectives_with(Intent::describe);
}

}  // namespace starling::coll
