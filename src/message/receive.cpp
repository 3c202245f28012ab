#include "message/receive.hpp"

#include <algorithm>

#include "base/setting.hpp"
#include "base/streaming_copy.hpp"
#include "datatype/element_count.hpp"
#include "job/job.hpp"
#include "message/holds.hpp"
#include "message/peers.hpp"
#include "message/wants.hpp"

namespace starling::message {
namespace {

enum class LongMessages : std::uint8_t { automatic, ring, direct };

const base::Setting<LongMessages, 3> long_messages_setting{
    "STARLING_LONG_MESSAGES",
    {"auto", "ring", "direct"},
    "How long messages travel: by whichever way is faster, always in frames (within a host, two copies through the "
    "ring), or straight between the two buffers wherever the layouts and the transport allow."};
LongMessages long_messages = LongMessages::automatic;

Selector label_of(const Envelope& envelope) { return {envelope.source, envelope.tag}; }

[[gnu::cold]] std::unique_ptr<base::Error> truncation(Selector label, Bytes size, const Buffer& room) {
  return std::make_unique<base::Error>(
      ErrorClass::truncate,
      base::format("the message from rank {} (tag {}) has {} bytes, but the buffer holds {} (count = {}, {}). Post a "
                   "larger receive, or call MPI_Probe first",
                   label.source, label.tag, base::grouped(size), base::grouped(room.size()), room.count,
                   room.type->name().empty() ? "a derived datatype" : room.type->name()));
}

/// Null unless a message that leaves part of the room empty ends within a number or a character.
[[gnu::cold]] std::unique_ptr<base::Error> torn_element(Selector label, Bytes size, const Buffer& room) {
  if (datatype::basic_elements_in(size, *room.type)) return nullptr;
  return std::make_unique<base::Error>(
      ErrorClass::type,
      base::format("the message from rank {} (tag {}) has {} bytes, which end within an element of the receive's "
                   "datatype. The two datatypes must have the same sequence of predefined ones",
                   label.source, label.tag, base::grouped(size)));
}

}  // namespace

void Receive::configure() { long_messages = long_messages_setting.read(); }

void Receive::start() {
  if (selector().source != no_process) {
    if (std::unique_ptr<Arrival> arrival = take_or_post()) start_with(std::move(arrival));
    return;
  }
  begin();
  outcome_.status.source = no_process;
  end();
}

std::unique_ptr<Arrival> Receive::take_or_post() {
  const auto lock = matcher_.lock();
  if (Arrival* arrival = matcher_.find_arrival(selector())) return matcher_.take(*arrival);
  matcher_.post(*this);
  begin();
  return nullptr;
}

void Receive::start_with(std::unique_ptr<Arrival> arrival) {
  begin();
  Peer& peer = (*peers)[arrival->sender];
  if (const std::optional<Offer>& offer = arrival->offer) {
    take_offer(peer, arrival->label, arrival->mark, *offer, Lead::gone);
  } else {
    if (arrival->mark.wants_receipt()) send_receipt(peer, arrival->number);
    take_eager(peer, arrival->label, arrival->mark, arrival->data);
  }
}

void Receive::cancel() {
  if (const auto lock = matcher_.lock(); posted()) {
    matcher_.withdraw(*this);
  } else {
    return;
  }
  outcome_.status.cancelled = true;
  end();
}

void Receive::describe(Wants& wants) const {
  if (const auto* scope = dynamic_cast<const Scope*>(owner())) wants.message(*scope, selector());
}

/// Null if no receive was waiting, and the message has been kept.
Receive* Receive::match_or_keep(Peer& peer, const Envelope& envelope, const auto& content) {
  const MessageNumber number = ++peer.last_heard;
  Ref<Matcher>& matcher = peer.last_matcher;
  if (!matcher || matcher->context() != envelope.context) matcher = Matcher::of(envelope.context);
  const auto lock = matcher->lock();
  if (Posting* posting = matcher->take_posting(label_of(envelope))) return static_cast<Receive*>(posting);
  auto arrival = std::make_unique<Arrival>(peer.process(), label_of(envelope), content);
  arrival->number = number;
  arrival->mark = envelope.mark;
  matcher->keep(std::move(arrival));
  return nullptr;
}

void Receive::on_eager(Peer& peer, const Envelope& envelope, std::span<const std::byte> payload) {
  Receive* receive = match_or_keep(peer, envelope, payload);
  if (!receive) return announce(Event::message_kept, envelope, std::ssize(payload));
  if (envelope.mark.wants_receipt()) send_receipt(peer, peer.last_heard);
  receive->take_eager(peer, label_of(envelope), envelope.mark, payload);
}

void Receive::on_offer(Peer& peer, const Envelope& envelope, const Offer& offer) {
  if (offer.size < 0) fail(ErrorClass::intern, "a frame offers a message of negative size");
  peer.led.reset();
  Receive* receive = match_or_keep(peer, envelope, offer);
  if (!receive) return announce(Event::message_kept, envelope, offer.size);
  receive->take_offer(peer, label_of(envelope), envelope.mark, offer, Lead::to_come);
}

void Receive::on_lead(Peer& peer, std::span<const std::byte> payload) {
  if (const std::optional<Ticket> ticket = std::exchange(peer.led, {}))
    on_fragment(peer, {.receive = *ticket}, payload);
}

void Receive::on_fragment(Peer& peer, Part part, std::span<const std::byte> payload) {
  const auto lock = peer.lock();
  Receive& receive = peer.receives[part.receive];
  part.size = static_cast<Bytes>(payload.size());
  part.require_within(receive.outcome_.status.size, receive.remaining_);
  if (receive.outcome_.status.size >= base::beyond_caches && receive.buffer_.contiguous() && !receive.fold_.reduction) {
    std::byte* to = receive.buffer_.data() + part.offset;
    base::prefetch_pages(to + part.size, std::min(part.size, receive.remaining_ - part.size));
    base::streaming_copy(payload, to);
  } else {
    receive.fold_.store(payload, receive.buffer_, part.offset);
  }
  receive.account_for(part.size);
}

void Receive::on_written(Peer& peer, const Part& part) {
  const auto lock = peer.lock();
  Receive& receive = peer.receives[part.receive];
  part.require_within(receive.outcome_.status.size, receive.remaining_);
  receive.account_for(part.size);
}

/// Records the match, and returns how many of the message's bytes there is room for.
Bytes Receive::admit(Selector label, Mark mark, Bytes size) {
  if (size > buffer_.size()) [[unlikely]] {
    announce(Event::message_truncated, {matcher_.context(), mark, label.source, label.tag}, size);
    outcome_.error = truncation(label, size, buffer_);
    size = buffer_.size();
  } else if (size < buffer_.size() && !buffer_.contiguous() && owner()) [[unlikely]] {
    // Contiguous data never meets its datatype, and programs use any for plain bytes.
    outcome_.error = torn_element(label, size, buffer_);
  }
  outcome_.status = {.source = label.source, .tag = label.tag, .size = size, .mark = mark};
  return size;
}

void Receive::take_eager(Peer& peer, Selector label, Mark mark, std::span<const std::byte> payload) {
  const auto size = static_cast<Bytes>(payload.size());
  fold_.store(payload.first(admit(label, mark, size)), buffer_, 0);
  peer.repay(size);
  end();
}

void Receive::take_offer(Peer& peer, Selector label, Mark mark, const Offer& offer, Lead lead) {
  announce(Event::rendezvous_matched, {matcher_.context(), mark, label.source, label.tag}, offer.size);
  const auto lock = peer.lock();
  peer.traffic.received[Traffic::rendezvous].add(offer.size);
  const Bytes wanted = remaining_ = admit(label, mark, offer.size);
  peer_ = &peer;
  ticket_ = peer.receives.issue(*this);
  const auto part = [&](Bytes offset, Bytes size) { return to_header(Part{offer.send, ticket_, offset, size}); };
  const auto room = [&](Bytes offset, Bytes size) { return std::span(buffer_.data() + offset, size); };

  if (offer.address != 0 && &peer == peers->find(job::Process{job::current().rank})) {
    fold_.store({reinterpret_cast<const std::byte*>(offer.address), static_cast<std::size_t>(wanted)}, buffer_, 0);
    peer.send_control(FrameKind::taken, part(0, offer.size));
    return account_for(wanted);
  }

  const std::optional<Bytes> direct_share = choose_own_share(offer);
  if (!direct_share && lead == Lead::to_come && wanted == offer.size && !peer.is_short(wanted)) {
    peer.led = ticket_;
    return peer.send_control(FrameKind::ask_rest, part(0, wanted));
  }
  Bytes own_share = direct_share.value_or(0);
  if (own_share < wanted) {
    if (direct_share) exposure_ = peer.link().expose(room(own_share, wanted - own_share));
    const auto destination = exposure_ ? std::as_bytes(std::span(&exposure_->remote, 1)) : std::span<const std::byte>();
    peer.send_control(FrameKind::ask, part(own_share, wanted - own_share), destination);
  }

  // A bad address fails here too. Through the ring it then faults in the process that gave it.
  if (own_share > 0 && !peer.nearby()->read(offer.address, room(0, own_share))) {
    peer.send_control(FrameKind::ask, part(0, std::exchange(own_share, 0)));
  }
  if (chooser_ && own_share > 0) passage_.own_copy = base::Clock::now() - passage_.matched;
  const Bytes taken = own_share + offer.size - wanted;
  if (taken > 0 || offer.size == 0) peer.send_control(FrameKind::taken, part(0, taken));
  account_for(own_share);
}

/// How many bytes this process is to read from the sender's memory, while the sender writes the rest to ours. Nothing
/// if they are all to come in frames.
std::optional<Bytes> Receive::choose_own_share(const Offer& offer) {
  if (peer_->is_short(remaining_) || offer.address == 0 || !buffer_.contiguous() || fold_.reduction ||
      long_messages == LongMessages::ring) {
    return std::nullopt;
  }
  if (!peer_->nearby()) return 0;
  const bool mapped = peer_->nearby()->maps(offer.address, remaining_);
  if (!mapped && !peer_->nearby()->can_copy()) return std::nullopt;

  path_ = Path::split;
  if (long_messages == LongMessages::automatic) {
    passage_ = {.matched = base::Clock::now()};
    chooser_ = mapped ? &peer_->paths_from_heap : &peer_->paths;
    path_ = chooser_->choose(remaining_);
  }
  if (path_ == Path::ring) return std::nullopt;
  return path_ == Path::read ? remaining_ : remaining_ / 2 & ~Bytes{63};
}

void Receive::account_for(Bytes size) {
  remaining_ -= size;
  if (remaining_ > 0) return;
  if (chooser_) {
    const auto now = base::Clock::now();
    const double taken = passage_.nanoseconds(std::exchange(peer_->last_long_message, now), now);
    std::exchange(chooser_, nullptr)->record(path_, outcome_.status.size, taken);
  }
  exposure_.reset();
  peer_->receives.retire(ticket_);
  end();
}

}  // namespace starling::message
