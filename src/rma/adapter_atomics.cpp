#include "rma/adapter_atomics.hpp"

#include <bit>
#include <cstring>

#include "rma/iovecs.hpp"

namespace starling::rma {
namespace {

using transport::Atomic;

/// The atomic that gives the same result as Starling's own kernel, if there is one. An adapter may have other ideas of
/// a NaN's order and of the value of true.
std::optional<Atomic> atomic_for(const Update& update) {
  using datatype::Format;
  using Function = Atomic::Function;
  const datatype::Element element = update.element();
  if (update.which() == Operator::replace) return Atomic{.function = Function::write, .size = element.size};
  if (element.family == datatype::TypeFamily::complex || element.family == datatype::TypeFamily::pair) return {};
  if (element.format > Format::uint64) {
    const bool adds =
        update.which() == Operator::sum && (element.format == Format::float32 || element.format == Format::float64);
    return adds ? std::optional(Atomic{Function::sum, Atomic::Number::floating_point, element.size}) : std::nullopt;
  }
  const auto number =
      element.format < Format::uint8 ? Atomic::Number::signed_integer : Atomic::Number::unsigned_integer;
  switch (update.which()) {
    case Operator::sum:
      return Atomic{Function::sum, number, element.size};
    case Operator::min:
      return Atomic{Function::min, number, element.size};
    case Operator::max:
      return Atomic{Function::max, number, element.size};
    case Operator::bitwise_and:
      return Atomic{Function::bitwise_and, number, element.size};
    case Operator::bitwise_or:
      return Atomic{Function::bitwise_or, number, element.size};
    case Operator::bitwise_xor:
      return Atomic{Function::bitwise_xor, number, element.size};
    default:
      return {};
  }
}

}  // namespace

WordShare words_among(const RmaAccess& access, std::uintptr_t base) {
  const auto size = static_cast<std::size_t>(element_size(access));
  if (size > sizeof(Atomic::Values::Word) || !std::has_single_bit(size)) return WordShare::none;
  bool words = false;
  bool others = false;
  for_each_run(access.target, access.size(), [&](WindowRange run) {
    ((((base + run.offset) | run.size) & (size - 1)) == 0 ? words : others) = true;
    return !words || !others;
  });
  return !others ? WordShare::all : words ? WordShare::some : WordShare::none;
}

void WordUpdate::begin(const RmaAccess& access, Bytes position, const transport::RmaEndpoint& endpoint,
                       transport::RmaOperation& operation) {
  const auto size = static_cast<std::uint8_t>(element_size(access));
  Atomic::Values& values = operation.values() = {};
  operation.kind = transport::RmaOperation::Kind::atomic;
  operation.atomic = {.function = Atomic::Function::compare_and_swap, .size = size};
  const bool has_operand = position < access.data.size();
  if (has_operand) datatype::pack(access.data, position, std::span(values.operand).first(size));
  if (access.opcode == Opcode::compare_and_swap) {
    return datatype::pack(access.expected, 0, std::span(values.expected).first(size));
  }

  const std::optional<Atomic> atomic =
      has_operand ? atomic_for(access.update) : Atomic{.function = Atomic::Function::read, .size = size};
  if (atomic && endpoint.supports(*atomic)) {
    operation.atomic = *atomic;
  } else if (has_operand) {
    operand_ = values.operand;
    attempt(access.update, operation);  // The first guess is zero.
  }
  // Otherwise the operation swaps zero for zero, which only reads.
}

bool WordUpdate::retry(const Update& update, transport::RmaOperation& operation) const {
  Atomic::Values& values = operation.values();
  if (!operand_ || std::memcmp(values.fetched.data(), values.expected.data(), operation.atomic.size) == 0) return false;
  values.expected = values.fetched;
  attempt(update, operation);
  return true;
}

void WordUpdate::attempt(const Update& update, transport::RmaOperation& operation) const {
  Atomic::Values& values = operation.values();
  const std::uint8_t size = operation.atomic.size;
  values.operand = values.expected;
  if (operand_)
    update.apply({Opcode::accumulate, size, std::span(*operand_).first(size), nullptr}, values.operand.data());
}

}  // namespace starling::rma
