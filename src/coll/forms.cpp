#include "coll/forms.hpp"

#include <set>

#include "job/account.hpp"
#include "message/peers.hpp"
#include "message/receive.hpp"
#include "message/send.hpp"
#include "message/wants.hpp"

namespace starling::coll {
namespace {

/// Set in a message's source when it crosses an inter-communicator, whose two groups both count from zero.
constexpr int from_remote_group = 1 << 30;

const Hierarchy* hierarchy_of(const Team& team) {
  const job::HostMap& host_map = message::hosts();
  if (host_map.single_host() && !team.group().has_guests()) return nullptr;
  return static_cast<const Hierarchy*>(&team.group().hierarchy([&] {
    std::vector<int> hosts(team.size());
    for (int rank = 0; rank < team.size(); ++rank) hosts[rank] = host_map.host_of(team.group()[rank]);
    return base::make<Hierarchy>(std::move(hosts), team.rank());
  }));
}

}  // namespace

Collective::Collective(const Occasion& occasion, Form form)
    : Request(&occasion.team, form == Form::persistent),
      Exchange(occasion.team.rank(), occasion.team.size(), occasion.team.inter() ? occasion.team.peers().size() : 0,
               hierarchy_of(occasion.team), message::crowded()),
      team_(occasion.team),
      matcher_(team_.logbook().matcher()),
      intent_(occasion.intent),
      mark_(intent_.mark()),
      tag_(team_.logbook().enter(form, intent_)),
      prelude_(occasion.prelude) {}

void Collective::run(Routine routine) {
  launch(std::move(routine));
  if (const message::Outcome outcome = wait(); outcome.error) throw base::Error(*outcome.error);
}

void Collective::launch(Routine routine) {
  retain();
  routine_ = prelude_ ? after_prelude(std::move(routine)) : std::move(routine);
  waiting_ = routine_.handle();
  resume();
}

Routine Collective::after_prelude(Routine routine) {
  mark_ = intent_.mark(message::Purpose::prelude);
  co_await prelude_->run(*this);
  mark_ = intent_.mark();
  co_await routine;
}

void Collective::resume() {
  while (true) {
    std::exchange(waiting_, {}).resume();
    if (routine_.done()) break;
    if (suspend()) return;
  }
  routine_ = {};
  outcome_.error = std::move(error_);
  finish();
  release();
}

/// False if the step has ended meanwhile. Otherwise the routine now belongs to whichever thread ends it.
bool Collective::suspend() {
  const base::Lock lock(mutex_);
  return suspended_ = pending_ > 0;
}

bool Collective::settled() {
  const base::Lock lock(mutex_);
  return pending_ == 0;
}

void Collective::follow(message::Transfer& transfer) {
  transfer.report_to(*this);
  const base::Lock lock(mutex_);
  ++pending_;
}

void Collective::start_send(int to, const Buffer& data) {
  const bool local = to < team_.size();
  message::Peer& peer = (*message::peers)[local ? team_.group()[to] : team_.peers()[to - team_.size()]];
  const message::Envelope envelope{matcher_.context(), mark_, local ? team_.rank() : team_.rank() | from_remote_group,
                                   tag_};
  if (peer.try_send_eager(envelope, data)) return;
  const auto transfer = base::make<message::Send>(nullptr, &peer, envelope, data);
  follow(*transfer);
  transfer->start();
}

void Collective::start_receive(int from, const Buffer& room, const message::Fold& fold) {
  const int source = from < team_.size() ? from : (from - team_.size()) | from_remote_group;
  const auto transfer = base::make<message::Receive>(nullptr, matcher_, message::Selector{source, tag_}, room);
  transfer->fold_with(fold);
  follow(*transfer);
  transfer->start();
}

void Collective::completed(const message::Outcome& outcome) {
  // A send's status has no source.
  if (const message::Status& status = outcome.status; status.source >= 0 && status.mark != mark_) {
    team_.logbook().report_mismatch(process_of(status.source), status.mark, mark_, tag_);
  }
  if (outcome.error) note_truncation(outcome.status.source & ~from_remote_group, outcome.status.size);
  if (const base::Lock lock(mutex_); --pending_ > 0 || !std::exchange(suspended_, false)) return;
  schedule();
}

job::Process Collective::process_of(int source) const {
  return source & from_remote_group ? team_.peers()[source & ~from_remote_group] : team_.group()[source];
}

void Collective::describe(message::Wants& wants) const {
  constexpr std::size_t most_named = 6;
  std::set<job::Process> awaited;
  message::peers->for_each([&](const message::Peer& peer) {
    peer.sends.for_each([&](const message::Send& send) {
      if (send.envelope().context == matcher_.context() && send.envelope().tag == tag_) awaited.insert(peer.process());
    });
  });
  const auto lock = matcher_.lock();
  matcher_.for_each_posting([&](const message::Posting& posting) {
    if (posting.selector().tag == tag_) awaited.insert(process_of(posting.selector().source));
  });

  // Whom a rank waits for depends on the algorithm, so that must not keep ranks' accounts apart.
  std::string ranks;
  for (std::size_t count = 0; const job::Process process : awaited) {
    if (++count <= most_named) ranks += (count == 1 ? ", next for " : ", ") + job::mention(process);
  }
  if (awaited.size() > most_named) ranks += base::format(" and {} more", awaited.size() - most_named);
  const std::string call = intent_.kind() == Kind::internal ? "the call" : Intent::describe(intent_.mark(), tag_);
  const std::string place = team_.handle() != 0 ? " on " + team_.title() : "";
  wants.add(base::format("the others to join {}{}{}", call, place, job::as_detail(ranks)));
}

void Collective::note_truncation(int from, Bytes room) {
  const base::Lock lock(mutex_);
  if (error_) return;
  error_ = std::make_unique<base::Error>(
      ErrorClass::truncate,
      base::format("rank {} sent more than the {} bytes that this rank expects of it. The ranks' counts and datatypes "
                   "must describe the same amount of data",
                   from, base::grouped(room)));
}

}  // namespace starling::coll
