// An operation bound to a datatype, which combines data in its packed form, so that algorithms need not know layouts.
#pragma once

#include <cstddef>

#include "datatype/buffer.hpp"
#include "datatype/datatype.hpp"
#include "datatype/operation.hpp"

namespace starling::datatype {

/// Cheap to make and to copy. It owns neither the operation nor the datatype.
class Reduction {
 public:
  using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* result, Bytes size,
                          const Reduction& reduction);

  /// Throws an Error of class op if the operation is not defined for the datatype.
  Reduction(const Operation& operation, const Datatype& type);

  /// Validates arguments that came from another process, and so may be anything. The result has no datatype.
  Reduction(Operator which, Element element);

  [[nodiscard]] const Operation& operation() const { return *operation_; }
  [[nodiscard]] const Datatype& type() const { return *type_; }
  [[nodiscard]] Element element() const { return element_; }

  /// The size of the smallest piece that can be combined: a basic element or pair for a predefined operation, and one
  /// of the datatype for a user's. At least 1.
  [[nodiscard]] Bytes unit() const { return unit_; }

  /// Whether combine may call a user's function.
  [[nodiscard]] bool calls_user() const { return !operation_->predefined(); }

  /// result = left op right, for `size` bytes, a multiple of unit(). `result` may be `left` or `right`, and otherwise
  /// nothing overlaps. No alignment is needed. An element's result does not depend on its position or on `size`.
  void combine(const std::byte* left, const std::byte* right, std::byte* result, Bytes size) const {
    kernel_(left, right, result, size, *this);
  }

  /// The same for the packed forms of buffers of one size, in any kinds of memory. Throws a gpu::Error if a GPU's
  /// driver fails. A user's function is given host memory.
  void combine(const Buffer& left, const Buffer& right, const Buffer& result) const {
    if (result.size() == 0) return;
    if (!left.addressable() || !right.addressable() || !result.addressable())
      return combine_indirectly(left, right, result);
    combine(left.data(), right.data(), result.data(), result.size());
  }

 private:
  void combine_indirectly(const Buffer& left, const Buffer& right, const Buffer& result) const;

  const Operation* operation_;
  const Datatype* type_ = nullptr;
  Element element_;
  Bytes unit_;
  Kernel kernel_;
};

/// MPI_Reduce_local: inout = in op inout. The two buffers have the same count and datatype.
void reduce_local(const Buffer& in, const Buffer& inout, const Operation& operation);

}  // namespace starling::datatype
