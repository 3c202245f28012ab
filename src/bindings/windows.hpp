// Windows' handles, the arguments of one-sided calls, and the attributes that every window has.
#pragma once

#include <optional>

#include "bindings/buffers.hpp"
#include "bindings/locating.hpp"
#include "bindings/ranks.hpp"
#include "rma/operations.hpp"

namespace starling::bindings {

using rma::Window;

template <>
struct Handles<Window> {
  using CHandle = MPI_Win;
  static constexpr HandleInfo info{base::Kind::window, ErrorClass::win, 272, "MPI_WIN_NULL", "window"};
  static Window* predefined(std::uint64_t) { return nullptr; }
};

inline Bytes to_unit(Argument<Bytes> unit) {
  if (unit.value <= 0) refuse(ErrorClass::disp, unit.name(), unit.value, "it must be positive");
  return unit.value;
}

/// Any address is valid if the size is 0.
void* to_window_base(Argument<void*> base, Bytes size);

/// The memory that a window is to expose. It is located whatever has been asserted, since that is done only once.
inline Buffer window_memory(void* base, Bytes size) { return located(Buffer::of_bytes(base, size), nullptr); }

[[gnu::always_inline]] inline rma::Target to_target(Argument<int> rank, Bytes displacement, Argument<Count> count,
                                                    Argument<MPI_Datatype> type, const Window& window) {
  const int target = to_destination(rank, window.comm());
  return {target, displacement, {0, count.value, &to_elements(count, type)}};
}

/// With MPI_NO_OP, the origin's buffer may be anything.
template <typename Convert>
Buffer unless_no_op(const Operation& operation, Convert convert) {
  return &operation == &datatype::named_operation(datatype::Operator::no_op) ? Buffer() : convert();
}

/// All of MPI_Win_free but the freeing of the handle.
void close_window(Window& window);

/// The keyval may be predefined.
std::optional<void*> find_attribute(const Window& window, Argument<int> keyval);

}  // namespace starling::bindings
