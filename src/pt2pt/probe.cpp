#include "pt2pt/probe.hpp"

#include "progress/engine.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/faults.hpp"
#include "pt2pt/protocols/receive.hpp"

namespace starling::pt2pt {
namespace {

constexpr Status nothing_from_no_process{.source = no_process};

/// MPI_MESSAGE_NO_PROC in the standard ABI.
constexpr base::Handle no_process_handle = 297;

Status status_of(const UnexpectedMessage& message) {
  return {.source = message.key.source, .tag = message.key.tag, .size = message.size()};
}

/// Empty if no such message has arrived.
[[gnu::always_inline]] inline std::optional<Status> peek(PointToPointComm& comm, MatchKey key) {
  const auto lock = comm.matcher().lock();
  const UnexpectedMessage* message = comm.matcher().find_unexpected(key);
  return message ? std::optional(status_of(*message)) : std::nullopt;
}

Ref<MatchedMessage> take(PointToPointComm& comm, MatchKey key) {
  const auto lock = comm.matcher().lock();
  UnexpectedMessage* message = comm.matcher().find_unexpected(key);
  return message ? base::make<MatchedMessage>(comm, comm.matcher().take_unexpected(*message)) : Ref<MatchedMessage>();
}

/// Why a probe that has found nothing fails, if it does.
[[gnu::noinline]] std::optional<base::Error> probe_fault(PointToPointComm& comm, MatchKey key) {
  const auto lock = comm.matcher().lock();
  if (comm.revoked()) return *comm.matcher().revocation();
  if (comm.matcher().find_unexpected(key)) return std::nullopt;  // Another thread has read it in meanwhile.
  if (key.source != any_source) return receive_fault(comm.matcher(), key.source);
  const std::optional<job::Process> failed = comm.unacknowledged_sender();
  return failed ? std::optional(proc_failed(*failed)) : std::nullopt;
}

auto describer_of(const PointToPointComm& comm, MatchKey key) {
  return [&comm, key](progress::WaitReasons& reasons) { reasons.add_receive(comm.summarize(key, reasons.detail())); };
}

template <auto Search>
auto await_message(PointToPointComm& comm, MatchKey key) {
  const Ref<PointToPointComm> keep(comm);  // Another thread may free the communicator.
  decltype(Search(comm, key)) found;
  std::optional<base::Error> fault;
  progress::wait_until(
      [&] { return (found = Search(comm, key)) || (progress::has_faults() && (fault = probe_fault(comm, key))); },
      describer_of(comm, key));
  if (fault) throw base::Error(*fault);
  return found;
}

template <auto Search>
auto poll_for_message(PointToPointComm& comm, MatchKey key) {
  if (auto found = Search(comm, key)) return found;
  auto found = progress::poll_for([&] { return Search(comm, key); }, describer_of(comm, key));
  if (!found && progress::has_faults()) {
    if (const std::optional<base::Error> fault = probe_fault(comm, key)) throw base::Error(*fault);
  }
  return found;
}

}  // namespace

Status probe(PointToPointComm& comm, int source, int tag) {
  comm.require_not_revoked();
  return source == no_process ? nothing_from_no_process : await_message<peek>(comm, {source, tag}).value_or(Status{});
}

std::optional<Status> try_probe(PointToPointComm& comm, int source, int tag) {
  comm.require_not_revoked();
  return source == no_process ? nothing_from_no_process : poll_for_message<peek>(comm, {source, tag});
}

Ref<MatchedMessage> matched_probe(PointToPointComm& comm, int source, int tag) {
  comm.require_not_revoked();
  return source == no_process ? MatchedMessage::from_no_process() : await_message<take>(comm, {source, tag});
}

Ref<MatchedMessage> try_matched_probe(PointToPointComm& comm, int source, int tag) {
  comm.require_not_revoked();
  return source == no_process ? MatchedMessage::from_no_process() : poll_for_message<take>(comm, {source, tag});
}

MatchedMessage::MatchedMessage() : Object(base::Kind::message, no_process_handle), status_(nothing_from_no_process) {}

MatchedMessage::MatchedMessage(PointToPointComm& comm, std::unique_ptr<UnexpectedMessage> message)
    : Object(base::Kind::message), comm_(comm), status_(status_of(*message)), message_(std::move(message)) {}

MatchedMessage& MatchedMessage::from_no_process() {
  static MatchedMessage& message = *new MatchedMessage;
  return message;
}

Outcome MatchedMessage::receive(const Buffer& buffer) { return start_receive(buffer)->wait_for_outcome(); }

Ref<Request> MatchedMessage::start_receive(const Buffer& buffer) {
  if (!comm_) return base::make<request::CompleteRequest>(nullptr, status_);
  auto request = base::make<Receive>(comm_.get(), comm_->matcher(), message_->key, buffer);
  request->start_with(std::move(message_));
  return request;
}

}  // namespace starling::pt2pt
