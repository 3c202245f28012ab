#include "gpu/cuda/ptx.hpp"

#include <bit>
#include <cstddef>
#include <limits>
#include <string_view>

#include "base/text.hpp"

namespace starling::gpu::cuda {
namespace {

/// The body finds its thread's number, multiplied by `step`, in %at.
std::string module_of(std::string_view parameters, int step, std::string_view body) {
  return base::format(R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry {}(.param .u64 threads, {})
{{
  .reg .pred %p;
  .reg .b32 %block, %block_size, %thread;
  .reg .b64 %at, %t;
  mov.u32 %block, %ctaid.x;
  mov.u32 %block_size, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %t, %thread;
  mad.wide.u32 %at, %block, %block_size, %t;
  ld.param.u64 %t, [threads];
  setp.ge.u64 %p, %at, %t;
  @%p ret;
  mul.lo.u64 %at, %at, {};
{}  ret;
}}
)",
                      entry_name, parameters, step, body);
}

static_assert(sizeof(CopyOperand) == 40 && offsetof(CopyOperand, position) == 8 &&
              offsetof(CopyOperand, stride) == 16 && offsetof(CopyOperand, body_size) == 24 &&
              sizeof(CopyOperand::ListHeader) == 24 && sizeof(CopyOperand::Part) == 32);

/// Leaves the address of this thread's word in the register that has the operand's name. Like datatype::Cursor, it
/// descends the layout with a division and a binary search on each level.
std::string find_word(std::string_view operand) {
  return base::format(R"(  ld.param.u64 %{0}, [{0}];
  ld.param.u64 %position, [{0}+8];
  ld.param.u64 %stride, [{0}+16];
  ld.param.u64 %size, [{0}+24];
  ld.param.u64 %table, [{0}+32];
  add.u64 %position, %position, %at;
  mov.u64 %list, %table;
{0}_level:
  setp.lt.u64 %p, %position, %size;
  @%p bra {0}_in_body;
  div.u64 %index, %position, %size;
  mul.lo.u64 %start, %index, %size;
  sub.u64 %position, %position, %start;
  mad.lo.u64 %{0}, %index, %stride, %{0};
{0}_in_body:
  setp.eq.u64 %p, %list, 0;
  @%p bra {0}_in_run;
  ld.u64 %count, [%list];
  ld.u64 %size, [%list+8];
  ld.u64 %item_size, [%list+16];
  add.u64 %items, %list, 24;
  setp.eq.u64 %p, %size, 0;
  @%p bra {0}_search;
  div.u64 %index, %position, %size;
  mul.lo.u64 %start, %index, %size;
  bra {0}_in_item;
{0}_search:
  mad.lo.u64 %starts, %count, %item_size, %items;
  mov.u64 %index, 0;
  mov.u64 %start, 0;
{0}_halve:
  shr.u64 %middle, %count, 1;
  sub.u64 %count, %count, %middle;
  add.u64 %middle, %middle, %index;
  mad.lo.u64 %t, %middle, 8, %starts;
  ld.u64 %t, [%t];
  setp.le.u64 %p, %t, %position;
  @%p mov.u64 %index, %middle;
  @%p mov.u64 %start, %t;
  setp.gt.u64 %p, %count, 1;
  @%p bra {0}_halve;
{0}_in_item:
  sub.u64 %position, %position, %start;
  mad.lo.u64 %items, %index, %item_size, %items;
  ld.u64 %t, [%items];
  add.u64 %{0}, %{0}, %t;
  setp.eq.u64 %p, %item_size, 8;
  @%p bra {0}_in_run;
  ld.u64 %stride, [%items+8];
  ld.u64 %size, [%items+16];
  ld.u64 %list, [%items+24];
  setp.ne.u64 %p, %list, 0;
  @%p add.u64 %list, %list, %table;
  bra {0}_level;
{0}_in_run:
  add.u64 %{0}, %{0}, %position;
)",
                      operand);
}

using Operator = ReductionKernel::Operator;
using Encoding = ReductionKernel::Encoding;

/// Integers are widened to 64 bits as they are loaded, and cut down again as they are stored.
std::string reduce_integers(ReductionKernel::Variant variant) {
  const char sign = variant.encoding == Encoding::signed_integer ? 's' : 'u';
  const auto plain = [](std::string_view instruction) { return base::format("  {} %a, %a, %b;\n", instruction); };
  const auto logical = [&](std::string_view instruction) {
    return "  min.u64 %a, %a, 1;\n  min.u64 %b, %b, 1;\n" + plain(instruction);
  };
  const std::string operation = variant.which == Operator::sum           ? plain("add.u64")
                                : variant.which == Operator::product     ? plain("mul.lo.u64")
                                : variant.which == Operator::min         ? plain(base::format("min.{}64", sign))
                                : variant.which == Operator::max         ? plain(base::format("max.{}64", sign))
                                : variant.which == Operator::bitwise_and ? plain("and.b64")
                                : variant.which == Operator::bitwise_or  ? plain("or.b64")
                                : variant.which == Operator::bitwise_xor ? plain("xor.b64")
                                : variant.which == Operator::logical_and ? logical("and.b64")
                                : variant.which == Operator::logical_or  ? logical("or.b64")
                                                                         : logical("xor.b64");
  return base::format(R"(  .reg .b64 %a, %b;
  ld.{0}{1} %a, [%left];
  ld.{0}{1} %b, [%right];
{2}  st.u{1} [%result], %a;
)",
                      sign, 8 * variant.number_size, operation);
}

/// The NaN that this processor makes from numbers, whose sign differs between architectures.
template <typename Float, typename Bits>
std::uint64_t host_nan() {
  const volatile Float infinity = std::numeric_limits<Float>::infinity();
  return std::bit_cast<Bits>(infinity * 0);
}

/// Writes the instructions for one format of floating-point numbers. Those of 16 bits are widened to 32 for arithmetic.
class FloatCode {
 public:
  explicit FloatCode(ReductionKernel::Variant variant)
      : bfloat_(variant.encoding == Encoding::bfloat), bits_(8 * variant.number_size), width_(bits_ == 64 ? 64 : 32) {}

  [[nodiscard]] std::string declarations() const {
    return base::format("  .reg .b16 %half;\n  .reg .b{} %a, %b, %c, %d, %x, %y, %z, %u;\n", width_);
  }

  [[nodiscard]] std::string load(std::string_view to, std::string_view from) const {
    if (bits_ != 16) return base::format("  ld.b{} {}, [{}];\n", bits_, to, from);
    if (bfloat_) return base::format("  ld.u16 {0}, [{1}];\n  shl.b32 {0}, {0}, 16;\n", to, from);
    return base::format("  ld.b16 %half, [{}];\n  cvt.f32.f16 {}, %half;\n", from, to);
  }

  /// Rounds to nearest, ties to even. In 16 bits every NaN becomes 0x7fff, as it does on the host.
  [[nodiscard]] std::string store(std::string_view to, std::string_view from) const {
    if (bits_ != 16) return base::format("  st.b{} [{}], {};\n", bits_, to, from);
    const std::string round = bfloat_ ? base::format(R"(  shr.u32 %u, {0}, 16;
  and.b32 %u, %u, 1;
  add.u32 %u, %u, 0x7fff;
  add.u32 %u, %u, {0};
  shr.u32 %u, %u, 16;
  cvt.u16.u32 %half, %u;
)",
                                                     from)
                                      : base::format("  cvt.rn.f16.f32 %half, {};\n", from);
    return base::format("{0}  setp.nan.f32 %p, {1}, {1};\n  @%p mov.b16 %half, 0x7fff;\n  st.b16 [{2}], %half;\n",
                        round, from, to);
  }

  /// An explicit rounding keeps the compiler from fusing two operations. A GPU gives one NaN whatever the operands,
  /// whereas the host passes an operand's NaN on, made quiet. `result` must be neither operand.
  [[nodiscard]] std::string compute(std::string_view instruction, std::string_view result, std::string_view left,
                                    std::string_view right) const {
    const std::uint64_t made = width_ == 64 ? host_nan<double, std::uint64_t>() : host_nan<float, std::uint32_t>();
    const std::uint64_t quiet = std::uint64_t{1} << (width_ == 64 ? 51 : 22);
    return base::format(R"(  {0}.rn.f{4} {1}, {2}, {3};
  setp.nan.f{4} %p, {1}, {1};
  @%p mov.b{4} {1}, {5:#x};
  setp.nan.f{4} %p, {3}, {3};
  @%p or.b{4} {1}, {3}, {6:#x};
  setp.nan.f{4} %p, {2}, {2};
  @%p or.b{4} {1}, {2}, {6:#x};
)",
                        instruction, result, left, right, width_, made, quiet);
  }

  /// Stores the right operand if %a and %b compare so, and otherwise the left one, bit for bit.
  [[nodiscard]] std::string choose(std::string_view comparison) const {
    return base::format(R"(  setp.{0}.f{1} %p, %a, %b;
  @%p mov.u64 %left, %right;
  ld.u{2} %t, [%left];
  st.u{2} [%result], %t;
)",
                        comparison, width_, bits_);
  }

 private:
  bool bfloat_;
  int bits_;
  int width_;
};

std::string reduce_floats(ReductionKernel::Variant variant) {
  const FloatCode code(variant);
  const std::string start = code.declarations() + code.load("%a", "%left") + code.load("%b", "%right");
  if (variant.which == Operator::min) return start + code.choose("gt");
  if (variant.which == Operator::max) return start + code.choose("lt");
  if (variant.which != Operator::complex_product) {
    return start + code.compute(variant.which == Operator::sum ? "add" : "mul", "%z", "%a", "%b") +
           code.store("%result", "%z");
  }
  // (a + ci)(b + di)
  const auto imaginary = [&](std::string_view address) { return base::format("{}+{}", address, variant.number_size); };
  return start + code.load("%c", imaginary("%left")) + code.load("%d", imaginary("%right")) +
         code.compute("mul", "%x", "%a", "%b") + code.compute("mul", "%y", "%c", "%d") +
         code.compute("sub", "%z", "%x", "%y") + code.store("%result", "%z") + code.compute("mul", "%x", "%a", "%d") +
         code.compute("mul", "%y", "%c", "%b") + code.compute("add", "%z", "%x", "%y") +
         code.store(imaginary("%result"), "%z");
}

}  // namespace

std::string copy_kernel(int word_size) {
  const std::string move = word_size == CopyKernel::widest_word
                               ? "  ld.v2.u64 {%t, %start}, [%from];\n  st.v2.u64 [%to], {%t, %start};\n"
                               : base::format("  ld.u{0} %t, [%from];\n  st.u{0} [%to], %t;\n", 8 * word_size);
  return module_of(".param .align 8 .b8 from[40], .param .align 8 .b8 to[40]", word_size,
                   "  .reg .b64 %from, %to, %position, %stride, %size, %table, %list;\n"
                   "  .reg .b64 %count, %item_size, %items, %starts, %index, %start, %middle;\n" +
                       find_word("from") + find_word("to") + move);
}

std::string reduction_kernel(ReductionKernel::Variant variant) {
  std::string body = "  .reg .b64 %left, %right, %result;\n";
  for (const std::string_view operand : {"left", "right", "result"}) {
    body += base::format("  ld.param.u64 %{0}, [{0}];\n  add.u64 %{0}, %{0}, %at;\n", operand);
  }
  const bool floats = variant.encoding == Encoding::ieee || variant.encoding == Encoding::bfloat;
  return module_of(".param .u64 left, .param .u64 right, .param .u64 result", variant.element_size(),
                   body + (floats ? reduce_floats(variant) : reduce_integers(variant)));
}

}  // namespace starling::gpu::cuda
