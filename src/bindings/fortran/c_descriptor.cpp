// The standard fixes the names in ISO_Fortran_binding.h, but leaves their values and the layout to each compiler. This
// file is compiled with the header of the one that the library is built for.
#include <ISO_Fortran_binding.h>

#include "bindings/fortran/sections.hpp"

namespace starling::fortran {
namespace {

ArrayDescriptor::Type type_of(CFI_type_t code) {
#ifdef CFI_type_mask
  // GNU Fortran has the type in the low bits, with the values of its own descriptors, and the kind above them.
  return static_cast<ArrayDescriptor::Type>(code & CFI_type_mask);
#else
  // LLVM flang has a code for each kind. C has no wide LOGICAL, so those borrow the codes of int_leastN_t.
  using enum ArrayDescriptor::Type;
  const auto within = [&](int first, int last) { return code >= first && code <= last; };
  if (within(CFI_type_int8_t, CFI_type_int128_t)) return integer;
  if (code == CFI_type_Bool || within(CFI_type_int_least16_t, CFI_type_int_least64_t)) return logical;
  if (code == CFI_type_float || code == CFI_type_double || code == CFI_type_float128) return real;
  if (code == CFI_type_float_Complex || code == CFI_type_double_Complex || code == CFI_type_float128_Complex) {
    return complex;
  }
  return other;
#endif
}

}  // namespace

FromC::FromC(const void* c_descriptor) {
  const auto& given = *static_cast<const CFI_cdesc_t*>(c_descriptor);
  // This member has the same place for every compiler.
  if (given.version != CFI_VERSION) {
    end_process(
        "the program's array descriptors are not those of the Fortran compiler that this Starling was built "
        "for. Compile it again with this Starling's mpifort");
  }
  descriptor_.start = given.base_addr;
  descriptor_.element_size = static_cast<std::ptrdiff_t>(given.elem_len);
  descriptor_.rank = static_cast<unsigned char>(given.rank);
  descriptor_.type = type_of(given.type);
  descriptor_.span = 1;
  for (int i = 0; i < given.rank; ++i) descriptor_.dimensions[i] = {given.dim[i].sm, 1, given.dim[i].extent};
}

}  // namespace starling::fortran
