// The receiver's half of the rendezvous protocol, which frames.hpp describes.
#include <algorithm>

#include "base/streaming_copy.hpp"
#include "job/job.hpp"
#include "pt2pt/engine.hpp"
#include "pt2pt/events.hpp"
#include "pt2pt/protocols/receive.hpp"

namespace starling::pt2pt {
namespace {

/// The bytes that a get reads at a time when it must unpack or reduce them. A piece of this size outweighs its system
/// call, and stays in a core's cache until it has been used.
constexpr Bytes longest_staged_get = 64 * 1024;

/// The most bytes that Path::repeated_get reads again. More would not come from a core's own cache either.
constexpr Bytes longest_repeated_get = 2 * 1024 * 1024;

}  // namespace

[[gnu::noinline]] void Receive::EndRendezvous::operator()(Rendezvous* rendezvous) const { delete rendezvous; }

void Receive::accept_rts(Peer& peer, MatchKey key, HeaderFlags flags, const Rts& rts, const RtsSource* source,
                         FirstFragment first_fragment) {
  raise_event(Event::rendezvous_matched, {matcher_.context(), flags, key.source, key.tag}, rts.size);
  const auto lock = peer.lock();
  peer.traffic().received[Traffic::rendezvous].add(rts.size);
  const Bytes wanted = remaining_ = record_match(key, flags, rts.size);
  rendezvous_.reset(new Rendezvous(peer, rts, peer.transfers().receives().add(*this)));
  if (comm()) comm()->count_transfer(+1);
  if (peer.abandoned()) return abandon(proc_failed(peer.process()));

  if ((buffer_.device || rts.address == 0) && try_device_copy(std::get_if<IpcSource>(source))) {
    send_to_sender(FrameKind::fin_get, 0, rts.size);
    return account_for(wanted);
  }

  // A message from this process itself is a plain copy.
  if (rts.address != 0 && peer.process() == job::Process{job::current().rank}) {
    fused_.store({reinterpret_cast<const std::byte*>(rts.address), static_cast<std::size_t>(wanted)}, buffer_, 0);
    send_to_sender(FrameKind::fin_get, 0, rts.size);
    return account_for(wanted);
  }

  if (source && try_remote_get(*source)) return;

  const std::optional<Bytes> get_size = choose_get_size();
  if (!get_size && first_fragment == FirstFragment::may_follow && wanted == rts.size &&
      !peer.flow_control().is_short(wanted)) {
    peer.transfers().expect_first_fragment(rendezvous_->id);
    return send_cts(FrameKind::cts_rest, 0);
  }

  // The CTS goes first, so that the sender puts its share while this process gets the other.
  Bytes got = get_size.value_or(0);
  if (got < wanted) {
    if (get_size) {
      const std::span rest = std::span(buffer_.data(), wanted).subspan(got);
      rendezvous_->registration = buffer_.device ? peer.link().register_device_memory(rest, *buffer_.device)
                                                 : peer.link().register_memory(rest);
    }
    send_cts(FrameKind::cts, got,
             rendezvous_->registration ? std::as_bytes(std::span(&rendezvous_->registration->remote, 1))
                                       : std::span<const std::byte>());
  }
  if (got > 0) got = rendezvous_->chooser ? timed_get(got) : get_or_send_cts(0, got);
  const Bytes finished = got + rts.size - wanted;
  if (finished > 0 || rts.size == 0) send_to_sender(FrameKind::fin_get, 0, finished);
  account_for(got);
}

/// Starts to read the data over a network, if the sender has registered it and it can go straight into the buffer.
[[gnu::noinline]] bool Receive::try_remote_get(const RtsSource& source) {
  const auto* from = std::get_if<transport::RemoteMemory>(&source);
  if (!from || !buffer_.contiguous() || buffer_.device || fused_.reduction ||
      sender().flow_control().is_short(remaining_) || engine().long_messages() == LongMessages::ring) {
    return false;
  }
  rendezvous_->remote_get = std::make_unique<RemoteGet>(*this);
  sender().transfers().rdma_started();
  sender().link().read(*from, std::span(buffer_.data(), remaining_), *rendezvous_->remote_get);
  return true;
}

/// A get fails if the buffer cannot be registered, and the data then comes in fragments.
void Receive::remote_get_ended(bool succeeded) {
  rendezvous_->remote_get.reset();
  sender().transfers().rdma_ended();
  const Bytes wanted = outcome_.status.size;
  if (!succeeded) send_cts(FrameKind::cts, 0);
  const Bytes got = succeeded ? wanted : 0;
  if (const Bytes finished = got + rts().size - wanted; finished > 0) send_to_sender(FrameKind::fin_get, 0, finished);
  account_for(got);
}

/// The receive that a frame delivers bytes to. No frame may complete one whose buffer an adapter is still writing.
Receive& Receive::awaiting_sender(Peer& peer, TransferId id) {
  Receive& receive = peer.transfers().receives()[id];
  if (receive.rendezvous_->remote_get) fail(ErrorClass::intern, "a frame delivers bytes that no CTS has asked for");
  return receive;
}

/// How many bytes this process is to get from the start of the sender's buffer, while the sender puts the rest. Empty
/// if they are all to come in fragments.
std::optional<Bytes> Receive::choose_get_size() {
  const LongMessages setting = engine().long_messages();
  if (rts().address == 0 || setting == LongMessages::ring) return std::nullopt;
  transport::shm::Link* link = sender().on_node();
  // Without a watermark, a CTS could not be withdrawn if the sender left MPI.
  if (link && !rts().has_watermark() && link->memory().can_read(rts().address, remaining_)) return remaining_;
  const bool writable = buffer_.contiguous() && (!buffer_.device || sender().link().may_reach_device_memory());
  if (sender().flow_control().is_short(remaining_) || !writable || fused_.reduction) return std::nullopt;
  if (!link) return 0;  // A get over a network has been ruled out, so the sender puts it all.
  const bool mapped = link->memory().maps(rts().address, remaining_);
  if (!mapped && !link->memory().can_copy()) return std::nullopt;

  if (setting == LongMessages::automatic) {
    PathChooser& chooser = sender().paths().of(mapped);
    rendezvous_->path = chooser.choose(remaining_);
    if (rendezvous_->path == Path::ring) return std::nullopt;
    rendezvous_->chooser = &chooser;
    if (rendezvous_->path == Path::timed_ring) return std::nullopt;
    if (rendezvous_->path == Path::repeated_get) return remaining_;
  }
  // The sender does half if it has nothing else to do. If this process is sending too, that is not likely.
  const bool sender_is_idle = !link->watermarks().any_in_use() && link->peer_is_in_blocking_call();
  return sender_is_idle ? remaining_ / 2 & ~Bytes{63} : remaining_;  // A half is whole cache lines.
}

/// Like `get_or_send_cts` from the start of the message, and tells the chooser what the get cost.
Bytes Receive::timed_get(Bytes size) {
  Bytes got = 0;
  rendezvous_->copy_time.add(size, [&] { got = get_or_send_cts(0, size); });
  if (got == size && rendezvous_->path == Path::repeated_get) {
    const Bytes again = std::min(size, longest_repeated_get);
    rendezvous_->copy_time = {};
    rendezvous_->copy_time.add(again, [&] { get(0, again); });
  }
  std::exchange(rendezvous_->chooser, nullptr)->record(rendezvous_->path, outcome_.status.size, rendezvous_->copy_time);
  return got;
}

void Receive::send_to_sender(FrameKind kind, Bytes offset, Bytes size, std::span<const std::byte> payload) {
  sender().outgoing().send_control(kind, to_header(Chunk{rts().send, rendezvous_->id, offset, size}), payload);
}

/// Asks for every byte from this offset on that fits in the buffer.
void Receive::send_cts(FrameKind kind, Bytes offset, std::span<const std::byte> destination) {
  send_to_sender(kind, offset, outcome_.status.size - offset, destination);
  if (!rts().has_watermark() || !sender().on_node() || engine().long_messages() == LongMessages::ring) return;
  rendezvous_->first_undelivered = offset;
  rendezvous_->cts = sender().transfers().unanswered_cts().add(*this);
  sender().request_flush();
}

void Receive::forget_cts() {
  std::optional<UnansweredCts::Handle>& cts = rendezvous_->cts;
  if (cts) sender().transfers().unanswered_cts().remove(*cts);
  cts.reset();
}

Bytes Receive::withdraw_cts() {
  forget_cts();
  const Bytes wanted = outcome_.status.size;
  transport::shm::Link& link = *sender().on_node();
  if (!link.memory().can_read(rts().address, wanted)) return 0;
  const Bytes from =
      std::max(rendezvous_->first_undelivered, link.take_over({rts().watermark_word, rts().watermark_start}, wanted));
  if (from == wanted) return 0;

  ActiveTransfers& transfers = sender().transfers();
  if (from == rendezvous_->first_undelivered && transfers.first_fragment_receive() == rendezvous_->id) {
    transfers.expect_first_fragment(std::nullopt);
  }
  send_to_sender(FrameKind::withdraw_cts, from, wanted - from);
  const Bytes got = get_or_send_cts(from, wanted - from);
  if (got > 0) send_to_sender(FrameKind::fin_get, from, got);
  account_for(got);
  return wanted - from;
}

/// Returns how many of the bytes it has read, and sends a CTS for the others. A get also fails if either buffer has a
/// bad address. When the data then goes through the ring, the fault happens in the process that gave that address.
Bytes Receive::get_or_send_cts(Bytes offset, Bytes size) {
  const Bytes got = get(offset, size);
  if (got < size) {
    forget_cts();  // A watermark serves only one CTS.
    send_to_sender(FrameKind::cts, offset + got, size - got);
  }
  return got;
}

/// Copies from the sender's memory, and returns how many bytes came before any failure.
Bytes Receive::get(Bytes offset, Bytes size) {
  transport::shm::Link& link = *sender().on_node();
  if (buffer_.addressable() && !fused_.reduction) {
    return link.memory().read(rts().address + offset, std::span(buffer_.data() + offset, size)) ? size : 0;
  }
  const auto staging = std::make_unique_for_overwrite<std::byte[]>(std::min(size, longest_staged_get));
  for (Bytes done = 0; done < size; done += longest_staged_get) {
    const std::span piece(staging.get(), std::min(size - done, longest_staged_get));
    if (!link.memory().read(rts().address + offset + done, piece)) return done;
    store(piece, offset + done);
  }
  return size;
}

void Receive::on_first_fragment(Peer& peer, Chunk chunk, std::span<const std::byte> payload) {
  if (const std::optional<TransferId> receive = peer.transfers().first_fragment_receive()) {
    chunk.receive = *receive;
    on_fragment(peer, chunk, payload);
  }
}

void Receive::on_fragment(Peer& peer, Chunk chunk, std::span<const std::byte> payload) {
  const auto lock = peer.lock();
  Receive& receive = awaiting_sender(peer, chunk.receive);
  chunk.size = static_cast<Bytes>(payload.size());
  chunk.require_within(receive.outcome_.status.size, receive.remaining_);
  const auto store = [&] { receive.store_fragment(payload, chunk.offset); };
  receive.rendezvous_->chooser ? receive.rendezvous_->copy_time.add(chunk.size, store) : store();
  receive.rendezvous_->first_undelivered = chunk.offset + chunk.size;
  peer.transfers().unanswered_cts().note_delivery();
  receive.account_for(chunk.size);
}

void Receive::store_fragment(std::span<const std::byte> payload, Bytes offset) {
  if (outcome_.status.size < base::streaming_copy_threshold || !buffer_.addressable() || fused_.reduction) {
    return store(payload, offset);
  }
  std::byte* to = buffer_.data() + offset;
  const Bytes size = std::ssize(payload);
  base::prefetch_pages(to + size, std::min(size, remaining_ - size));
  base::streaming_copy(payload, to);
}

void Receive::on_fin_put(Peer& peer, const Chunk& chunk) {
  const auto lock = peer.lock();
  Receive& receive = awaiting_sender(peer, chunk.receive);
  chunk.require_within(receive.outcome_.status.size, receive.remaining_);
  peer.transfers().unanswered_cts().note_delivery();
  receive.account_for(chunk.size);
}

void Receive::account_for(Bytes size) {
  remaining_ -= size;
  if (remaining_ > 0) return;
  if (rendezvous_->writer) finish_storing();
  if (rendezvous_->chooser)
    rendezvous_->chooser->record(rendezvous_->path, outcome_.status.size, rendezvous_->copy_time);
  forget_cts();
  sender().transfers().receives().remove(rendezvous_->id);
  rendezvous_.reset();
  if (comm()) comm()->count_transfer(-1);
  end();
}

}  // namespace starling::pt2pt
