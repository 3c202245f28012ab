// What the shims of the procedures that MPI 3.0 removed need. Every ABI's library has them, and no module declares
// them.
#pragma once

#include "bindings/fortran/arguments.hpp"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace starling::fortran {

// In these procedures an address is a plain INTEGER. Truncation preserves the difference between nearby addresses.
class NarrowOutput {
 public:
  explicit NarrowOutput(Integer* place) : place_(place) {}
  NarrowOutput(const NarrowOutput&) = delete;
  ~NarrowOutput() { *place_ = static_cast<Integer>(address_); }

  operator MPI_Aint*() { return &address_; }

 private:
  Integer* place_;
  MPI_Aint address_ = 0;
};

struct Widened : TemporaryArray<MPI_Aint> {
  Widened(const Integer* addresses, int length) : TemporaryArray(length) { std::copy_n(addresses, length_, data_); }
};

}  // namespace starling::fortran
