#include "rma/origin_channel.hpp"

#include <cstring>

#include "datatype/scratch.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

/// At most `traffic_limit` bytes of frames and replies may be unconfirmed. Each frame counts as `frame_cost` bytes plus
/// its payload.
constexpr std::uint64_t traffic_limit = 1 << 20;
constexpr std::uint64_t frame_cost = 64;

/// The first attempt to fill a frame leaves this many bytes for iovecs.
constexpr Bytes bytes_for_iovecs = 1024;

}  // namespace

class OriginChannel::AccessRequest final : public request::Request, public pt2pt::TransferObserver {
 public:
  enum class CheckPhase : std::uint8_t { unchecked, checking, checked, sending };

  AccessRequest(base::Object& owner, OriginChannel& channel, const RmaAccess& given, CheckPhase first)
      : Request(&owner, false),
        access(given),
        phase(first),
        end(given.size()),
        channel_(channel),
        types_{*given.target.type, *given.data.type, *given.result.type} {}

  void completed(const request::Outcome& outcome) override {
    if (outcome.error) note_error(*outcome.error);
    finish();
  }
  using Request::finish;

  void note_error(const base::Error& error) {
    channel_.errors_.note(channel_.rank(), error);
    if (!outcome_.error) outcome_.error = std::make_unique<base::Error>(error);
  }

  void deliver(std::span<const std::byte> data, Bytes offset) try {
    datatype::unpack(data, access.result, offset);
  } catch (const gpu::Error& error) {
    note_error(error);
  }

  /// Sends no more pieces. The request still waits for the replies to those that it has sent.
  void give_up(const base::Error& error) {
    note_error(error);
    end = position;
    if (!fetches(access.opcode) || answered == end) finish();
  }

  const RmaAccess access;
  CheckPhase phase;
  Bytes end;           ///< Where the last piece ends in the packed data.
  Bytes answered = 0;  ///< Where the last reply ended.
  bool long_put = false;
  Ref<pt2pt::Transfer> transfer;  ///< Set for a long put or get.
  Bytes position = 0;             ///< Where the next piece starts in the packed data.
  Bytes piece = longest_piece;    ///< Halved whenever a piece has too many iovecs for a frame.

 private:
  OriginChannel& channel_;
  std::array<Ref<const datatype::Datatype>, 3> types_;
};

OriginChannel::OriginChannel(pt2pt::PointToPointComm& comm, int rank, bool dynamic, AccessErrors& errors)
    : target_(comm, rank), errors_(errors), dynamic_(dynamic) {}

OriginChannel::~OriginChannel() = default;

Ref<request::Request> OriginChannel::issue(base::Object& owner, const RmaAccess& access,
                                           std::optional<LockMode> lock_mode) {
  using CheckPhase = AccessRequest::CheckPhase;
  const auto held = target_.lock();
  if (loss_) [[unlikely]] {
    auto request = base::make<AccessRequest>(owner, *this, access, CheckPhase::sending);
    request->give_up(*loss_);
    return request;
  }
  if (lock_mode && !locked_) lock(*lock_mode);
  if (try_send_whole(access)) return {};
  auto request =
      base::make<AccessRequest>(owner, *this, access, dynamic_ ? CheckPhase::unchecked : CheckPhase::sending);
  requests_.push_back(request);
  send_queued();
  return request;
}

OriginChannel::AccessCount OriginChannel::issued() const {
  const auto held = target_.lock();
  return AccessCount{retired_ + requests_.size()};
}

bool OriginChannel::reached(AccessCount position) {
  const auto held = target_.lock();
  send_queued();
  return AccessCount{retired_} >= position;
}

OriginChannel::BytePosition OriginChannel::lock(LockMode mode) {
  const auto held = target_.lock();
  if (std::exchange(locked_, true)) return blocked_until_;
  return blocked_until_ = send_control(Opcode::lock, static_cast<std::uint8_t>(mode));
}

OriginChannel::BytePosition OriginChannel::unlock() {
  const auto held = target_.lock();
  return std::exchange(locked_, false) ? send_control(Opcode::unlock) : confirm();
}

OriginChannel::BytePosition OriginChannel::confirm() {
  const auto held = target_.lock();
  const BytePosition requested = expected_replies_.empty() ? confirmed_ : expected_replies_.back().confirms;
  return requested == BytePosition{sent_} ? requested : send_control(Opcode::ping);
}

bool OriginChannel::reached(BytePosition position) const {
  const auto held = target_.lock();
  return confirmed_ >= position || loss_;
}

bool OriginChannel::settled() const {
  const auto held = target_.lock();
  return requests_.empty() && confirmed_ == BytePosition{sent_};
}

void OriginChannel::send_failure_notice(ExposureEnd end, std::string_view sentence) {
  const auto held = target_.lock();
  target_.send({.opcode = Opcode::failure_notice, .detail = static_cast<std::uint8_t>(end)}, sentence);
  sent_ += frame_cost;
}

void OriginChannel::abandon(const base::Error& error) {
  const auto held = target_.lock();
  if (loss_) return;
  loss_ = error;
  if (confirmed_ != BytePosition{sent_}) errors_.note(rank(), error);
  expected_replies_.clear();
  next_ = requests_.size();
  for (const Ref<AccessRequest>& request : requests_) {
    if (request->complete()) continue;
    request->note_error(error);
    request->transfer ? request->transfer->cancel() : request->finish();
  }
}

void OriginChannel::handle_frame(const RmaHeader& header, std::span<const std::byte> payload) {
  const auto held = target_.lock();
  if (loss_) return;
  if (header.opcode == Opcode::reply) return handle_reply(payload);
  last_refusal_ = payload.empty() ? refusal_by(rank()) : failure_at(rank(), payload);
  errors_.note(rank(), *last_refusal_);
  check_failed_ |= Opcode{header.detail} == Opcode::check;
}

void OriginChannel::handle_reply(std::span<const std::byte> payload) {
  if (expected_replies_.empty() || (!payload.empty() && std::ssize(payload) != expected_replies_.front().size)) {
    fail(ErrorClass::intern, "a one-sided frame is a reply that nothing expects");
  }
  const auto [confirms, request, position, size] = expected_replies_.front();
  expected_replies_.pop_front();
  confirmed_ = confirms;
  if (request) {
    payload.empty() ? request->note_error(last_refusal_.value_or(refusal_by(rank())))
                    : request->deliver(payload, position);
    request->answered = position + size;
    if (request->answered == request->end) request->finish();
  }
  send_queued();
}

OriginChannel::BytePosition OriginChannel::send_control(Opcode opcode, std::uint8_t detail) {
  if (loss_) return confirmed_;
  target_.send({.opcode = opcode, .detail = detail});
  sent_ += frame_cost;
  expected_replies_.push_back({BytePosition{sent_}});
  return BytePosition{sent_};
}

/// Sends what may be sent, and drops the requests that are complete.
void OriginChannel::send_queued() {
  while (next_ < requests_.size() && confirmed_ >= blocked_until_) {
    const std::uint64_t unconfirmed = sent_ - static_cast<std::uint64_t>(confirmed_);
    if (unconfirmed >= traffic_limit / 2 && expected_replies_.empty()) send_control(Opcode::ping);
    if (unconfirmed >= traffic_limit) break;
    if (send_piece(*requests_[next_])) ++next_;
  }
  for (; next_ > 0 && requests_.front()->complete(); --next_, ++retired_) {
    // An earlier ping may have overtaken a long put's data, so the put needs a new confirmation.
    if (requests_.front()->long_put) ++sent_;
    requests_.pop_front();
  }
}

/// Returns true if the request has no more to send.
bool OriginChannel::send_piece(AccessRequest& request) try {
  using CheckPhase = AccessRequest::CheckPhase;
  const RmaAccess& access = request.access;
  const Bytes size = access.size();
  if (request.phase == CheckPhase::checked) {
    request.phase = CheckPhase::sending;
    if (std::exchange(check_failed_, false)) {
      request.give_up(refusal_by(rank()));
      return true;
    }
  }
  const Bytes most_data = target_.capacity() - bytes_for_iovecs;
  if (request.phase == CheckPhase::sending && size > most_data && access.target.contiguous() &&
      (access.opcode == Opcode::put || access.opcode == Opcode::get)) {
    send_long(request);
    return true;
  }

  const bool checking = request.phase == CheckPhase::checking;
  Bytes piece = std::min({size - request.position, request.piece, checking ? longest_piece : most_data});
  Bytes operand_size = 0;
  for (;; request.piece = piece /= 2) {
    if (request.position + piece < size) piece -= piece % access.update.element().size;
    operand_size = checking ? 0 : access.operand_size(request.position, piece);
    const std::size_t most_iovecs = (target_.capacity() - operand_size) / sizeof(StridedIovec);
    if (make_iovecs(access.target, request.position, piece, most_iovecs, iovecs_)) break;
  }
  if (request.phase == CheckPhase::unchecked && piece < size) {
    request.phase = CheckPhase::checking;
    return false;
  }

  send_iovecs(checking ? Opcode::check : access.opcode, access, iovecs_, request.position, operand_size);
  if (!checking && fetches(access.opcode)) {
    sent_ += piece;
    expected_replies_.push_back({BytePosition{sent_}, &request, request.position, piece});
  }
  request.position += piece;
  if (request.position < size) return false;
  if (checking) {
    request.phase = CheckPhase::checked;
    request.position = 0;
    blocked_until_ = send_control(Opcode::ping);
  } else if (!fetches(access.opcode)) {
    request.finish();
  }
  return !checking;
} catch (const gpu::Error& error) {
  request.give_up(error);
  return true;
}

/// A short contiguous put or accumulate, with nothing queued ahead of it, needs no request (rma/fence-put-8B).
bool OriginChannel::try_send_whole(const RmaAccess& access) {
  const Bytes size = access.size();
  if (fetches(access.opcode) || !access.target.contiguous() || size > target_.capacity() - bytes_for_iovecs ||
      next_ < requests_.size() || confirmed_ < blocked_until_ ||
      sent_ - static_cast<std::uint64_t>(confirmed_) >= traffic_limit / 2) {
    return false;
  }
  const StridedIovec iovec{static_cast<Bytes>(access.target.start()), 0, static_cast<std::uint32_t>(size), 1};
  send_iovecs(access.opcode, access, {&iovec, 1}, 0, size);
  return true;
}

void OriginChannel::send_iovecs(Opcode opcode, const RmaAccess& access, std::span<const StridedIovec> iovecs,
                                Bytes position, Bytes operand_size) {
  const Update& update = access.update;
  const RmaHeader header{.iovecs = static_cast<std::uint32_t>(iovecs.size()),
                         .element = update.element(),
                         .opcode = opcode,
                         .detail = static_cast<std::uint8_t>(update.which())};
  const std::span bytes = std::as_bytes(iovecs);
  // An operand on a GPU is fetched before the frame is reserved, which could not be undone if the driver failed.
  const bool staged = access.data.device || access.expected.device;
  ScratchBuffer staging(operand_size);
  if (staged) access.pack_operand(position, staging.bytes());
  target_.send(header, std::ssize(bytes) + operand_size, [&](std::span<std::byte> payload) {
    std::ranges::copy(bytes, payload.begin());
    if (operand_size == 0) return;
    const std::span operand = payload.subspan(bytes.size());
    staged ? copy_data(staging.bytes().data(), operand.data(), operand_size) : access.pack_operand(position, operand);
  });
  sent_ += frame_cost + bytes.size() + operand_size;
}

void OriginChannel::send_long(AccessRequest& request) {
  const RmaAccess& access = request.access;
  request.long_put = access.opcode == Opcode::put;
  const WindowRange range{static_cast<Bytes>(access.target.start()), access.size()};
  target_.send({.opcode = request.long_put ? Opcode::long_put : Opcode::long_get}, sizeof range,
               [&](std::span<std::byte> payload) { std::memcpy(payload.data(), &range, sizeof range); });
  sent_ += frame_cost;
  request.transfer = request.long_put ? target_.make_send(WindowTag::long_put, access.data)
                                      : target_.make_receive(WindowTag::long_get, access.result);
  request.transfer->report_to(request);
  request.transfer->start();
}

}  // namespace starling::rma
