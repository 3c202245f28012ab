#include "transport/tcp/link.hpp"

#include <cstring>

#include "base/error.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "job/network_namespace.hpp"

namespace starling::transport::tcp {
namespace {

/// A few frames are not worth the system calls that begin and end a burst.
constexpr int uncoalesced_pushes = 3;

}  // namespace

Link::Link(LinkContext& context, job::Process process)
    : transport::Link({.eager = largest_payload, .fragment = largest_payload}),
      context_(context),
      process_(process),
      decoder_(process) {}

std::byte* Link::reserve(std::uint32_t size) {
  if (state_ == State::idle && !lost_) connect();
  // Frames are queued by the caller and not here, so that a send does not complete while its data depends on our next
  // poll.
  if (state_ != State::open || (blocked_ && encoder_.has_frames())) return nullptr;
  if (std::byte* payload = encoder_.reserve(size)) return payload;
  push();
  return state_ == State::open && !encoder_.has_frames() ? encoder_.reserve(size) : nullptr;
}

void Link::commit(FrameKind kind, const FrameHeader& header, std::uint32_t size) {
  using enum RecordPrefix::Type;
  encoder_.commit({pushes_ + 1 >= uncoalesced_pushes ? burst_frame : frame, kind, size, header});
}

void Link::count_push() {
  if (pushes_ == 0) context_.pushed.push_back(this);
  if (pushes_ == uncoalesced_pushes) set_coalescing(socket_.get(), true);
  if (pushes_ <= uncoalesced_pushes) ++pushes_;
}

void Link::end_burst() {
  if (std::exchange(pushes_, 0) > uncoalesced_pushes && has_socket()) set_coalescing(socket_.get(), false);
}

void Link::push() {
  if (!has_socket()) return;
  if (encoder_.has_frames()) count_push();
  drain();
  if (state_ == State::closing && !sent_end_of_stream_ && encoder_.empty() && encoder_.reserve(0)) {
    encoder_.commit({.type = RecordPrefix::Type::end_of_stream});
    sent_end_of_stream_ = true;
    drain();
  }
  blocked_ = !encoder_.empty();
  // Ended writes are reported from a poll, and watching for a writable socket makes sure that one comes.
  socket_.watch_output(blocked_ || encoder_.has_ended_writes());
  // Closing a socket with unread bytes would reset it, and discard what we have sent but the peer has not yet got.
  if (sent_end_of_stream_ && !blocked_ && !encoder_.has_ended_writes() && decoder_.finished()) end_connection();
}

void Link::drain() {
  const int error = encoder_.drain(socket_.get());
  if (error == 0) return;
  if (error == EFAULT) report_bad_buffer(BufferAccess::read, encoder_.source(), process_);
  lose_peer_if_needed(describe(error));
  // This may be running inside a frame's handler, so the next read ends the connection instead.
  encoder_ = {};
  state_ = State::closing;
  sent_end_of_stream_ = true;
}

std::unique_ptr<MemoryRegistration> Link::register_memory(std::span<std::byte> memory) {
  return decoder_.register_memory(memory);
}

void Link::write(std::span<const std::byte> from, RemoteMemory to, WriteObserver& observer) {
  if (state_ != State::open) return observer.write_ended(false);
  encoder_.add_write(from, to, observer);
  send_more();
}

bool Link::send_more() {
  const bool was_blocked = blocked_;
  drain();
  const bool ended = encoder_.report_writes();
  push();
  return ended || (was_blocked && !encoder_.has_frames());
}

HelloStatus Link::on_hello() {
  if (lost_ || job::has_ended(process_)) return HelloStatus::declined;
  if (state_ == State::idle) return HelloStatus::accepted;
  // Either the hello is older than this connection, or the peer has seen the connection close before this end has.
  if (state_ == State::closing) return HelloStatus::retry;
  if (state_ == State::open || context_.self < job::name_of(process_)) return HelloStatus::declined;
  connector_->note_simultaneous_connect();
  return HelloStatus::accepted;
}

void Link::connect() {
  std::optional<Card> theirs = card();
  lost_ = !theirs;
  if (lost_) return;
  if (job::is_connected_process(process_) && theirs->network_namespace == job::network_namespace_id()) {
    theirs->set_addresses({IpAddress::loopback()});
  }
  state_ = State::connecting;
  connector_ = std::make_unique<Connector>(context_.reactor, static_cast<Connector::Owner&>(*this), context_.self,
                                           *theirs, context_.interfaces);
  connector_->try_next_address();
}

void Link::on_connected(WatchedDescriptor socket) {
  if (lost_) return;
  if (has_socket()) fail(ErrorClass::intern, "rank {} has made a second connection", job::name_of(process_).rank);
  socket.set_watcher(*this);
  socket_ = std::move(socket);
  state_ = State::open;
  connector_.reset();
}

void Link::on_unreachable(const std::string& attempts) {
  // While quiescing, what is still queued was never going to be received.
  if (!context_.quiescing) {
    lose_peer(base::format("it cannot be reached. Tried {}. STARLING_INTERFACE names the network to use", attempts));
  }
  end_connection();
}

bool Link::receive() {
  if (!has_socket() || decoder_.finished()) return false;
  const IoResult result = receive_some(socket_.get(), decoder_.next_buffer());
  if (result.error == EFAULT) report_bad_buffer(BufferAccess::write, decoder_.target(), process_);
  if (result.error != 0) {
    lose_peer_if_needed(describe(result.error));
    end_connection();
  } else if (result.bytes > 0) {
    context_.last_active = this;
    decoding_ = true;
    decoder_.consume(result.bytes, context_.handler);
    decoding_ = false;
    if (abandoned_) abandon();
    if (decoder_.in_burst() && has_socket()) acknowledge_now(socket_.get());
    if (decoder_.finished()) close();
  }
  return result.error != 0 || result.bytes > 0;
}

bool Link::on_ready(int /*descriptor*/) {
  const bool sent = (blocked_ || encoder_.has_ended_writes()) && send_more();
  return receive() || sent;
}

void Link::tick() {
  if (state_ == State::connecting) connector_->try_next_address();
  if (has_socket() && has_timed_out(socket_.get())) {
    lose_peer_if_needed(base::format("its host has not answered for {} seconds", peer_timeout.count()));
    end_connection();
  }
}

bool Link::close() {
  if (state_ == State::open) state_ = State::closing;
  push();
  return !has_socket();
}

void Link::end_connection() {
  state_ = State::idle;
  connector_.reset();
  socket_ = {};
  decoder_.restart();
  encoder_ = {};
  blocked_ = sent_end_of_stream_ = false;
}

void Link::abandon() {
  lost_ = abandoned_ = true;
  // A frame's handler is reading the decoder's buffer, so `receive` calls this again afterwards.
  if (decoding_) return;
  end_connection();
  decoder_.free_buffer();
  for (const std::unique_ptr<Acceptor>& acceptor : context_.acceptors) {
    if (acceptor) acceptor->forget(job::name_of(process_));
  }
}

/// Handles a failed connection, which is no loss if nothing more is expected from the peer.
void Link::lose_peer_if_needed(const std::string& cause) {
  // The launcher reports the failure of a rank that is no longer needed, but knows nothing of connected processes.
  const bool needed = job::is_connected_process(process_) ? job::is_retained(process_) : !context_.quiescing;
  if (needed && !decoder_.finished()) lose_peer(cause);
}

/// Ends the job, unless that tolerates failures.
void Link::lose_peer(const std::string& cause) {
  if (std::exchange(lost_, true) || tolerate_loss(process_, cause)) return;
  const Card theirs = card().value_or(Card{});
  report_loss(process_, {theirs.host.data(), ::strnlen(theirs.host.data(), theirs.host.size())}, cause);
}

std::optional<Card> Link::card() const {
  Card card;
  if (!fetch_card(process_, NetworkKind::tcp, std::as_writable_bytes(std::span(&card, 1)))) return std::nullopt;
  return card;
}

}  // namespace starling::transport::tcp
