// Which flags that change kinds the program was compiled with.
//
// A unit that includes mpif.h shows its kinds in the sizes of some common blocks. A module is compiled beforehand and
// can show nothing, so Starling's compile flags include -frecord-gcc-switches, and the record is read from the file.
// LLVM flang has no such record, so mpifort links a unit with mpif.h, show_kinds.f90, into its programs.
// Neither source says which unit makes a call, so a flag of one unit counts for the whole process.
#pragma once

#include <string>

namespace starling::fortran {

/// A set of the bits in the namespace `flag`.
using KindFlags = unsigned;

namespace flag {
constexpr KindFlags default_integer_8 = 1U << 0;
constexpr KindFlags integer_4 = 1U << 1;  ///< -finteger-4-integer-8.
constexpr KindFlags default_real_8 = 1U << 2;
constexpr KindFlags default_real_10 = 1U << 3;
constexpr KindFlags default_real_16 = 1U << 4;
constexpr KindFlags wide_double = 1U << 5;  ///< One of the three above, without -fdefault-double-8.
constexpr KindFlags real_4 = 1U << 6;       ///< -freal-4-real-N.
constexpr KindFlags real_8 = 1U << 7;       ///< -freal-8-real-N.

constexpr KindFlags any_integer = default_integer_8 | integer_4;
constexpr KindFlags any_default_real = default_real_8 | default_real_10 | default_real_16;
}  // namespace flag

/// The flags of the units that include mpif.h. Where two flags would give the same sizes, both are set.
KindFlags flags_in_mpif();

/// The flags recorded in the loaded files that are linked to this library.
KindFlags recorded_flags();

/// Writes the flags as on a command line, with "or" between them.
std::string spell(KindFlags flags);

}  // namespace starling::fortran
