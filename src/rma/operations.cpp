#include "rma/operations.hpp"

#include <algorithm>
#include <array>

#include "datatype/scratch.hpp"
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

/// Reports an access that cannot be made in the way that a target on another host would.
Pending refuse_later(Window& window, int rank, const base::Error& error) {
  class RefusedRequest final : public request::Request {
   public:
    RefusedRequest(Window& window, const base::Error& error) : Request(&window, State::complete) {
      outcome_.error = std::make_unique<base::Error>(error);
    }
  };
  window.errors().note(rank, error);
  return base::make<RefusedRequest>(window, error);
}

[[gnu::cold]] Pending refuse_lost(Window& window, int rank) {
  return refuse_later(window, rank, window.lost().error_for(rank));
}

Pending apply_directly(Window& window, int rank, const RmaAccess& access, AddressableRegion region, WindowRange span) {
  const Window::DirectAccess direct(window, rank);
  if (!direct) return refuse_lost(window, rank);
  access.apply(region, span);
  return {};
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
  return queue.issue({window, window_key(window.comm()), window.region(rank), rank, window.errors(), window.lost()},
                     access);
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
  if (place == Place::outside) return refuse_later(window, rank, refusal_by(rank));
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
  const std::optional<Place> place =
      control.attachments.check(window.comm().group()[rank], map,
                                [&](const ExposedRanges& ranges) { return find_attached(ranges, access, span).place; });
  if (place == Place::outside) return refuse_later(window, rank, refusal_by(rank));
  std::byte* mapped = map(span.offset, span.size);
  if (place == Place::host && !mapped) return enqueue(*queue, window, rank, access);
  queue->complete();  // The other two ways must not overtake an accumulate in the queue.
  if (place != Place::host) return send_frames(window, rank, access, lock_mode);
  return apply_directly(window, rank, access,
                        {reinterpret_cast<std::uintptr_t>(mapped) - span.offset, control.accumulate_locks}, span);
}

Pending perform_on_device(Window& window, int rank, RmaAccess& access, WindowRange span,
                          std::optional<LockMode> lock_mode) {
  if (!is_accumulate(access.opcode) || !window.has_frames_in_flight(rank)) {
    const Window::DirectAccess direct(window, rank);
    if (const std::optional<DeviceRegion> mapped =
            direct ? window.device_region(rank, access.device()) : std::nullopt) {
      access.target.device = mapped->device;
      access.apply({mapped->base, window.region(rank).control->accumulate_locks}, span);
      return {};
    }
  }
  return send_frames(window, rank, access, lock_mode);
}

/// Whether the target's lock is held, where `lock_mode` says that the access must take it. This asks for the lock.
bool has_lock(Window& window, int rank, std::optional<LockMode> lock_mode) {
  if (!lock_mode || window.region(rank).control) return true;
  OriginChannel& channel = window.channel_to(rank);
  return channel.reached(channel.lock(*lock_mode));
}

/// There is no other way for these, so the call waits for the connection and the lock. An access to an on-node rank
/// also waits for its result, because a flush of mapped memory waits for nothing.
Pending update_words(Window& window, int rank, const RmaAccess& access, std::optional<LockMode> lock_mode) {
  AdapterRoutes& adapters = *window.adapters();
  if (!has_lock(window, rank, lock_mode)) {
    OriginChannel& channel = window.channel_to(rank);
    await(channel, channel.lock(lock_mode.value_or(LockMode::shared)));
  }
  adapters.connect(rank);
  Pending pending = adapters.issue(window, rank, access);
  if (!window.region(rank).control) return pending;
  adapters.complete(rank, FlushCompletion::remote);
  window.errors().raise(rank);
  return {};
}

Pending perform_on_host(Window& window, int rank, const RmaAccess& access, WindowRange span,
                        std::optional<LockMode> lock_mode);

/// For an accumulate that the adapters cannot take whole. Each run is an access of its own, on copies in host memory.
Pending update_run_by_run(Window& window, int rank, const RmaAccess& access, std::optional<LockMode> lock_mode) {
  ScratchBuffer data(access.data.size());
  ScratchBuffer expected(access.expected.size());
  ScratchBuffer result(fetches(access.opcode) ? access.size() : 0);
  datatype::pack(access.data, 0, data.bytes());
  datatype::pack(access.expected, 0, expected.bytes());
  const auto part_of = [](ScratchBuffer& all, Bytes position, Bytes size) {
    return all.part(position, std::clamp<Bytes>(std::ssize(all.bytes()) - position, 0, size));
  };
  Bytes position = 0;
  for_each_run(access.target, access.size(), [&](WindowRange run) {
    const RmaAccess part{access.opcode,
                         Buffer::of_bytes(run.offset, run.size, nullptr),
                         part_of(data, position, run.size),
                         part_of(result, position, run.size),
                         expected.all(),
                         access.update};
    if (const Pending pending = perform_on_host(window, rank, part, run, lock_mode)) {
      if (const request::Outcome outcome = pending->wait_for_outcome(); outcome.error)
        throw base::Error(*outcome.error);
    }
    position += run.size;
    return true;
  });
  datatype::unpack(result.bytes(), access.result, 0);
  return {};
}

Pending perform_on_host(Window& window, int rank, const RmaAccess& access, WindowRange span,
                        std::optional<LockMode> lock_mode) {
  const WindowRegion& region = window.region(rank);
  if (region.uses_adapter_atomics && is_accumulate(access.opcode)) [[unlikely]] {
    const WordShare words = words_among(access, region.remote_base);
    if (words == WordShare::all && !access.device()) return update_words(window, rank, access, lock_mode);
    if (words != WordShare::none) return update_run_by_run(window, rank, access, lock_mode);
  }
  if (region.base) return apply_directly(window, rank, access, region.addressable(), span);
  if (WorkQueue* queue = window.queue_to(rank)) return enqueue(*queue, window, rank, access);
  // Until the link is open and the lock is held, the target is needed anyway, and frames wait for both.
  AdapterRoutes* adapters = window.adapters();
  if (adapters && !is_accumulate(access.opcode) && adapters->suits(rank, access) && has_lock(window, rank, lock_mode)) {
    return adapters->issue(window, rank, access);
  }
  return send_frames(window, rank, access, lock_mode);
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
  if (window.lost().has(target.rank)) return refuse_lost(window, target.rank);
  if (empty) return {};
  if (dynamic) return perform_on_dynamic(window, target.rank, access, span, lock_mode);
  if (region.on_device) return perform_on_device(window, target.rank, access, span, lock_mode);
  return perform_on_host(window, target.rank, access, span, lock_mode);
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
      offset >= 0 && !window.region(target.rank).uses_adapter_atomics) {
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
