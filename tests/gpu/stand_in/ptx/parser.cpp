#include "ptx/parser.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <charconv>
#include <map>
#include <string>
#include <utility>

#include "ptx/instructions.hpp"
#include "range_allocator.hpp"

namespace stand_in::ptx {
namespace {

/// A token is a word, which may have dots in it, or one character of punctuation.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : rest_(text) {}

  [[nodiscard]] int line() const { return line_; }

  /// Empty at the end of the text.
  std::string_view peek() {
    for (; !rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])); rest_.remove_prefix(1)) {
      line_ += rest_[0] == '\n';
    }
    const auto in_word = [](unsigned char letter) {
      return std::isalnum(letter) || letter == '_' || letter == '%' || letter == '.';
    };
    return rest_.substr(0, std::max<std::size_t>(std::ranges::find_if_not(rest_, in_word) - rest_.begin(), 1));
  }

  std::string_view take() {
    const std::string_view token = peek();
    if (token.empty()) throw Invalid("the text ends too soon");
    rest_.remove_prefix(token.size());
    return token;
  }

  bool accept(std::string_view token) { return peek() == token && !take().empty(); }

  void expect(std::string_view token) {
    if (!accept(token)) throw Invalid(std::string(token) + " was expected, and not " + std::string(peek()));
  }

  std::uint64_t take_number() {
    const bool negative = accept("-");
    const std::string_view token = take();
    const int base = token.starts_with("0x") ? 16 : token.starts_with('0') ? 8 : 10;
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(token.begin() + (base == 16 ? 2 : 0), token.end(), number, base);
    if (error != std::errc() || end != token.end()) throw Invalid(std::string(token) + " is no integer");
    return negative ? -number : number;
  }

  Type take_type() {
    const std::string_view token = take();
    if (!token.starts_with('.')) throw Invalid(std::string(token) + " is no type");
    return type_named(token.substr(1));
  }

 private:
  std::string_view rest_;
  int line_ = 1;
};

template <typename Value>
class Names {
 public:
  void define(std::string_view name, const Value& value) {
    if (!values_.emplace(name, value).second) throw Invalid(std::string(name) + " is defined twice");
  }

  const Value& operator[](std::string_view name) const {
    const auto found = values_.find(name);
    if (found == values_.end()) throw Invalid(std::string(name) + " is not defined");
    return found->second;
  }

 private:
  std::map<std::string_view, Value> values_;
};

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text) {
    // These are in the order of SpecialRegister.
    for (const char* name : {"%tid.x", "%ntid.x", "%ctaid.x"}) {
      variables_.define(name, {Operand::Kind::special, add_register(0), type_named("u32")});
    }
  }

  Program parse_module() try {
    parse_header();
    tokens_.expect("{");
    while (!tokens_.accept("}")) parse_statement();
    if (!tokens_.peek().empty()) throw Invalid("a module can have only one kernel");
    labels_.define(end_label, program_.instructions.size());
    for (const auto& [index, label] : branches_) program_.instructions[index].offset = labels_[label];
    return std::move(program_);
  } catch (const Invalid& invalid) {
    throw Invalid("line " + std::to_string(tokens_.line()) + ": " + invalid.what());
  }

 private:
  static constexpr std::string_view end_label = "the end";

  int add_register(std::uint64_t initial_value) {
    program_.initial_registers.push_back(initial_value);
    return static_cast<int>(program_.initial_registers.size() - 1);
  }

  void parse_header() {
    for (const char* directive : {".version", ".target"}) {
      tokens_.expect(directive);
      tokens_.take();
    }
    for (const char* token : {".address_size", "64", ".visible", ".entry"}) tokens_.expect(token);
    program_.name = tokens_.take();
    tokens_.expect("(");
    if (tokens_.accept(")")) return;
    do {
      parse_parameter();
    } while (tokens_.accept(","));
    tokens_.expect(")");
  }

  void parse_parameter() {
    tokens_.expect(".param");
    const std::uint64_t alignment = tokens_.accept(".align") ? tokens_.take_number() : 1;
    const std::uint64_t item_size = tokens_.take_type().bits / 8;
    const std::string_view name = tokens_.take();
    std::uint64_t count = 1;
    if (tokens_.accept("[")) {
      count = tokens_.take_number();
      tokens_.expect("]");
    }
    if (!std::has_single_bit(alignment) || item_size == 0 || count == 0) throw Invalid("the parameter is malformed");
    const Parameter parameter{round_up(program_.parameter_size(), std::max(alignment, item_size)), count * item_size};
    program_.parameters.push_back(parameter);
    variables_.define(name, {.kind = Operand::Kind::parameter, .parameter = parameter});
  }

  /// A register starts with garbage in it.
  void parse_registers() {
    const Type type = tokens_.take_type();
    do {
      variables_.define(tokens_.take(),
                        {Operand::Kind::variable, add_register(0xa5a5a5a5a5a5a5a5 & type.mask()), type});
    } while (tokens_.accept(","));
    tokens_.expect(";");
  }

  void parse_statement() {
    if (tokens_.accept(".reg")) return parse_registers();
    int guard = no_register;
    bool guard_value = true;
    if (tokens_.accept("@")) {
      guard_value = !tokens_.accept("!");
      const Operand& predicate = variables_[tokens_.take()];
      if (predicate.type.kind != Type::Kind::predicate) throw Invalid("a guard must be a predicate");
      guard = predicate.number;
    }
    const std::string_view word = tokens_.take();
    if (guard == no_register && tokens_.accept(":")) return labels_.define(word, program_.instructions.size());

    Instruction instruction;
    if (word == "bra" || word == "ret") {
      branches_.emplace_back(program_.instructions.size(), word == "ret" ? end_label : tokens_.take());
    } else {
      instruction = decode(word, parse_operands(), program_.initial_registers);
    }
    instruction.guard = guard;
    instruction.guard_value = guard_value;
    instruction.line = tokens_.line();
    program_.instructions.push_back(instruction);
    tokens_.expect(";");
  }

  std::vector<Operand> parse_operands() {
    std::vector<Operand> operands;
    do {
      operands.push_back(parse_operand());
    } while (tokens_.accept(","));
    return operands;
  }

  Operand parse_operand() {
    if (tokens_.accept("{")) {
      Operand vector{.kind = Operand::Kind::vector, .elements = parse_operands()};
      tokens_.expect("}");
      return vector;
    }
    if (tokens_.accept("[")) {
      Operand address = variables_[tokens_.take()];
      if (address.kind == Operand::Kind::variable) address.kind = Operand::Kind::address;
      if (tokens_.accept("+")) address.value = tokens_.take_number();
      tokens_.expect("]");
      return address;
    }
    if (tokens_.peek().find_first_of("-0123456789") == 0)
      return {Operand::Kind::immediate, add_register(tokens_.take_number())};
    const Operand& named = variables_[tokens_.take()];
    if (named.kind == Operand::Kind::parameter) throw Invalid("a parameter must be in brackets");
    return named;
  }

  Tokens tokens_;
  Program program_;
  Names<Operand> variables_;
  Names<std::size_t> labels_;
  std::vector<std::pair<std::size_t, std::string_view>> branches_;
};

}  // namespace

Program parse(std::string_view text) { return Parser(text).parse_module(); }

}  // namespace stand_in::ptx
