// MPICH's ABI, whose handles are ints.
#pragma once

#include <string_view>

#include "bindings/abis/foreign.hpp"
#include "datatype/units.hpp"

namespace starling::bindings {

struct Abi : ForeignTraits {
  static constexpr std::string_view name = "MPICH ABI";
  static constexpr bool lenient = false;

  static Bytes size_in(const MPI_Status& status) {
    return Bytes{status.MPI_internal[1] >> 1} << 32 | status.MPI_internal[0];
  }
  static void set_size(MPI_Status& status, Bytes size) {
    status.MPI_internal[0] = static_cast<unsigned>(size);
    status.MPI_internal[1] = static_cast<unsigned>(size >> 32) << 1 | (status.MPI_internal[1] & 1);
  }
  static bool cancelled(const MPI_Status& status) { return (status.MPI_internal[1] & 1) != 0; }
  static void set_cancelled(MPI_Status& status, bool cancelled) {
    status.MPI_internal[1] = (status.MPI_internal[1] & ~1U) | unsigned{cancelled};
  }
};

}  // namespace starling::bindings
