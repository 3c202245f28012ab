#include "datatype/reduction.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "datatype/device_copy.hpp"
#include "datatype/device_reduction.hpp"
#include "datatype/numbers.hpp"
#include "datatype/reduction_kernels.hpp"
#include "datatype/scratch.hpp"
#include "datatype/staging.hpp"
#include "datatype/user_reduction.hpp"

namespace starling::datatype {
namespace {

void combine_nothing(const std::byte* /*left*/, const std::byte* /*right*/, std::byte* /*result*/, Bytes /*size*/,
                     const Reduction& /*reduction*/) {}

/// Handles an operation that the standard does not define for the datatype. It throws unless the datatype is empty.
[[gnu::cold, gnu::noinline]] Reduction::Kernel kernel_for_mismatch(const Operation& operation, const Datatype& type) {
  const auto which = Operator{operation.handle()};
  if (which == Operator::replace || which == Operator::no_op) {
    fail(ErrorClass::op, "op is {}, which is only for one-sided communication", operation.name());
  }
  if (type.size() == 0) return combine_nothing;
  const Datatype& part = *Signature::Member::of(1, type).type;
  if (part.derived()) {
    fail(ErrorClass::op, "op is {}, but datatype mixes several predefined datatypes. Use MPI_Op_create",
         operation.name());
  }
  fail(ErrorClass::op, "op is {}, which the standard does not define for {}", operation.name(), part.name());
}

bool well_formed(Element element) {
  if (element.family > TypeFamily::pair || std::max(element.format, element.index_format) > Format::long_double) {
    return false;
  }
  const int second_half = element.family == TypeFamily::complex ? size_of(element.format)
                          : element.family == TypeFamily::pair  ? size_of(element.index_format)
                                                                : 0;
  return element.size == size_of(element.format) + second_half;
}

}  // namespace

Reduction::Reduction(Operator which, Element element)
    : operation_(find_named_operation(static_cast<base::Handle>(which))),
      element_(element),
      unit_(element.size),
      kernel_(operation_ && well_formed(element) ? find_kernel(which, element) : nullptr) {
  if (!kernel_) fail(ErrorClass::intern, "another process asks for a reduction that does not exist");
}

Reduction::Reduction(const Operation& operation, const Datatype& type)
    : operation_(&operation), type_(&type), element_(type.element()) {
  if (calls_user()) {
    unit_ = std::max<Bytes>(type.size(), 1);
    kernel_ = combine_by_user;
    return;
  }
  unit_ = type.element().size;
  kernel_ = find_kernel(Operator{operation.handle()}, type.element());
  if (!kernel_) kernel_ = kernel_for_mismatch(operation, type);
}

[[gnu::noinline]] void Reduction::combine_indirectly(const Buffer& left, const Buffer& right,
                                                     const Buffer& result) const {
  const Bytes size = result.size();
  if (try_combine_on_device(*this, left, right, result)) return;

  const bool on_host = !left.device && !right.device && !result.device;
  const Bytes capacity = on_host ? Staging::capacity : StagingBuffers::capacity;
  const Bytes longest_piece = std::min(size, std::max(capacity - capacity % unit_, unit_));
  ScratchBuffer left_scratch(longest_piece);
  ScratchBuffer right_scratch(longest_piece);
  for (Bytes at = 0; at < size; at += longest_piece) {
    const std::span left_piece = left_scratch.bytes().first(std::min(longest_piece, size - at));
    const std::span right_piece = right_scratch.bytes().first(left_piece.size());
    pack(left, at, left_piece);
    pack(right, at, right_piece);
    combine(left_piece.data(), right_piece.data(), right_piece.data(), std::ssize(left_piece));
    unpack(right_piece, result, at);
  }
}

void reduce_local(const Buffer& in, const Buffer& inout, const Operation& operation) {
  const Reduction reduction(operation, *in.type);
  if (reduction.calls_user() && in.size() > 0 && !in.device && !inout.device) {
    return operation.call_user(in.address, inout.address, in.count, *in.type);
  }
  reduction.combine(in, inout, inout);
}

}  // namespace starling::datatype
