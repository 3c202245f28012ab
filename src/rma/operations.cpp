#include "rma/operations.hpp"

#include <algorithm>
#include <array>

#include "progress/engine.hpp"
#include "pt2pt/engine.hpp"
#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

using datatype::TypeFamily;

void require_fit(const Buffer& from, const char* source, const Buffer& to, const char* destination) {
  if (from.size() <= to.size()) return;
  fail(ErrorClass::truncate, "the {} buffer has {} bytes, but the {} buffer holds {}", source,
       base::grouped(from.size()), destination, base::grouped(to.size()));
}

void require_alike(const Buffer& buffer, const char* name, const Buffer& target, const Update& update) {
  const datatype::Element one = buffer.type->element();
  const datatype::Element other = target.type->element();
  const bool copies = update.which() == Operator::replace || update.which() == Operator::no_op;
  if (buffer.size() % other.size == 0 &&
      (copies || buffer.size() == 0 || (one.format == other.format && one.size == other.size))) {
    return;
  }
  fail(ErrorClass::type, "{} and target_datatype are not made of the same predefined datatype", name);
}

[[noreturn, gnu::cold]] void refuse_range(const WindowRegion& region, const Target& target, Bytes span) {
  fail(ErrorClass::rma_range,
       "the target buffer spans {} bytes from displacement {} (in units of {}), but the window of rank {} has {} bytes",
       base::grouped(span), target.displacement, region.unit, target.rank, base::grouped(region.size));
}

/// The range of a region that holds the target buffer, which is not empty. Its offset is negative if it overflows.
WindowRange span_in(const WindowRegion& region, const Target& target) {
  const datatype::Datatype& type = *target.buffer.type;
  const Bytes to_last = (target.buffer.count - 1) * type.extent();
  WindowRange span{};
  Bytes end = 0;
  const bool overflows = __builtin_add_overflow(type.true_extent(), std::abs(to_last), &span.size) ||
                         __builtin_mul_overflow(target.displacement, region.unit, &span.offset) ||
                         __builtin_add_overflow(span.offset, type.true_lower_bound(), &span.offset) ||
                         __builtin_add_overflow(span.offset, std::min<Bytes>(to_last, 0), &span.offset) ||
                         __builtin_add_overflow(span.offset, span.size, &end);
  return {overflows ? -1 : span.offset, span.size};
}

/// Where an access to a dynamic window goes.
struct AttachedTarget {
  Place place = Place::outside;
  gpu::Device* device = nullptr;  ///< Set only if one device has the whole span. It is the target's pointer.
};

AttachedTarget find_attached(const ExposedRanges& ranges, const RmaAccess& access, WindowRange span) {
  if (span.offset < 0) return {};
  if (const auto* range = ranges.find(span)) return {range->device ? Place::device : Place::host, range->device};
  // The gaps of the datatype, and what a short put leaves out, need not be attached.
  constexpr Bytes bytes_at_once = 64 * 1024;
  std::vector<StridedIovec> iovecs;
  Place place = Place::host;
  for (Bytes position = 0; position < access.size() && place != Place::outside; position += bytes_at_once) {
    make_iovecs(access.target, position, std::min(bytes_at_once, access.size() - position), bytes_at_once, iovecs);
    place = std::max(place, ranges.place_of(iovecs));
  }
  return {place};
}

/// Reports an access outside a dynamic window in the way that a target on another host would.
Pending refuse_later(Window& window, int rank) {
  class RefusedRequest final : public request::Request {
   public:
    RefusedRequest(Window& window, int rank) : Request(&window, State::complete) {
      outcome_.error = std::make_unique<base::Error>(refusal_by(rank));
    }
  };
  window.errors().note(rank, refusal_by(rank));
  return base::make<RefusedRequest>(window, rank);
}

Pending send_frames(Window& window, int rank, const RmaAccess& access, std::optional<LockMode> lock_mode) {
  Pending pending =
      window.channel_to(rank).issue(window, access, window.region(rank).control ? std::nullopt : lock_mode);
  // A long run of accesses must process the target's replies, or the accesses would only pile up.
  if (pending && !pending->complete()) progress::advance();
  progress::retry_refused_frames();
  return pending;
}

Pending enqueue(WorkQueue& queue, Window& window, int rank, const RmaAccess& access) try {
  return queue.issue({window, window_key(window.comm()), window.region(rank), rank, window.errors()}, access);
} catch (const gpu::Error&) {
  // The pieces that are in the queue must not write to the result buffer after the call has failed.
  queue.post();
  queue.complete();
  throw;
}

Pending perform_on_own_dynamic(Window& window, RmaAccess& access, WindowRange span) {
  const int rank = window.comm().rank();
  const auto [place, device] =
      window.attachments().check([&](const ExposedRanges& ranges) { return find_attached(ranges, access, span); });
  if (place == Place::outside) return refuse_later(window, rank);
  // Only the server can follow a datatype from one kind of memory into another.
  if ((place == Place::device && !device) || window.has_frames_in_flight(rank)) {
    return send_frames(window, rank, access, std::nullopt);
  }
  access.target.device = device;
  access.apply(window.own().addressable(), span);
  return {};
}

Pending perform_on_dynamic(Window& window, int rank, RmaAccess& access, WindowRange span,
                           std::optional<LockMode> lock_mode) {
  if (rank == window.comm().rank()) return perform_on_own_dynamic(window, access, span);
  WorkQueue* queue = window.queue_to(rank);
  if (!queue) return send_frames(window, rank, access, lock_mode);

  RegionControl& control = *window.region(rank).control;
  const auto map = [&](std::uintptr_t address, std::size_t size) { return queue->memory().map(address, size); };
  const std::optional<Place> place = control.attachments.check(
      map, [&](const ExposedRanges& ranges) { return find_attached(ranges, access, span).place; });
  if (place == Place::outside) return refuse_later(window, rank);
  std::byte* mapped = map(span.offset, span.size);
  if (place == Place::host && !mapped) return enqueue(*queue, window, rank, access);
  queue->complete();  // The other two ways must not overtake an accumulate in the queue.
  if (place != Place::host) return send_frames(window, rank, access, lock_mode);
  access.apply({reinterpret_cast<std::uintptr_t>(mapped) - span.offset, control.accumulate_locks}, span);
  return {};
}

Pending perform_on_device(Window& window, int rank, RmaAccess& access, WindowRange span,
                          std::optional<LockMode> lock_mode) {
  const bool is_ordered = access.opcode != Opcode::put && access.opcode != Opcode::get;
  const std::optional<DeviceRegion> mapped = window.device_region(rank, access.device());
  if (!mapped || (is_ordered && window.has_frames_in_flight(rank))) return send_frames(window, rank, access, lock_mode);
  access.target.device = mapped->device;
  access.apply({mapped->base, window.region(rank).control->accumulate_locks}, span);
  return {};
}

/// Counts an access for tools. A buffer is null for a direction in which the call moves nothing.
[[gnu::noinline]] void count(const Window& window, int rank, const Buffer* written, const Buffer* read) {
  pt2pt::Peer& peer = *pt2pt::peer_at(window.comm(), rank);
  const auto lock = peer.lock();
  if (written) peer.traffic().one_sided_written.add(written->size());
  if (read) peer.traffic().one_sided_read.add(read->size());
}

Pending perform(Window& window, const Target& target, RmaAccess&& access) try {
  const WindowRegion& region = window.region(target.rank);
  const bool empty = access.size() == 0;
  const bool dynamic = window.flavor() == Flavor::dynamic;
  WindowRange span{};
  if (!empty) {
    span = span_in(region, target);
    if (!dynamic && (span.offset < 0 || span.size > region.size - span.offset)) refuse_range(region, target, span.size);
    access.target.address = target.displacement * region.unit;
  }
  const std::optional<LockMode> lock_mode = window.epochs().check_access(target.rank);
  if (pt2pt::Traffic::has_readers()) [[unlikely]] {
    const bool writes = access.opcode != Opcode::get && access.update.which() != Operator::no_op;
    count(window, target.rank, writes ? &access.data : nullptr, fetches(access.opcode) ? &access.target : nullptr);
  }
  if (empty) return {};
  if (dynamic) return perform_on_dynamic(window, target.rank, access, span, lock_mode);
  if (region.base) {
    access.apply(region.addressable(), span);
    return {};
  }
  if (region.on_device) return perform_on_device(window, target.rank, access, span, lock_mode);
  WorkQueue* queue = window.queue_to(target.rank);
  return queue ? enqueue(*queue, window, target.rank, access) : send_frames(window, target.rank, access, lock_mode);
} catch (const gpu::Error& error) {
  window.errors().note_raised(target.rank, error);
  throw;
}

}  // namespace

namespace general {

Pending put(Window& window, const Target& target, const Buffer& data) {
  if (target.rank == pt2pt::no_process) return {};
  require_fit(data, "origin", target.buffer, "target");
  return perform(window, target, {.opcode = Opcode::put, .target = target.buffer, .data = data});
}

Pending get(Window& window, const Target& target, const Buffer& result) {
  if (target.rank == pt2pt::no_process) return {};
  require_fit(target.buffer, "target", result, "origin");
  return perform(window, target, {.opcode = Opcode::get, .target = target.buffer, .result = result});
}

Pending accumulate(Window& window, const Target& target, const Buffer& data, const datatype::Operation& operation) {
  if (target.rank == pt2pt::no_process) return {};
  const Update update(operation, target.buffer);
  if (update.which() == Operator::no_op) fail(ErrorClass::op, "op is MPI_NO_OP, which is only for calls that fetch");
  require_alike(data, "origin_datatype", target.buffer, update);
  require_fit(data, "origin", target.buffer, "target");
  return perform(window, target,
                 {.opcode = Opcode::accumulate, .target = target.buffer, .data = data, .update = update});
}

Pending get_accumulate(Window& window, const Target& target, const Buffer& data, const Buffer& result,
                       const datatype::Operation& operation) {
  if (target.rank == pt2pt::no_process) return {};
  const Update update(operation, target.buffer);
  require_alike(data, "origin_datatype", target.buffer, update);
  require_alike(result, "result_datatype", target.buffer, update);
  require_fit(data, "origin", target.buffer, "target");
  require_fit(target.buffer, "target", result, "result");
  return perform(window, target, {Opcode::get_accumulate, target.buffer, data, result, {}, update});
}

}  // namespace general

void refuse_derived_atom() { fail(ErrorClass::type, "datatype is derived, but it must be predefined"); }

Pending compare_and_swap(Window& window, const Target& target, const Buffer& data, const Buffer& expected,
                         const Buffer& result) {
  const TypeFamily family = data.type->element().family;
  if (data.type->derived() || family == TypeFamily::none || family == TypeFamily::floating_point ||
      family == TypeFamily::complex || family == TypeFamily::pair) {
    fail(ErrorClass::type, "datatype is {}, but it must be a predefined integer, logical or byte",
         data.type->name().empty() ? "derived" : data.type->name());
  }
  if (target.rank == pt2pt::no_process) return {};
  if (const Bytes offset = expected.on_device() || result.on_device() ? -1 : mapped_offset(window, target, data);
      offset >= 0) {
    const Bytes size = data.size();
    std::array<std::byte, 2 * sizeof(__int128_t)> operand;
    copy_data(data.data(), operand.data(), size);
    copy_data(expected.data(), &operand[size], size);
    Update().apply({Opcode::compare_and_swap, size, std::span(operand).first(2 * size), result.data()},
                   window.region(target.rank).addressable(), offset);
    return {};
  }
  return perform(window, target, {Opcode::compare_and_swap, target.buffer, data, result, expected});
}

}  // namespace starling::rma
