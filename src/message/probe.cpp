#include "message/probe.hpp"

#include "message/progress.hpp"
#include "message/receive.hpp"
#include "message/wants.hpp"

namespace starling::message {
namespace {

constexpr Status nothing_from_no_process{.source = no_process};

/// MPI_MESSAGE_NO_PROC in the standard ABI.
constexpr base::Handle no_process_handle = 297;

Status status_of(const Arrival& arrival) {
  return {.source = arrival.label.source, .tag = arrival.label.tag, .size = arrival.size()};
}

/// Empty if no such message has arrived.
std::optional<Status> look(Scope& scope, Selector selector) {
  const auto lock = scope.matcher().lock();
  const Arrival* arrival = scope.matcher().find_arrival(selector);
  return arrival ? std::optional(status_of(*arrival)) : std::nullopt;
}

Ref<Message> take(Scope& scope, Selector selector) {
  const auto lock = scope.matcher().lock();
  Arrival* arrival = scope.matcher().find_arrival(selector);
  return arrival ? base::make<Message>(scope, scope.matcher().take(*arrival)) : Ref<Message>();
}

template <auto Seek>
auto await_arrival(Scope& scope, Selector selector) {
  const Ref<Scope> keep(scope);  // Another thread may free the communicator.
  decltype(Seek(scope, selector)) found;
  wait_until([&] { return static_cast<bool>(found = Seek(scope, selector)); },
             [&](Wants& wants) { wants.message(scope, selector); });
  return found;
}

template <auto Seek>
auto poll_for_arrival(Scope& scope, Selector selector) {
  if (auto found = Seek(scope, selector)) return found;
  poll();
  return Seek(scope, selector);
}

}  // namespace

Status probe(Scope& scope, int source, int tag) {
  return source == no_process ? nothing_from_no_process : await_arrival<look>(scope, {source, tag}).value_or(Status{});
}

std::optional<Status> try_probe(Scope& scope, int source, int tag) {
  return source == no_process ? nothing_from_no_process : poll_for_arrival<look>(scope, {source, tag});
}

Ref<Message> claim(Scope& scope, int source, int tag) {
  return source == no_process ? Message::from_no_process() : await_arrival<take>(scope, {source, tag});
}

Ref<Message> try_claim(Scope& scope, int source, int tag) {
  return source == no_process ? Message::from_no_process() : poll_for_arrival<take>(scope, {source, tag});
}

Message::Message() : Object(base::Kind::message, no_process_handle), status_(nothing_from_no_process) {}

Message::Message(Scope& scope, std::unique_ptr<Arrival> arrival)
    : Object(base::Kind::message), scope_(scope), status_(status_of(*arrival)), arrival_(std::move(arrival)) {}

Message& Message::from_no_process() {
  static Message& message = *new Message;
  return message;
}

Outcome Message::receive(const Buffer& room) { return start_receive(room)->wait(); }

Ref<Request> Message::start_receive(const Buffer& room) {
  if (!scope_) return base::make<CompleteRequest>(nullptr, status_);
  auto request = base::make<Receive>(scope_.get(), scope_->matcher(), arrival_->label, room);
  request->start_with(std::move(arrival_));
  return request;
}

}  // namespace starling::message
