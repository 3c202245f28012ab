// A kernel of PTX in decoded form. The interpreter runs each instruction for many threads before it goes on to the
// next, as a GPU does, which spreads the cost of dispatch and lets the compiler vectorise.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace stand_in::ptx {

/// The text is not PTX, or not of the subset that the interpreter knows.
struct Invalid : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Type {
  enum class Kind { bits, unsigned_integer, signed_integer, floating, predicate };

  Kind kind = Kind::bits;
  int bits = 64;

  [[nodiscard]] bool is_integer() const { return kind == Kind::unsigned_integer || kind == Kind::signed_integer; }
  [[nodiscard]] bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - bits); }
  bool operator==(const Type&) const = default;
};

/// The special registers have the first numbers.
enum SpecialRegister : int { thread_index, block_size, block_index, special_registers };
inline constexpr int no_register = -1;

class Warp;
struct Lanes;

/// A register holds its value zero-extended to 64 bits. An immediate operand is a register that nothing writes.
struct Instruction {
  /// Null for a branch. A return is a branch to the end.
  void (*execute)(const Instruction& instruction, Warp& warp, const Lanes& lanes) = nullptr;
  std::array<int, 4> registers{};  ///< In the order of the text, except that an address comes first.
  Type type;                       ///< That of the sources.
  std::uint64_t result_mask = 0;
  std::uint64_t offset = 0;  ///< What is added to an address, or the number of the instruction that a branch goes to.
  int guard = no_register;
  bool guard_value = true;
  int line = 0;
};

struct Parameter {
  std::size_t offset;
  std::size_t size;
};

struct Program {
  std::string name;
  std::vector<Parameter> parameters;
  std::vector<std::uint64_t> initial_registers;
  std::vector<Instruction> instructions;

  [[nodiscard]] std::size_t parameter_size() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  }
};

}  // namespace stand_in::ptx
