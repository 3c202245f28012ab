// How sends and receives end when their peer has ended or their context is revoked. See pt2pt/faults.hpp.
#include <algorithm>

#include "pt2pt/communicator.hpp"
#include "pt2pt/faults.hpp"
#include "pt2pt/protocols/receive.hpp"
#include "pt2pt/protocols/send.hpp"

namespace starling::pt2pt {

[[gnu::noinline]] std::optional<base::Error> send_fault(Peer* peer, ContextKey context) {
  if (std::optional<base::Error> revocation = revocation_of(context)) return revocation;
  return peer && peer->abandoned() ? std::optional(proc_failed(peer->process())) : std::nullopt;
}

[[gnu::noinline]] bool Send::end_if_faulty() {
  const std::optional<base::Error> fault = send_fault(peer_, envelope_.context);
  if (!fault) return false;
  unmatched_ = no_message;
  begin();
  note_failure(*fault);
  end();
  return true;
}

[[gnu::cold]] void Send::abandon_all(Peer& peer, const base::Error& error) {
  std::vector<Send*> unfinished = peer.outgoing().abandon();
  peer.transfers().sends().for_each([&](Send& send) { unfinished.push_back(&send); });
  std::ranges::sort(unfinished);
  const auto repeats = std::ranges::unique(unfinished);
  unfinished.erase(repeats.begin(), repeats.end());
  for (Send* send : unfinished) {
    send->note_failure(error);
    send->stream_ended();
    send->account_for(send->remaining_);
  }

  std::vector<Send*> unacknowledged;
  peer.transfers().unacknowledged_sends().for_each([&](Send& send) { unacknowledged.push_back(&send); });
  for (Send* send : unacknowledged) {
    send->note_failure(error);
    end_wait_for_match(peer, send->number_);
  }
}

[[gnu::cold]] void Send::cancel_revoked(Peer& peer) {
  std::vector<Ref<Send>> waiting;
  const auto add = [&](Send& send) { waiting.emplace_back(send); };
  peer.transfers().sends().for_each(add);
  peer.transfers().unacknowledged_sends().for_each(add);
  for (const Ref<Send>& send : waiting) {
    if (send->pending() && revocation_of(send->envelope_.context)) send->cancel();
  }
}

[[gnu::cold]] void CancellableSend::abandon_all(Peer& peer) {
  for (const TransferId id : peer.transfers().cancellations().ids()) on_answer(peer, id, false);
}

/// The caller holds the matcher's lock. What a failed process had sent can still be received.
[[gnu::noinline]] bool Receive::is_hopeless() {
  return matcher_.revocation() || (!matcher_.find_unexpected(key()) && receive_fault(matcher_, key().source));
}

/// For a receive that has begun, and is not posted.
[[gnu::cold]] void Receive::end_with(const base::Error& fault) {
  outcome_.status = {.source = key().source, .tag = key().tag};
  note_failure(fault);
  end();
}

/// For a receive from no_process, or a hopeless one.
[[gnu::noinline]] void Receive::end_without_message() {
  begin();
  std::optional<base::Error> fault;
  if (const auto lock = matcher_.lock(); progress::has_faults()) fault = receive_fault(matcher_, key().source);
  if (fault) return end_with(*fault);
  outcome_.status.source = no_process;
  end();
}

[[gnu::cold]] void Receive::end_faulty(Matcher& matcher) {
  std::vector<std::pair<Receive*, base::Error>> faulty;
  {
    const auto lock = matcher.lock();
    matcher.for_each_posted([&](PostedReceive& posted) {
      if (const std::optional<base::Error> fault = receive_fault(matcher, posted.key().source)) {
        faulty.emplace_back(&static_cast<Receive&>(posted), *fault);
      }
    });
    for (const auto& [receive, fault] : faulty) matcher.remove_posted(*receive);
  }
  for (const auto& [receive, fault] : faulty) receive->end_with(fault);
}

[[gnu::cold]] void Receive::abandon_all(Peer& peer, const base::Error& error) {
  for (const TransferId id : peer.transfers().receives().ids()) peer.transfers().receives()[id].abandon(error);
}

/// For a receive that has matched an RTS.
[[gnu::cold]] void Receive::abandon(const base::Error& error) {
  note_failure(error);
  rendezvous_->chooser = nullptr;
  account_for(remaining_);
}

bool Receive::awaits_failed_process() const {
  if (key().source != any_source || !comm()) return false;
  const auto lock = matcher_.lock();
  return posted() && comm()->unacknowledged_sender();
}

void Receive::fail_if_interrupted() {
  std::optional<job::Process> failed;
  if (const auto lock = matcher_.lock(); posted()) {
    failed = comm()->unacknowledged_sender();
    if (failed) matcher_.remove_posted(*this);
  }
  if (failed) end_with(proc_failed(*failed));
}

}  // namespace starling::pt2pt
