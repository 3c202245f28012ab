#include "transport/fabric/link.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/network_namespace.hpp"
#include "transport/fabric/open.hpp"
#include "transport/fallback.hpp"

namespace starling::transport::fabric {
namespace {

/// A link's posted sends may hold at most a quarter as many buffers as are spare, so that peers which have stopped
/// reading leave buffers for the others.
constexpr std::size_t buffer_share_divisor = 4;

/// The most frames that may be in flight to one peer.
constexpr std::uint64_t send_window = 128;

/// In bytes. Only efa injects more, and such a packet is built in a send buffer.
constexpr std::size_t largest_packet_on_stack = 1024;

/// How long the first packet may go unanswered before a warning is printed.
constexpr std::chrono::seconds handshake_warning_delay{60};

/// A rank that waits for an answer polls every millisecond. The rest of a gap longer than this is taken to have been
/// spent outside MPI, where connecting makes no progress.
constexpr std::chrono::milliseconds longest_polling_gap{20};

std::string_view text_of(std::span<const char> field) { return {field.data(), ::strnlen(field.data(), field.size())}; }

}  // namespace

std::optional<std::chrono::seconds> read_connect_timeout() {
  const std::optional<int> seconds = base::parse_number<int>(fabric_timeout_setting.read());
  return seconds ? std::optional(std::chrono::seconds(*seconds)) : std::nullopt;
}

Link::Link(LinkContext& context, job::Process process)
    : transport::Link({.eager = largest_payload, .fragment = largest_payload}), context_(context), process_(process) {}

void Link::connect() {
  const auto held = lock();
  if (lost_) {
    report("it had left before this message was sent");
  } else if (!answer_checked_at_) {
    answer_checked_at_ = base::Clock::now();
    post_packets();
    check_for_answer();
  }
}

std::byte* Link::reserve(std::uint32_t /*size*/) {
  if (lost_ || !answer_checked_at_) connect();
  const bool has_room = !lost_ && is_open() && unconfirmed_ < send_window && unposted_ == 0 && take_buffer();
  return has_room ? &buffer_->bytes[sizeof(PacketPrefix)] : nullptr;
}

void Link::commit(FrameKind kind, const FrameHeader& header, std::uint32_t size) {
  write_prefix({token_, header, context_.rank, sequence_++, kind}, size);
  ++unconfirmed_;
  active_ = true;
  if (!post_packet(false) && lost_) drop_unposted();
}

bool Link::try_inject(FrameKind kind, const FrameHeader& header, std::span<const std::byte> payload) {
  std::array<std::byte, largest_packet_on_stack> packet;
  const std::size_t size = sizeof(PacketPrefix) + payload.size();
  if (size > std::min(packet.size(), context_.endpoint.largest_injection())) return false;
  if (lost_ || !is_open() || unconfirmed_ >= send_window || unposted_ > 0) return false;
  const PacketPrefix prefix{token_, header, context_.rank, sequence_, kind};
  std::memcpy(packet.data(), &prefix, sizeof prefix);
  std::ranges::copy(payload, packet.begin() + sizeof prefix);
  // If this fails, the caller's next attempt goes through `commit`, which retries or reports the error.
  if (context_.endpoint.inject(std::span(packet).first(size), address_) != 0) return false;
  ++sequence_;
  ++unconfirmed_;
  active_ = true;
  return true;
}

bool Link::take_buffer() {
  const auto held = context_.endpoint.lock();
  if (!buffer_ && sends_ * buffer_share_divisor < context_.send_buffers.spare()) {
    buffer_ = &context_.send_buffers.take();
  }
  return buffer_ != nullptr;
}

void Link::write_prefix(const PacketPrefix& prefix, std::size_t payload) {
  std::memcpy(buffer_->bytes.data(), &prefix, sizeof prefix);
  unposted_ = sizeof prefix + payload;
}

bool Link::post_packet(bool last) {
  const auto held = context_.endpoint.lock();
  const std::span<const std::byte> packet = buffer_->bytes.first(unposted_);
  // The peer does not reply to a close_ack, so only its completion shows that it no longer depends on this process.
  if (!last && packet.size() <= context_.endpoint.largest_injection()) {
    if (!accepted(context_.endpoint.inject(packet, address_))) return false;
    context_.send_buffers.give_back(*buffer_);
  } else {
    buffer_->link = this;
    const std::uint64_t completion = last ? FI_TRANSMIT_COMPLETE : FI_INJECT_COMPLETE;
    if (!accepted(context_.endpoint.send(packet, context_.send_buffers.descriptor(), address_, completion, *buffer_))) {
      return false;
    }
    ++sends_;
  }
  buffer_ = nullptr;
  unposted_ = 0;
  return true;
}

std::optional<Link::ControlType> Link::next_control() const {
  if (owes_close_ack_) return ControlType::close_ack;
  if (!active_) return std::nullopt;
  if (context_.quiescing && !awaits_close_ack_ && rdma_.empty()) return ControlType::close_request;
  return unreported_ >= send_window / 2 ? std::optional(ControlType::window_update) : std::nullopt;
}

/// Posts any frame that the provider refused earlier, and then any handshake or control packet that is due.
bool Link::post_packets() {
  const auto post_next = [&] {
    if (!is_open()) return post_handshake();
    return unposted_ > 0 ? post_packet(false) : post_control();
  };
  bool any = false;
  while (!lost_ && post_next()) any = true;
  if (lost_) drop_unposted();
  return any;
}

/// Posts a packet that has no payload. If the provider refuses it, the caller builds it again later.
bool Link::post_prefix(const PacketPrefix& prefix, bool last) {
  if (!take_buffer()) {
    stall();
    return false;
  }
  write_prefix(prefix, 0);
  if (post_packet(last)) return true;
  // Any number of peers may be slow to connect, so none keeps a buffer meanwhile.
  drop_unposted();
  return false;
}

void Link::drop_unposted() {
  const auto held = context_.endpoint.lock();
  if (buffer_) context_.send_buffers.give_back(*std::exchange(buffer_, nullptr));
  unposted_ = 0;
}

/// Returns false if the peer has ended without an address.
bool Link::resolve_address() {
  const std::optional<Card> published = card();
  if (!published) {
    lost_ = reported_ = true;
    return false;
  }
  const Card& theirs = *published;
  // That address would reach this host and not the peer. An attacker with an account on both hosts could listen there
  // and relay the handshake.
  if (theirs.network_namespace != job::network_namespace_id() && is_own(theirs.ip_address, context_.interfaces)) {
    report_loss(process_, text_of(theirs.host),
                base::format("it cannot be reached, since this host has its address {} too. STARLING_INTERFACE names "
                             "the network to use",
                             theirs.ip_address.text()));
  }
  peer_lacks_device_memory_ = theirs.reaches_device_memory == 0;
  token_ = token_of(theirs.secret);
  hello_mac_ = handshake_mac(theirs.secret, PacketType::hello, context_.rank);
  acknowledgement_mac_ = handshake_mac(theirs.secret, PacketType::acknowledgement, context_.rank);
  address_ = context_.endpoint.insert(theirs.address);
  return true;
}

bool Link::post_handshake() {
  bool& sent = received_packet_ ? sent_acknowledgement_ : sent_hello_;
  if (sent || !(received_packet_ || answer_checked_at_)) return false;
  if (address_ == FI_ADDR_NOTAVAIL && !resolve_address()) return false;
  const PacketType type = received_packet_ ? PacketType::acknowledgement : PacketType::hello;
  sent = post_prefix(
      {.mac = received_packet_ ? acknowledgement_mac_ : hello_mac_, .sender = context_.rank, .type = type}, false);
  return sent;
}

bool Link::post_control() {
  const std::optional<ControlType> control = next_control();
  if (!control) return false;
  const FrameHeader header{unreported_, static_cast<std::uint64_t>(*control)};
  if (!post_prefix({token_, header, context_.rank, sequence_}, control == ControlType::close_ack)) return false;
  ++sequence_;
  unreported_ = 0;
  if (control == ControlType::close_request) {
    awaits_close_ack_ = true;
    active_ = false;
  } else if (control == ControlType::close_ack) {
    // The peer is waiting for this packet, and so will handle every frame that came before it.
    owes_close_ack_ = active_ = false;
    unconfirmed_ = 0;
  }
  return true;
}

void Link::handle_control(ControlType control) {
  if (control == ControlType::close_request) {
    owes_close_ack_ = true;
  } else if (control == ControlType::close_ack) {
    awaits_close_ack_ = false;
    unreported_ = 0;
  }
}

/// Takes the handshake's next step. Returns true if the packet has a frame to be handled.
bool Link::admit(PacketType type) {
  const auto held = lock();
  if (abandoned_ || (!received_packet_ && job::has_ended(process_))) return false;
  received_packet_ = true;
  // A data packet counts too, since it may overtake the acknowledgement that was sent before it.
  acknowledged_ |= type != PacketType::hello;
  if (type != PacketType::data) {
    post_packets();
  } else if (!is_open()) {
    fail(ErrorClass::intern, "rank {} has sent a packet on a link that is not open", static_cast<int>(process_));
  }
  return type == PacketType::data;
}

void Link::receive(const Packet& packet, Network::Handler handle) {
  if (!admit(packet.type)) return;
  reorder_buffer_.accept(packet, [&](const Frame& frame) {
    if (frame.kind != 0) {
      if (const auto held = lock(); !awaits_close_ack_) active_ = true;
      handle(frame);
    }
    const auto held = lock();
    if (frame.kind == 0) {
      unconfirmed_ -= std::min(frame.header[0], unconfirmed_);
      handle_control(static_cast<ControlType>(frame.header[1]));
    } else {
      ++unreported_;
    }
    post_packets();
  });
}

void Link::complete(OperationContext& operation, int error) {
  const auto held = lock();
  if (abandoned_) return;
  if (error != 0) handle_loss(error);
  if (operation.kind != OperationKind::send) return complete_piece(static_cast<Rdma&>(operation), error);
  --sends_;
  const auto pool_held = context_.endpoint.lock();
  context_.send_buffers.give_back(static_cast<PacketBuffer&>(operation));
}

bool Link::accepted(ssize_t result) {
  if (result == -FI_EAGAIN) {
    stall();
  } else if (result < 0) {
    refused_ = true;
    handle_loss(static_cast<int>(-result));
  }
  return result >= 0;
}

void Link::stall() {
  const auto held = context_.endpoint.lock();
  if (!std::exchange(stalled_, true)) context_.stalled.push_back(this);
}

std::string Link::describe_peer() const { return base::format("rank {} on {}", static_cast<int>(process_), host()); }

/// A peer that is computing and one that cannot be reached look the same, so only the user or mpiexec can set a limit.
/// The link stays among the stalled ones meanwhile, since a provider that has no connections takes the hello and says
/// no more.
void Link::check_for_answer() {
  if (!answer_checked_at_ || !is_unanswered()) return;
  const auto now = base::Clock::now();
  polled_for_answer_ += std::min<base::Clock::duration>(now - *answer_checked_at_, longest_polling_gap);
  answer_checked_at_ = now;
  const auto explain = [&](std::chrono::seconds time) {
    return base::format(
        "has not answered for {} s. Unless it is busy outside MPI, {} cannot reach it: set "
        "STARLING_INTERFACE, or STARLING_FABRIC=off",
        time.count(), context_.endpoint.provider());
  };
  if (context_.connect_timeout && polled_for_answer_ >= *context_.connect_timeout) {
    lost_ = true;
    return report("it " + explain(*context_.connect_timeout));
  }
  if (polled_for_answer_ >= handshake_warning_delay && !std::exchange(warned_, true)) {
    const std::string warning = base::format("starling: rank {}: {} {}. STARLING_FABRIC_TIMEOUT would end such a job\n",
                                             context_.rank, describe_peer(), explain(handshake_warning_delay));
    std::fputs(warning.c_str(), stderr);
  }
  if (context_.connect_timeout || !warned_) stall();
}

bool Link::resume() {
  const auto held = lock();
  stalled_ = false;
  // Nobody else abandons the link to a peer that has sent only a hello, and has then finalised.
  if (!is_open() && job::has_ended(process_)) abandon();
  if (abandoned_) reorder_buffer_ = ReorderBuffer();
  check_for_answer();
  const bool posted = post_packets();
  return post_rdma() || posted;
}

bool Link::quiesce() {
  const auto held = lock();
  post_packets();
  if (lost_) return true;
  const bool in_progress = active_ || awaits_close_ack_ || owes_close_ack_;
  if (in_progress || sends_ == 0) {
    give_up_at_.reset();
    return !in_progress;
  }

  // Only a close_ack has yet to complete. The peer may have received it and exited, and a provider need not report
  // that.
  const auto now = base::Clock::now();
  if (!give_up_at_) give_up_at_ = now + peer_timeout;
  return now >= *give_up_at_;
}

void Link::handle_loss(int error) {
  check_send_buffers();
  if (!context_.quiescing && (active_ || (answer_checked_at_ && !is_open()))) report(library().describe(error));
  lost_ = true;
}

/// Ends the job, unless that tolerates failures.
void Link::report(std::string_view cause) {
  if (!std::exchange(reported_, true) && !tolerate_loss(process_, cause)) report_loss(process_, host(), cause);
}

void Link::abandon() {
  if (std::exchange(abandoned_, true)) return;
  lost_ = reported_ = true;
  active_ = false;
  const auto held = context_.endpoint.lock();
  if (is_open() && !refused_ && context_.endpoint.can_disconnect()) context_.endpoint.disconnect(address_);
  drop_unposted();
  if (sends_ > 0) context_.send_buffers.reclaim_from(*this);
  // A completion may yet name one that has been posted.
  rdma_.remove_if([](const Rdma& rdma) { return rdma.posted == 0; });
  for (Rdma& rdma : rdma_) rdma.region.reset();
  if (gave_out_keys_) context_.registrations.drop_all();
  stall();  // `resume` frees the rest.
}

std::optional<Card> Link::card() const {
  Card card;
  if (!fetch_card(process_, NetworkKind::fabric, std::as_writable_bytes(std::span(&card, 1)))) return std::nullopt;
  if (text_of(card.provider) != context_.endpoint.provider().substr(0, card.provider.size())) {
    report_disagreement(process_);
  }
  return card;
}

std::string Link::host() const { return std::string(text_of(card().value_or(Card{}).host)); }

}  // namespace starling::transport::fabric
