#include "ptx/instructions.hpp"

#include <functional>
#include <map>
#include <string>

#include "ptx/operations.hpp"

namespace stand_in::ptx {
namespace {

using Execute = decltype(Instruction::execute);

constexpr Type predicate_type{Type::Kind::predicate, 1};
constexpr Type u32_type{Type::Kind::unsigned_integer, 32};
constexpr Type u64_type{Type::Kind::unsigned_integer, 64};

void demand(bool condition, const char* otherwise) {
  if (!condition) throw Invalid(otherwise);
}

/// One form of an instruction that computes a register from others.
struct Form {
  Execute execute;
  std::vector<Type> operands;  ///< The result comes first.
};

class Forms {
 public:
  Forms() {
    for (const std::string width : {"16", "32", "64"}) add_integer_forms(width);
    add_floating_forms<float>("f32");
    add_floating_forms<double>("f64");
    add("mad.wide.u32", compute<Word, MultiplyAdd>, {"u64", "u32", "u32", "u64"});
    add("cvt.f32.f16", compute<Word, FromHalf>, {"f32", "f16"});
    add("cvt.rn.f16.f32", compute<float, ToHalf>, {"f16", "f32"});
  }

  [[nodiscard]] const Form& named(std::string_view opcode) const {
    const auto found = forms_.find(opcode);
    demand(found != forms_.end(), "there is no such instruction in the subset");
    return found->second;
  }

 private:
  void add(const std::string& opcode, Execute execute, std::initializer_list<std::string_view> types) {
    Form& form = forms_[opcode];
    form.execute = execute;
    for (const std::string_view type : types) form.operands.push_back(type_named(type));
  }

  template <typename Number, typename Operation>
  void add_binary(const char* name, const std::string& type) {
    add(name + type, compute<Number, Operation>, {type, type, type});
  }

  template <typename Number, typename Operation>
  void add_comparison(const char* name, const std::string& type) {
    add(name + type, compute<Number, Operation>, {"pred", type, type});
  }

  template <typename Number>
  void add_comparisons(const std::string& type) {
    add_comparison<Number, std::equal_to<>>("setp.eq.", type);
    add_comparison<Number, NotEqual>("setp.ne.", type);
    add_comparison<Number, std::less<>>("setp.lt.", type);
    add_comparison<Number, std::less_equal<>>("setp.le.", type);
    add_comparison<Number, std::greater<>>("setp.gt.", type);
    add_comparison<Number, std::greater_equal<>>("setp.ge.", type);
  }

  void add_integer_forms(const std::string& width) {
    const std::string b = "b" + width;
    const std::string u = "u" + width;
    const std::string s = "s" + width;
    for (const std::string& type : {b, u, s}) add("mov." + type, compute<Word, std::identity>, {type, type});
    for (const std::string& type : {u, s}) {
      add_binary<Word, std::plus<>>("add.", type);
      add_binary<Word, std::minus<>>("sub.", type);
      add_binary<Word, std::multiplies<>>("mul.lo.", type);
      add("mad.lo." + type, compute<Word, MultiplyAdd>, {type, type, type, type});
    }
    add_binary<Word, Divide>("div.", u);
    add_binary<Word, Minimum>("min.", u);
    add_binary<Word, Maximum>("max.", u);
    add_binary<std::int64_t, Minimum>("min.", s);
    add_binary<std::int64_t, Maximum>("max.", s);
    add_binary<Word, std::bit_and<>>("and.", b);
    add_binary<Word, std::bit_or<>>("or.", b);
    add_binary<Word, std::bit_xor<>>("xor.", b);
    add("shl." + b, compute<Word, ShiftLeft>, {b, b, "u32"});
    for (const std::string& type : {b, u}) add("shr." + type, compute<Word, ShiftRight>, {type, type, "u32"});
    add_comparisons<Word>(u);
    for (const char* from : {"u16", "u32", "u64"})
      add("cvt." + u + "." + from, compute<Word, std::identity>, {u, from});
  }

  /// Without an explicit rounding, the compiler may fuse operations and so change the bits. Those forms are left out.
  template <typename Number>
  void add_floating_forms(const std::string& type) {
    add_binary<Number, std::plus<>>("add.rn.", type);
    add_binary<Number, std::minus<>>("sub.rn.", type);
    add_binary<Number, std::multiplies<>>("mul.rn.", type);
    add_comparisons<Number>(type);
    add_comparison<Number, EitherIsNan>("setp.nan.", type);
  }

  std::map<std::string, Form, std::less<>> forms_;
};

/// A type of bits goes with any other, and signed integers go with unsigned ones.
bool kinds_agree(Type one, Type other) {
  if (one == predicate_type || other == predicate_type) return one == other;
  return one.kind == Type::Kind::bits || other.kind == Type::Kind::bits || one.is_integer() == other.is_integer();
}

Instruction decode_computation(std::string_view opcode, const std::vector<Operand>& operands,
                               std::vector<std::uint64_t>& initial_registers) {
  const Form& form = the<Forms>().named(opcode);
  demand(operands.size() == form.operands.size(), "the number of operands is wrong");
  demand(operands[0].kind == Operand::Kind::variable, "the result must be a register");
  Instruction instruction;
  instruction.execute = form.execute;
  instruction.type = form.operands[1];
  instruction.result_mask = form.operands[0].mask();
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const Operand& operand = operands[index];
    const Type type = form.operands[index];
    if (operand.kind == Operand::Kind::immediate) {
      demand(type.kind != Type::Kind::floating, "an integer cannot stand for a floating-point operand");
      initial_registers[operand.number] &= type.mask();
    } else {
      demand(operand.kind == Operand::Kind::variable ||
                 (operand.kind == Operand::Kind::special && opcode.starts_with("mov.")),
             "an operand is of the wrong kind");
      demand(kinds_agree(operand.type, type) && operand.type.bits == type.bits, "an operand has the wrong type");
    }
    instruction.registers[index] = operand.number;
  }
  return instruction;
}

template <typename Unsigned>
Execute access_of(bool loads, Type type) {
  return !loads ? store<Unsigned> : type.is_signed() ? load<std::make_signed_t<Unsigned>> : load<Unsigned>;
}

Execute scalar_access(bool loads, Type type) {
  return type.bits == 8    ? access_of<std::uint8_t>(loads, type)
         : type.bits == 16 ? access_of<std::uint16_t>(loads, type)
         : type.bits == 32 ? access_of<std::uint32_t>(loads, type)
                           : access_of<std::uint64_t>(loads, type);
}

/// Loads and stores may have a register that is wider than their type, unless either is of floating-point numbers.
int data_register(const Operand& operand, Type type) {
  demand(operand.kind == Operand::Kind::variable, "the data must be in a register");
  const bool exact = type.kind == Type::Kind::floating || operand.type.kind == Type::Kind::floating;
  demand(kinds_agree(operand.type, type) && (exact ? operand.type.bits == type.bits : operand.type.bits >= type.bits),
         "an operand has the wrong type");
  return operand.number;
}

Instruction decode_access(std::string_view opcode, const std::vector<Operand>& operands) {
  const bool loads = opcode.starts_with("ld.");
  const std::size_t last_dot = opcode.rfind('.');
  const std::string_view modifier = opcode.substr(2, last_dot - 2);
  const Type type = type_named(opcode.substr(last_dot + 1));
  demand(type != predicate_type && type != type_named("f16"), "memory cannot hold this type");
  demand(operands.size() == 2, "the number of operands is wrong");
  const Operand& data = operands[loads ? 0 : 1];
  const Operand& place = operands[loads ? 1 : 0];

  Instruction instruction;
  instruction.offset = place.value;
  instruction.registers[0] = place.number;
  if (modifier == ".v2" && type.bits == 64) {
    demand(data.elements.size() == 2, "the data must be a vector of two registers");
    instruction.execute = loads ? load<std::uint64_t, 2> : store<std::uint64_t, 2>;
    instruction.registers[1] = data_register(data.elements[0], type);
    instruction.registers[2] = data_register(data.elements[1], type);
    instruction.result_mask = type.mask();
  } else {
    instruction.registers[1] = data_register(data, type);
    instruction.result_mask = data.type.mask();
    if (loads && modifier == ".param" && (type == u32_type || type == u64_type)) {
      const std::size_t size = type.bits / 8;
      demand(place.kind == Operand::Kind::parameter, "the address must be in a parameter");
      demand(Range{0, place.parameter.size}.contains({place.value, size}), "the load goes past the parameter's end");
      instruction.offset += place.parameter.offset;
      demand(instruction.offset % size == 0, "the load is misaligned");
      instruction.execute = size == 4 ? load_parameter<std::uint32_t> : load_parameter<std::uint64_t>;
      return instruction;
    }
    demand(modifier.empty(), "there is no such instruction in the subset");
    instruction.execute = scalar_access(loads, type);
  }
  demand(place.kind == Operand::Kind::address && place.type.bits == 64 && kinds_agree(place.type, u64_type),
         "the address must be in an integer register of 64 bits");
  return instruction;
}

}  // namespace

Type type_named(std::string_view name) {
  if (name == "pred") return predicate_type;
  // The letters are in the order of Type::Kind.
  const std::size_t kind = name.empty() ? std::string_view::npos : std::string_view("busf").find(name[0]);
  for (const int bits : {8, 16, 32, 64}) {
    if (kind != std::string_view::npos && name != "f8" && name.substr(1) == std::to_string(bits)) {
      return {static_cast<Type::Kind>(kind), bits};
    }
  }
  throw Invalid("there is no type ." + std::string(name));
}

Instruction decode(std::string_view opcode, const std::vector<Operand>& operands,
                   std::vector<std::uint64_t>& initial_registers) {
  if (opcode.starts_with("ld.") || opcode.starts_with("st.")) return decode_access(opcode, operands);
  return decode_computation(opcode, operands, initial_registers);
}

}  // namespace stand_in::ptx
