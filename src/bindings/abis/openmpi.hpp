// Open MPI's ABI, whose predefined handles are the addresses of objects that the library exports.
#pragma once

#include <string_view>

#include "bindings/abis/foreign.hpp"
#include "datatype/units.hpp"

namespace starling::bindings {

struct Abi : ForeignTraits {
  static constexpr std::string_view name = "Open MPI ABI";
  static constexpr bool lenient = true;

  static Bytes size_in(const MPI_Status& status) { return status.MPI_internal_size; }
  static void set_size(MPI_Status& status, Bytes size) { status.MPI_internal_size = size; }
  static bool cancelled(const MPI_Status& status) { return status.MPI_internal_cancelled != 0; }
  static void set_cancelled(MPI_Status& status, bool cancelled) { status.MPI_internal_cancelled = cancelled; }
};

}  // namespace starling::bindings
