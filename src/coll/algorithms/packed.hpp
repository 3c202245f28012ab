// The packed form of a user's buffer, on which most algorithms work.
#pragma once

#include <algorithm>

#include "coll/algorithms/exchange.hpp"

namespace starling::coll {

/// A contiguous buffer that is in the right memory is its own packed form. Any other gets scratch memory, which `load`
/// packs into and `store` unpacks from.
class Packed {
 public:
  /// `place` is the buffer's device, or null for the host.
  Packed(Exchange& exchange, const Buffer& buffer, gpu::Device* place)
      : exchange_(exchange), buffer_(buffer), in_place_(is_packed(buffer, place)), scratch_(buffer.size(), place) {}

  /// For an operand or the result of a reduction.
  Packed(Exchange& exchange, const Buffer& buffer, const datatype::Reduction& reduction)
      : Packed(exchange, buffer, exchange.place_for(buffer, &reduction)) {}

  static bool is_packed(const Buffer& buffer, const gpu::Device* place) {
    return buffer.contiguous() && buffer.device == place;
  }

  Buffer bytes() { return in_place_ ? buffer_.part(0, buffer_.size()) : scratch_.all(); }

  Buffer load() { return in_place_ ? bytes() : load_scratch(); }

  void store() { store(bytes()); }

  /// Stores a result that may lie somewhere other than in `bytes()`.
  void store(const Buffer& result) {
    if (!in_place_ || result.address != buffer_.start()) exchange_.copy(result, buffer_);
  }

 private:
  [[gnu::noinline]] Buffer load_scratch() {
    const Buffer packed = scratch_.all();
    exchange_.copy(buffer_, packed);
    // The algorithm carries on, and may call a user's function.
    if (exchange_.failed() && !packed.device) std::ranges::fill(span_of(packed), std::byte{});
    return packed;
  }

  Exchange& exchange_;
  Buffer buffer_;
  bool in_place_;
  ScratchBuffer scratch_;
};

// NOLINTBEGIN(performance-unnecessary-value-param): the coroutine outlives its caller's arguments.
template <typename Algorithm>
Coroutine pack_and_run(Exchange& exchange, const Buffer send_buffer, const Buffer receive_buffer,
                       const datatype::Reduction& reduction, const Algorithm algorithm) {
  Packed input(exchange, send_buffer, reduction);
  Packed output(exchange, receive_buffer, reduction);
  co_await algorithm(input.load(), output.bytes());
  output.store();
}
// NOLINTEND(performance-unnecessary-value-param)

/// Runs a reduction's `algorithm(mine, result)` on the buffers' packed forms, which are on the host if the exchange has
/// a segment. Buffers that the CPU can work on cost no coroutine of their own.
template <typename Algorithm>
Coroutine on_packed(Exchange& exchange, const Buffer& send_buffer, const Buffer& receive_buffer,
                    const datatype::Reduction& reduction, const Algorithm& algorithm) {
  if (!send_buffer.addressable() || !receive_buffer.addressable()) {
    return pack_and_run(exchange, send_buffer, receive_buffer, reduction, algorithm);
  }
  return algorithm(Buffer::of_bytes(send_buffer.data(), send_buffer.size()),
                   Buffer::of_bytes(receive_buffer.data(), receive_buffer.size()));
}

}  // namespace starling::coll
