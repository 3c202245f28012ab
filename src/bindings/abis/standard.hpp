// The standard ABI. The engine numbers its constants and predefined handles as this does, so conversions cost nothing.
#pragma once

#include <cstring>
#include <limits>
#include <string_view>

#include "base/object.hpp"
#include "bindings/abis/header_traits.hpp"
#include "datatype/units.hpp"

namespace starling::bindings {

struct Abi : HeaderTraits {
  static constexpr std::string_view name = "standard ABI";

  /// Whether MPI_ERR_LASTCODE is too low for each failure to have its own code, so that calls return error classes.
  static constexpr bool returns_classes = false;

  /// Whether memory stays accessible after it is detached from a window, for origins that the target has not waited
  /// for. MPICH and Open MPI do not check for such accesses, and PETSc's star forests rely on that.
  static constexpr bool tolerates_early_detach = false;

  /// Whether the mistakes of leniency.hpp pass.
  static constexpr bool lenient = false;

  // `decode` converts the user's numbering to the engine's. An invalid value stays invalid, and is refused later.
  template <typename CHandle>
  static std::uint64_t decode_handle(CHandle handle) {
    return bits_of(handle);
  }
  template <typename CHandle>
  static CHandle encode_handle(base::Handle handle) {
    return reinterpret_cast<CHandle>(std::uintptr_t{handle});
  }

  /// The handle in Fortran. Garbage that is too wide for an int becomes 0, which is no handle.
  template <typename CHandle>
  static int to_integer(CHandle handle) {
    return bits_of(handle) <= std::numeric_limits<int>::max() ? static_cast<int>(bits_of(handle)) : 0;
  }
  template <typename CHandle>
  static CHandle from_integer(int integer) {
    return encode_handle<CHandle>(integer);
  }

  static constexpr int decode_rank(int rank) { return rank; }
  static constexpr int encode_rank(int rank) { return rank; }
  static constexpr int decode_tag(int tag) { return tag; }
  static constexpr int encode_tag(int tag) { return tag; }

  /// Error codes, thread levels, combiners and all other enumerations.
  template <typename Enumeration>
  static constexpr Enumeration decode(int value) {
    return static_cast<Enumeration>(value);
  }
  template <typename Enumeration>
    requires std::is_enum_v<Enumeration>
  static constexpr int encode(Enumeration value) {
    return static_cast<int>(value);
  }

  // The hidden part of a status.
  static Bytes size_in(const MPI_Status& status) {
    Bytes size = 0;
    std::memcpy(&size, status.MPI_internal, sizeof size);
    return size;
  }
  static void set_size(MPI_Status& status, Bytes size) { std::memcpy(status.MPI_internal, &size, sizeof size); }
  static bool cancelled(const MPI_Status& status) { return status.MPI_internal[2] != 0; }
  static void set_cancelled(MPI_Status& status, bool cancelled) { status.MPI_internal[2] = cancelled; }
};

}  // namespace starling::bindings
