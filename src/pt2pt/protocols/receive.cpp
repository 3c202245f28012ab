#include "pt2pt/protocols/receive.hpp"

#include "base/handle_table.hpp"
#include "datatype/element_count.hpp"
#include "progress/wait_reasons.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/events.hpp"

namespace starling::pt2pt {
namespace {

MatchKey key_of(const Envelope& envelope) { return {envelope.source, envelope.tag}; }

[[gnu::cold]] std::unique_ptr<base::Error> truncation(MatchKey key, Bytes size, const Buffer& buffer) {
  return std::make_unique<request::Truncation>(
      size,
      base::format("the message from rank {} (tag {}) has {} bytes, but the buffer holds {} (count = {}, {}). Post a "
                   "larger receive, or call MPI_Probe first",
                   key.source, key.tag, base::grouped(size), base::grouped(buffer.size()), buffer.count,
                   buffer.type->name().empty() ? "a derived datatype" : buffer.type->name()));
}

/// For a message that is shorter than the receive buffer. Null unless it ends in the middle of a basic element.
[[gnu::cold]] std::unique_ptr<base::Error> partial_element(MatchKey key, Bytes size, const Buffer& buffer) {
  if (datatype::basic_elements_in(size, *buffer.type)) return nullptr;
  return std::make_unique<base::Error>(
      ErrorClass::type,
      base::format("the message from rank {} (tag {}) has {} bytes, which end within an element of the receive's "
                   "datatype. The two datatypes must have the same sequence of predefined ones",
                   key.source, key.tag, base::grouped(size)));
}

[[gnu::noinline]] void add_unexpected(Matcher& matcher, const Peer& peer, const Envelope& envelope,
                                      MessageNumber number, const auto&... content) {
  auto message = std::make_unique<UnexpectedMessage>(peer.process(), key_of(envelope), content...);
  message->number = number;
  message->flags = envelope.flags;
  matcher.add_unexpected(std::move(message));
  progress::engine().note_unexpected_message();
}

}  // namespace

void Receive::start() {
  std::unique_ptr<UnexpectedMessage> message;
  if (key().source == no_process || !take_or_post(message)) return end_without_message();
  if (message) start_with(std::move(message));
}

/// Returns false, having done neither, if a fault has made the receive hopeless.
[[gnu::always_inline]] inline bool Receive::take_or_post(std::unique_ptr<UnexpectedMessage>& message) {
  const auto lock = matcher_.lock();
  if (progress::has_faults() && is_hopeless()) return false;
  if (UnexpectedMessage* found = matcher_.find_unexpected(key())) {
    message = matcher_.take_unexpected(*found);
  } else {
    matcher_.post(*this);
    begin();
  }
  return true;
}

void Receive::start_with(std::unique_ptr<UnexpectedMessage> message) {
  begin();
  Peer& peer = peer_of(message->sender);
  if (const std::optional<Rts>& rts = message->rts) {
    accept_rts(peer, message->key, message->flags, *rts, message->source.get(), FirstFragment::missed);
  } else {
    if (message->flags.wants_match_ack()) peer.send_match_ack(message->number);
    accept_eager(peer, message->key, message->flags, message->data);
  }
}

void Receive::cancel() {
  if (const auto lock = matcher_.lock(); posted()) {
    matcher_.remove_posted(*this);
  } else {
    return;
  }
  outcome_.status.cancelled = true;
  end();
}

void Receive::describe(progress::WaitReasons& reasons) const {
  if (comm()) reasons.add_receive(comm()->summarize(key(), reasons.detail()));
}

std::vector<Ref<Receive>> Receive::freed_and_posted(Matcher& matcher) {
  std::vector<Ref<Receive>> receives;
  {
    const auto lock = matcher.lock();
    matcher.for_each_posted([&](PostedReceive& receive) { receives.emplace_back(static_cast<Receive&>(receive)); });
  }
  std::erase_if(receives, [](const Ref<Receive>& receive) { return base::HandleTable::user_references(*receive) > 0; });
  return receives;
}

/// Takes the matching receive from the posted queue. If there is none, puts the message in the unexpected queue and
/// returns null.
[[gnu::always_inline]] inline Receive* Receive::match_or_add_unexpected(Peer& peer, const Envelope& envelope,
                                                                        const auto&... content) {
  const MessageNumber number = peer.count_message_received();
  Matcher& matcher = peer.matcher_for(envelope.context);
  const auto lock = matcher.lock();
  if (PostedReceive* receive = matcher.take_posted(key_of(envelope))) return static_cast<Receive*>(receive);
  add_unexpected(matcher, peer, envelope, number, content...);
  return nullptr;
}

void Receive::on_eager(Peer& peer, const transport::Frame& frame) {
  const auto envelope = std::bit_cast<Envelope>(frame.header);
  const std::span<const std::byte> payload = frame.payload;
  Receive* receive = match_or_add_unexpected(peer, envelope, payload);
  if (!receive) {
    if (progress::has_faults()) drop_unexpected_if_revoked(peer.matcher_for(envelope.context));
    return raise_event(Event::message_unexpected, envelope, std::ssize(payload));
  }
  if (envelope.flags.wants_match_ack()) peer.send_match_ack(peer.last_received());
  receive->accept_eager(peer, key_of(envelope), envelope.flags, payload);
}

void Receive::match_rts(Peer& peer, const Envelope& envelope, const Rts& rts, const RtsSource* source,
                        const auto&... content) {
  if (rts.size < 0) fail(ErrorClass::intern, "an RTS has a negative size");
  peer.transfers().expect_first_fragment(std::nullopt);
  Receive* receive = match_or_add_unexpected(peer, envelope, content...);
  if (!receive) return raise_event(Event::message_unexpected, envelope, rts.size);
  receive->accept_rts(peer, key_of(envelope), envelope.flags, rts, source, FirstFragment::may_follow);
}

void Receive::on_rts(Peer& peer, const Envelope& envelope, const Rts& rts) {
  match_rts(peer, envelope, rts, nullptr, rts);
}

void Receive::on_rts(Peer& peer, const Envelope& envelope, const Rts& rts, const RtsSource& source) {
  match_rts(peer, envelope, rts, &source, rts, source);
}

/// Sets the error, if any, of a message whose size is not that of the buffer, and returns how many of its bytes fit.
[[gnu::noinline]] Bytes Receive::check_size(MatchKey key, HeaderFlags flags, Bytes size) {
  if (size > buffer_.size()) {
    raise_event(Event::message_truncated, {matcher_.context(), flags, key.source, key.tag}, size);
    outcome_.error = truncation(key, size, buffer_);
    return buffer_.size();
  }
  // A contiguous buffer is not checked: its datatype is never consulted, and programs use any type for plain bytes.
  if (!buffer_.contiguous() && owner()) outcome_.error = partial_element(key, size, buffer_);
  return size;
}

[[gnu::noinline]] void Receive::store_eager_indirectly(std::span<const std::byte> payload) try {
  fused_.store(payload, buffer_, 0);
} catch (const gpu::Error& error) {
  note_failure(error);
}

[[gnu::always_inline]] inline void Receive::accept_eager(Peer& peer, MatchKey key, HeaderFlags flags,
                                                         std::span<const std::byte> payload) {
  const auto size = static_cast<Bytes>(payload.size());
  const std::span kept = payload.first(record_match(key, flags, size));
  if (!fused_.reduction && buffer_.addressable()) [[likely]] {
    datatype::unpack(kept, buffer_, 0);
  } else {
    store_eager_indirectly(kept);
  }
  peer.eager_consumed(size);
  end();
}

}  // namespace starling::pt2pt
