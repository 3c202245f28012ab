// The subset of PTX's instructions that the interpreter knows, and the manual's rules for the types of their operands.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ptx/program.hpp"

namespace stand_in::ptx {

struct Operand {
  enum class Kind { variable, special, immediate, vector, address, parameter };

  Kind kind;
  int number = 0;           ///< The register that has the value or the address.
  Type type{};              ///< That register's type.
  std::uint64_t value = 0;  ///< The offset of an address, or within a parameter.
  Parameter parameter{};
  std::vector<Operand> elements{};
};

/// The name is without its dot, as in "u64". Throws Invalid if it is no type.
Type type_named(std::string_view name);

/// Decodes anything but a branch, or throws Invalid. An immediate's register is cut down to the width of its use.
Instruction decode(std::string_view opcode, const std::vector<Operand>& operands,
                   std::vector<std::uint64_t>& initial_registers);

}  // namespace stand_in::ptx
