#include "rma/channel.hpp"

#include <cstring>

#include "rma/strips.hpp"

namespace starling::rma {
namespace {

/// Bytes of frames and answers that may be unconfirmed, counting so many for each frame itself.
constexpr std::uint64_t traffic_limit = 1 << 20;
constexpr std::uint64_t frame_cost = 64;

/// Bytes of a frame that are left for strips at the first try.
constexpr Bytes room_for_strips = 1024;

}  // namespace

base::Error refusal_by(int target) {
  return {ErrorClass::rma_range, base::format("an access went to memory that rank {} has not attached", target)};
}

class Channel::Operation final : public message::Request, public message::Observer {
 public:
  enum class Phase : std::uint8_t { unchecked, checking, checked, sending };

  Operation(base::Object& owner, const Access& given, Phase first)
      : Request(&owner, false),
        access(given),
        phase(first),
        types_{*given.target.type, *given.data.type, *given.result.type} {}

  void completed(const message::Outcome& /*outcome*/) override { finish(); }
  using Request::finish;

  void note_refusal(int target) { outcome_.error = std::make_unique<base::Error>(refusal_by(target)); }

  const Access access;
  Phase phase;
  bool long_put = false;
  Bytes position = 0;           ///< Of the next piece.
  Bytes piece = longest_piece;  ///< Halved whenever a piece has too many strips for a frame.

 private:
  std::array<Ref<const datatype::Datatype>, 3> types_;
};

Channel::Channel(message::Scope& scope, int rank, bool dynamic) : route_(scope, rank), dynamic_(dynamic) {}

Channel::~Channel() = default;

Ref<message::Request> Channel::issue(base::Object& owner, const Access& access, std::optional<Claim::Kind> claim) {
  using Phase = Operation::Phase;
  const auto held = route_.lock();
  if (claim && !locked_) lock(*claim);
  if (try_send_whole(access)) return {};
  auto operation = base::make<Operation>(owner, access, dynamic_ ? Phase::unchecked : Phase::sending);
  operations_.push_back(operation);
  pump();
  return operation;
}

Channel::Accesses Channel::issued() const {
  const auto held = route_.lock();
  return Accesses{retired_ + operations_.size()};
}

bool Channel::reached(Accesses mark) {
  const auto held = route_.lock();
  pump();
  return Accesses{retired_} >= mark;
}

Channel::Traffic Channel::lock(Claim::Kind kind) {
  const auto held = route_.lock();
  locked_ = true;
  return held_until_ = ask(Verb::lock, static_cast<std::uint8_t>(kind));
}

Channel::Traffic Channel::unlock() {
  const auto held = route_.lock();
  return std::exchange(locked_, false) ? ask(Verb::unlock) : confirm();
}

Channel::Traffic Channel::confirm() {
  const auto held = route_.lock();
  const Traffic asked = questions_.empty() ? confirmed_ : questions_.back().confirms;
  return asked == Traffic{sent_} ? asked : ask(Verb::ping);
}

bool Channel::reached(Traffic mark) const {
  const auto held = route_.lock();
  return confirmed_ >= mark;
}

bool Channel::take_refusal() {
  const auto held = route_.lock();
  return std::exchange(refused_, false);
}

void Channel::hear(const Heading& heading, std::span<const std::byte> payload) {
  const auto held = route_.lock();
  if (heading.verb == Verb::answer) return take_answer(payload);
  refused_ = true;
  check_failed_ |= Verb{heading.detail} == Verb::check;
}

void Channel::take_answer(std::span<const std::byte> payload) {
  if (questions_.empty() || (!payload.empty() && std::ssize(payload) != questions_.front().size)) {
    fail(ErrorClass::intern, "a one-sided frame answers no question");
  }
  const auto [confirms, operation, position, size] = questions_.front();
  questions_.pop_front();
  confirmed_ = confirms;
  if (operation) {
    payload.empty() ? operation->note_refusal(rank()) : datatype::unpack(payload, operation->access.result, position);
    if (position + size == operation->access.size()) operation->finish();
  }
  pump();
}

Channel::Traffic Channel::ask(Verb verb, std::uint8_t detail) {
  route_.send({.verb = verb, .detail = detail});
  sent_ += frame_cost;
  questions_.push_back({Traffic{sent_}});
  return Traffic{sent_};
}

/// Sends what may be sent, and forgets the operations that are complete.
void Channel::pump() {
  while (next_ < operations_.size() && confirmed_ >= held_until_) {
    const std::uint64_t unconfirmed = sent_ - static_cast<std::uint64_t>(confirmed_);
    if (unconfirmed >= traffic_limit / 2 && questions_.empty()) ask(Verb::ping);
    if (unconfirmed >= traffic_limit) break;
    if (send_piece(*operations_[next_])) ++next_;
  }
  for (; next_ > 0 && operations_.front()->complete(); --next_, ++retired_) {
    if (operations_.front()->long_put) ++sent_;  // An earlier question may have overtaken its data.
    operations_.pop_front();
  }
}

/// True if the operation has no more to send.
bool Channel::send_piece(Operation& operation) {
  using Phase = Operation::Phase;
  const Access& access = operation.access;
  const Bytes size = access.size();
  if (operation.phase == Phase::checked) {
    operation.phase = Phase::sending;
    if (std::exchange(check_failed_, false)) {
      operation.note_refusal(rank());
      operation.finish();
      return true;
    }
  }
  const Bytes most_data = route_.capacity() - room_for_strips;
  if (operation.phase == Phase::sending && size > most_data && access.target.contiguous() &&
      (access.verb == Verb::put || access.verb == Verb::get)) {
    send_long(operation);
    return true;
  }

  const bool checking = operation.phase == Phase::checking;
  Bytes piece = std::min({size - operation.position, operation.piece, checking ? longest_piece : most_data});
  Bytes operand_size = 0;
  for (;; operation.piece = piece /= 2) {
    if (operation.position + piece < size) piece -= piece % access.update.element().size;
    operand_size = checking ? 0 : access.operand_size(operation.position, piece);
    const std::size_t most_strips = (route_.capacity() - operand_size) / sizeof(Strip);
    if (cut_strips(access.target, operation.position, piece, most_strips, strips_)) break;
  }
  if (operation.phase == Phase::unchecked && piece < size) {
    operation.phase = Phase::checking;
    return false;
  }

  send_strips(checking ? Verb::check : access.verb, access, strips_, operation.position, operand_size);
  if (!checking && fetches(access.verb)) {
    sent_ += piece;
    questions_.push_back({Traffic{sent_}, &operation, operation.position, piece});
  }
  operation.position += piece;
  if (operation.position < size) return false;
  if (checking) {
    operation.phase = Phase::checked;
    operation.position = 0;
    held_until_ = ask(Verb::ping);
  } else if (!fetches(access.verb)) {
    operation.finish();
  }
  return !checking;
}

/// An update of one short run, with nothing ahead of it, needs no request (rma/fence-put-8B).
bool Channel::try_send_whole(const Access& access) {
  const Bytes size = access.size();
  if (fetches(access.verb) || !access.target.contiguous() || size > route_.capacity() - room_for_strips ||
      next_ < operations_.size() || confirmed_ < held_until_ ||
      sent_ - static_cast<std::uint64_t>(confirmed_) >= traffic_limit / 2) {
    return false;
  }
  const Strip strip{reinterpret_cast<Bytes>(access.target.data()), 0, static_cast<std::uint32_t>(size), 1};
  send_strips(access.verb, access, {&strip, 1}, 0, size);
  return true;
}

void Channel::send_strips(Verb verb, const Access& access, std::span<const Strip> strips, Bytes position,
                          Bytes operand_size) {
  const Update& update = access.update;
  const Heading heading{.strips = static_cast<std::uint32_t>(strips.size()),
                        .element = update.element(),
                        .verb = verb,
                        .detail = static_cast<std::uint8_t>(update.which())};
  const std::span bytes = std::as_bytes(strips);
  route_.send(heading, std::ssize(bytes) + operand_size, [&](std::span<std::byte> payload) {
    std::ranges::copy(bytes, payload.begin());
    if (operand_size > 0) access.pack_operand(position, payload.subspan(bytes.size()));
  });
  sent_ += frame_cost + bytes.size() + operand_size;
}

void Channel::send_long(Operation& operation) {
  const Access& access = operation.access;
  operation.long_put = access.verb == Verb::put;
  const Range range{reinterpret_cast<Bytes>(access.target.data()), access.size()};
  route_.send({.verb = operation.long_put ? Verb::long_put : Verb::long_get}, sizeof range,
              [&](std::span<std::byte> payload) { std::memcpy(payload.data(), &range, sizeof range); });
  sent_ += frame_cost;
  const Ref<message::Transfer> transfer = operation.long_put ? route_.make_send(Tag::long_put, access.data)
                                                             : route_.make_receive(Tag::long_get, access.result);
  transfer->report_to(operation);
  transfer->start();
}

}  // namespace starling::rma
