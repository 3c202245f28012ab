#include "rma/server.hpp"

#include <cstring>

#include "coll/slice.hpp"
#include "datatype/scratch.hpp"
#include "job/failures.hpp"
#include "pt2pt/faults.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

void require_valid(bool valid) {
  if (!valid) fail(ErrorClass::intern, "a one-sided frame is damaged");
}

/// An empty sentence says that the frame reached outside the window.
void refuse(const WindowPeer& origin, Opcode opcode, std::string_view sentence = {}) {
  origin.send({.opcode = Opcode::refusal, .detail = static_cast<std::uint8_t>(opcode)}, sentence);
  if (fetches(opcode)) origin.send({.opcode = Opcode::reply});
}

/// A send does not learn that its receive has failed, so this tells the origin of a long put. It deletes itself.
class LongPutObserver final : public pt2pt::TransferObserver {
 public:
  explicit LongPutObserver(const WindowPeer& origin) : origin_(origin) {}

  void completed(const request::Outcome& outcome) override {
    if (outcome.error) refuse(origin_, Opcode::long_put, outcome.error->what());
    delete this;
  }

 private:
  WindowPeer origin_;
};

/// The memory has been detached. That is the program's mistake, unless a failure has kept it from synchronising.
void fail_long_transfer(const WindowPeer& origin, Opcode opcode, Bytes size) {
  const base::Error error(
      ErrorClass::rma_range,
      base::format("memory was detached from a window while its rank {} was using it", origin.rank()));
  if (!progress::has_faults()) throw base::Error(error);
  if (opcode == Opcode::long_get) {
    const Ref<pt2pt::Transfer> send =
        origin.make_send(WindowTag::long_get, Buffer::of_bytes(std::uintptr_t{0}, size, nullptr));
    return static_cast<pt2pt::Send&>(*send).start_failed(error);
  }
  origin.make_receive(WindowTag::long_put, {})->start();  // It takes none of the data.
  refuse(origin, opcode);
}

}  // namespace

void wake(pt2pt::PointToPointComm& comm, const WindowLock::WakeList& to_wake) {
  for (const int rank : to_wake) WindowPeer(comm, rank).send({.opcode = Opcode::wake});
}

void Server::serve(const RmaHeader& header, std::span<const std::byte> payload) {
  const WindowPeer origin(comm_, header.sender, pt2pt::Departure::end_of_turn);
  switch (header.opcode) {
    case Opcode::put:
    case Opcode::get:
    case Opcode::accumulate:
    case Opcode::get_accumulate:
    case Opcode::compare_and_swap:
    case Opcode::check:
      return access(origin, header, payload);
    case Opcode::long_put:
    case Opcode::long_get:
      return start_long_transfer(origin, header.opcode, payload);
    case Opcode::ping:
      return origin.send({.opcode = Opcode::reply});
    case Opcode::lock:
      require_valid(header.detail <= static_cast<int>(LockMode::shared_with_other_locks));
      require_valid(!waiters_.contains(header.sender) && !holders_.contains(header.sender));
      if (!window_lock_.request({.rank = header.sender, .mode = LockMode{header.detail}, .through_target = true},
                                host_lock_.load(std::memory_order_acquire))) {
        waiters_.insert(header.sender);
        return;
      }
      holders_.insert(header.sender);
      return origin.send({.opcode = Opcode::reply});
    case Opcode::unlock: {
      require_valid(holders_.erase(header.sender) == 1);
      WindowLock::WakeList to_wake;
      window_lock_.release(header.sender, to_wake);
      wake(comm_, to_wake);
      return origin.send({.opcode = Opcode::reply});
    }
    case Opcode::wake:
      return report_granted_locks();
    default:
      require_valid(false);
  }
}

void Server::access(const WindowPeer& origin, const RmaHeader& header, std::span<const std::byte> payload) {
  const Opcode opcode = header.opcode;
  require_valid(header.iovecs > 0 && header.iovecs <= payload.size() / sizeof(StridedIovec));
  iovecs_.resize(header.iovecs);
  std::memcpy(iovecs_.data(), payload.data(), header.iovecs * sizeof(StridedIovec));
  const std::span operand = payload.subspan(header.iovecs * sizeof(StridedIovec));
  Bytes size = 0;
  for (const StridedIovec& iovec : iovecs_) {
    require_valid(iovec.length <= longest_piece && iovec.size() <= longest_piece);
    size += iovec.size();
  }

  std::optional<DeviceIovecs> on_device;
  const Place place = memory_.check([&](const ExposedRanges& ranges) {
    const Place found = ranges.place_of(iovecs_);
    if (found == Place::device && opcode != Opcode::check) on_device.emplace(region_, ranges, iovecs_);
    return found;
  });
  if (place == Place::outside) return refuse(origin, opcode);
  if (opcode == Opcode::check) return;
  require_valid(size <= origin.capacity());
  if (opcode == Opcode::get) {
    if (on_device) return execute_and_reply(origin, {opcode, size, {}, nullptr}, Update(), on_device);
    origin.send({.opcode = Opcode::reply}, size, [&](coll::Span to) { gather(region_.base, iovecs_, to.data()); });
    return;
  }
  const Update update = opcode == Opcode::put ? Update() : Update(Operator{header.detail}, header.element);
  require_valid(opcode == Opcode::put ? std::ssize(operand) == size
                : opcode == Opcode::compare_and_swap
                    ? std::ssize(operand) == 2 * size && update.which() == Operator::replace
                    : std::ssize(operand) <= size && operand.size() % update.element().size == 0);
  execute_and_reply(origin, {opcode, size, operand, nullptr}, update, on_device);
}

/// This provides the piece's place for the fetched data.
void Server::execute_and_reply(const WindowPeer& origin, Piece piece, const Update& update,
                               const std::optional<DeviceIovecs>& on_device) try {
  ScratchBuffer fetched(fetches(piece.opcode) ? piece.size : 0);
  piece.fetched = fetched.bytes().data();
  on_device ? on_device->execute(piece, update) : execute(piece, update, region_, iovecs_);
  if (!piece.fetched) return;
  origin.send({.opcode = Opcode::reply}, piece.size,
              [&](coll::Span to) { std::ranges::copy(fetched.bytes(), to.begin()); });
} catch (const gpu::Error& error) {
  refuse(origin, piece.opcode, error.what());
}

/// The origin has already checked the range. Its half of the transfer is under way, so this frame cannot be refused.
void Server::start_long_transfer(const WindowPeer& origin, Opcode opcode, std::span<const std::byte> payload) {
  WindowRange range{};
  require_valid(payload.size() == sizeof range);
  std::memcpy(&range, payload.data(), sizeof range);
  const std::optional<Buffer> bytes = memory_.check([&](const ExposedRanges& ranges) {
    const ExposedRanges::Range* found = ranges.find(range);
    return found ? std::optional(Buffer::of_bytes(region_.base + range.offset, range.size, found->device))
                 : std::nullopt;
  });
  if (!bytes) return fail_long_transfer(origin, opcode, range.size);
  if (opcode == Opcode::long_get) return start(origin.make_send(WindowTag::long_get, *bytes));
  const Ref<pt2pt::Transfer> receive = origin.make_receive(WindowTag::long_put, *bytes);
  if (bytes->device) receive->report_to(*new LongPutObserver(WindowPeer(comm_, origin.rank())));
  start(receive);
}

void Server::start(Ref<pt2pt::Transfer> transfer) {
  transfer->start();
  if (!job::tolerates_failures()) return;
  while (!long_transfers_.empty() && long_transfers_.front()->complete()) long_transfers_.pop_front();
  long_transfers_.push_back(std::move(transfer));
}

void Server::forget(int origin) {
  waiters_.erase(origin);
  holders_.erase(origin);
  report_granted_locks();
}

std::deque<Ref<pt2pt::Transfer>> Server::stop() {
  for (const int rank : std::exchange(waiters_, {})) WindowPeer(comm_, rank).send({.opcode = Opcode::left});
  return std::exchange(long_transfers_, {});
}

void Server::report_granted_locks() {
  std::erase_if(waiters_, [this](int rank) {
    if (!window_lock_.held_by(rank)) return false;
    holders_.insert(rank);
    WindowPeer(comm_, rank).send({.opcode = Opcode::reply});
    return true;
  });
}

}  // namespace starling::rma
