// The standard's one-sided communication calls. Each returns a request that completes when the origin's buffers may be
// reused, or null if they may be already. A call that throws has done nothing, unless a GPU's driver has failed.
//
// An access between contiguous host buffers whose target is mapped here is inlined into its entry point. It allocates
// nothing, makes no system call, and runs a locked instruction only to accumulate. Every other access takes the general
// path, and so does every mistake. That path is given copies of the arguments, so that the originals can stay in
// registers.
#pragma once

#include <atomic>

#include "progress/engine.hpp"
#include "pt2pt/traffic.hpp"
#include "rma/window.hpp"

namespace starling::rma {

/// Where in a window an access goes. The rank may be no_process, and the buffer has no address.
struct Target {
  int rank;
  Bytes displacement;
  Buffer buffer;
};

using Pending = Ref<request::Request>;

namespace general {
Pending put(Window& window, const Target& target, const Buffer& data);
Pending get(Window& window, const Target& target, const Buffer& result);
Pending accumulate(Window& window, const Target& target, const Buffer& data, const datatype::Operation& operation);
Pending get_accumulate(Window& window, const Target& target, const Buffer& data, const Buffer& result,
                       const datatype::Operation& operation);
}  // namespace general

/// Returns the offset of the target's bytes in its region, if the access can take the fast path, and then checks the
/// epoch. Returns a negative number otherwise. `origin` is the buffer that the data comes from or goes to.
[[gnu::always_inline]] inline Bytes mapped_offset(Window& window, const Target& target, const Buffer& origin) {
  if (target.rank == pt2pt::no_process) return -1;
  const WindowRegion& region = window.region(target.rank);
  const Bytes size = target.buffer.size();
  Bytes offset = 0;
  if (size == 0 || origin.size() != size || !origin.addressable() || !target.buffer.contiguous() ||
      __builtin_mul_overflow(target.displacement, region.unit, &offset) ||
      __builtin_add_overflow(offset, target.buffer.type->true_lower_bound(), &offset) || offset < 0 ||
      size > region.inline_limit() - offset || pt2pt::Traffic::has_readers()) [[unlikely]] {
    return -1;
  }
  window.epochs().check_access(target.rank);
  return offset;
}

[[gnu::always_inline]] inline Pending put(Window& window, const Target& target, const Buffer& data) {
  const Bytes offset = mapped_offset(window, target, data);
  if (offset < 0) return general::put(window, Target(target), Buffer(data));
  copy_data(data.data(), window.region(target.rank).base + offset, target.buffer.size());
  return {};
}

[[gnu::always_inline]] inline Pending get(Window& window, const Target& target, const Buffer& result) {
  const Bytes offset = mapped_offset(window, target, result);
  if (offset < 0) return general::get(window, Target(target), Buffer(result));
  copy_data(window.region(target.rank).base + offset, result.data(), target.buffer.size());
  return {};
}

/// Takes the fast path for an accumulate, unless it returns false. `result` is null if the call does not fetch.
[[gnu::always_inline]] inline bool try_accumulate_mapped(Window& window, const Target& target, const Buffer& data,
                                                         const Buffer* result, const datatype::Operation& operation) {
  const auto matches = [&](const Buffer& buffer) {
    return buffer.type == target.buffer.type && buffer.count == target.buffer.count && !buffer.on_device();
  };
  const Bytes size = target.buffer.size();
  const bool only_fetches = Operator{operation.handle()} == Operator::no_op;
  if (target.rank == pt2pt::no_process || size > longest_locked_piece || (only_fetches ? !result : !matches(data)) ||
      (result && (!matches(*result) || result->address == data.address))) [[unlikely]] {
    return false;
  }
  const Update update(operation, target.buffer);
  const Bytes offset = mapped_offset(window, target, target.buffer);
  if (offset < 0 || window.region(target.rank).uses_adapter_atomics) return false;
  update.apply({.opcode = result ? Opcode::get_accumulate : Opcode::accumulate,
                .size = size,
                .operand = {data.data(), static_cast<std::size_t>(only_fetches ? 0 : size)},
                .fetched = result ? result->data() : nullptr},
               window.region(target.rank).addressable(), offset);
  return true;
}

[[gnu::always_inline]] inline Pending accumulate(Window& window, const Target& target, const Buffer& data,
                                                 const datatype::Operation& operation) {
  if (try_accumulate_mapped(window, target, data, nullptr, operation)) return {};
  return general::accumulate(window, Target(target), Buffer(data), operation);
}

/// With MPI_NO_OP, `data` is empty.
[[gnu::always_inline]] inline Pending get_accumulate(Window& window, const Target& target, const Buffer& data,
                                                     const Buffer& result, const datatype::Operation& operation) {
  if (try_accumulate_mapped(window, target, data, &result, operation)) return {};
  return general::get_accumulate(window, Target(target), Buffer(data), Buffer(result), operation);
}

[[noreturn, gnu::cold]] void refuse_derived_atom();

// In these, each buffer is one element of the same datatype, which must be predefined.
[[gnu::always_inline]] inline Pending fetch_and_op(Window& window, const Target& target, const Buffer& data,
                                                   const Buffer& result, const datatype::Operation& operation) {
  if (result.type->derived()) refuse_derived_atom();
  return get_accumulate(window, target, data, result, operation);
}
Pending compare_and_swap(Window& window, const Target& target, const Buffer& data, const Buffer& expected,
                         const Buffer& result);

/// Turns the result of a call into a request that is never null, for MPI_Rput and the like.
inline Pending as_request(Window& window, Pending pending) {
  if (pending) return pending;
  std::atomic_thread_fence(std::memory_order_acq_rel);  // A get's loads must not see what a later put brings about.
  // Waiting for a complete request does not poll, and the program may be polling memory that another origin is to
  // change.
  progress::poll();
  return base::make<request::CompleteRequest>(&window);
}

}  // namespace starling::rma
