#include "datatype/device_reduction.hpp"

#include <optional>

#include "datatype/numbers.hpp"
#include "gpu/device.hpp"

namespace starling::datatype {
namespace {

using gpu::ReductionKernel;

std::optional<ReductionKernel::Operator> device_operator(Operator which, TypeFamily family) {
  using To = ReductionKernel::Operator;
  switch (which) {
    case Operator::sum:
      return To::sum;
    case Operator::product:
      return family == TypeFamily::complex ? To::complex_product : To::product;
    case Operator::min:
      return To::min;
    case Operator::max:
      return To::max;
    case Operator::bitwise_and:
      return To::bitwise_and;
    case Operator::bitwise_or:
      return To::bitwise_or;
    case Operator::bitwise_xor:
      return To::bitwise_xor;
    case Operator::logical_and:
      return To::logical_and;
    case Operator::logical_or:
      return To::logical_or;
    case Operator::logical_xor:
      return To::logical_xor;
    default:
      return std::nullopt;
  }
}

ReductionKernel::Encoding encoding_of(Format format) {
  using enum ReductionKernel::Encoding;
  if (format == Format::bfloat16) return bfloat;
  return format < Format::uint8 ? signed_integer : format < Format::float16 ? unsigned_integer : ieee;
}

std::optional<ReductionKernel::Variant> variant_for(const Reduction& reduction) {
  const Element element = reduction.element();
  if (reduction.calls_user() || size_of(element.format) > 8) return std::nullopt;
  const std::optional which = device_operator(Operator{reduction.operation().handle()}, element.family);
  if (!which) return std::nullopt;
  return {{*which, encoding_of(element.format), static_cast<std::uint8_t>(size_of(element.format))}};
}

}  // namespace

bool has_device_kernel(const Reduction& reduction) { return variant_for(reduction).has_value(); }

bool try_combine_on_device(const Reduction& reduction, const Buffer& left, const Buffer& right,
                           const Buffer& result) try {
  const std::optional variant = result.device ? variant_for(reduction) : std::nullopt;
  const auto suits = [&](const Buffer& buffer) {
    return variant && buffer.device == result.device && buffer.contiguous() &&
           buffer.start() % variant->number_size == 0;
  };
  if (!variant || !suits(left) || !suits(right) || !suits(result)) return false;
  gpu::StreamLease lease(result.device->streams());
  lease.stream().start(
      ReductionKernel{*variant, left.start(), right.start(), result.start(), result.size() / variant->element_size()});
  lease.wait();
  return true;
} catch (const gpu::NoKernels&) {
  return false;
}

}  // namespace starling::datatype
