#include "pt2pt/faults.hpp"

#include <algorithm>
#include <memory>

#include "base/text.hpp"
#include "job/job.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"
#include "pt2pt/protocols/send_holder.hpp"

namespace starling::pt2pt {

std::optional<job::Fate> Faults::fate_of(job::Process process) const {
  if (!progress::has_faults()) return std::nullopt;
  const job::ProcessName name = job::name_of(process);
  const base::Lock lock(mutex_);
  const auto found = fates_.find(name);
  return found == fates_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<job::ProcessName> Faults::failures(std::size_t skipped) const {
  const base::Lock lock(mutex_);
  return {failures_.begin() + static_cast<std::ptrdiff_t>(skipped), failures_.end()};
}

void Faults::add_listener(FaultListener& listener) {
  const base::Lock lock(mutex_);
  listeners_.push_back(&listener);
}

[[gnu::cold]] void Faults::handle(const job::Notice& notice) {
  progress::count_fault();
  std::vector<FaultListener*> listeners;
  {
    const base::Lock lock(mutex_);
    if (!fates_.emplace(notice.process, notice.fate).second) return;
    if (notice.fate == job::Fate::failed) failures_.push_back(notice.process);
    listeners = listeners_;
  }
  // This lock keeps a connected process's number from being given to another.
  const base::Lock keeps_peers(progress::engine().transports().network_mutex());
  const std::optional<job::Process> process = job::find_process(notice.process);
  if (!process) return;
  if (notice.fate == job::Fate::failed) {
    peer_of(*process).abandon();  // A network may have a link to it, though no frame has come.
    end_faulty_transfers();
  } else if (Peer* peer = engine().peers().find(*process)) {
    peer->abandon();
  }
  for (FaultListener* listener : listeners) listener->on_process_ended(*process, notice.fate);
}

[[gnu::cold]] void Faults::revoke(ContextKey context) {
  progress::count_fault();
  Ref<Matcher> matcher = engine().matchers().of(context);
  if (!matcher->revoke({ErrorClass::revoked,
                        "the communicator has been revoked. MPIX_Comm_shrink makes a new one of the survivors"})) {
    return;
  }
  {
    const base::Lock lock(mutex_);
    revoked_.push_back(std::move(matcher));
  }
  end_faulty_transfers();
}

[[gnu::noinline]] void drop_unexpected_if_revoked(Matcher& matcher) {
  std::vector<std::unique_ptr<UnexpectedMessage>> dropped;
  if (const auto lock = matcher.lock(); matcher.revocation()) {
    std::vector<UnexpectedMessage*> eager;
    matcher.for_each_unexpected([&](UnexpectedMessage& message) {
      if (!message.rts && !message.flags.wants_match_ack()) eager.push_back(&message);
    });
    for (UnexpectedMessage* message : eager) dropped.push_back(matcher.take_unexpected(*message));
  }
  for (const std::unique_ptr<UnexpectedMessage>& message : dropped) {
    if (Peer* sender = engine().peers().find(message->sender)) sender->eager_consumed(message->size());
  }
}

[[gnu::cold]] void end_faulty_transfers() {
  for (const Ref<Matcher>& matcher : engine().matchers().all()) {
    Receive::end_faulty(*matcher);
    drop_unexpected_if_revoked(*matcher);
  }
  engine().peers().for_each(Send::cancel_revoked);
  if (SendHolder* holder = SendHolder::current) holder->release_all(SendHolder::Resume::at_once);
  progress::count_fault();
  progress::notify();
}

[[gnu::cold]] base::Error proc_failed(job::Process process) {
  return {ErrorClass::proc_failed,
          base::format("rank {} of {} has {}", job::name_of(process).rank,
                       job::is_connected_process(process) ? "a connected job" : "the job",
                       faults().has_ended(process) && !faults().has_failed(process) ? "finalised" : "failed")};
}

[[gnu::noinline]] std::optional<base::Error> receive_fault(const Matcher& matcher, int source) {
  if (const base::Error* revocation = matcher.revocation()) return *revocation;
  const job::Group* senders = matcher.senders();
  if (!senders || source < 0 || !faults().has_failed((*senders)[source])) return std::nullopt;
  return proc_failed((*senders)[source]);
}

[[gnu::noinline]] std::optional<base::Error> revocation_of(ContextKey context) {
  const Ref<Matcher> matcher = engine().matchers().find(context);
  const base::Error* revocation = matcher ? matcher->revocation() : nullptr;
  return revocation ? std::optional(*revocation) : std::nullopt;
}

}  // namespace starling::pt2pt
