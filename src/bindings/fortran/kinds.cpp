#include "bindings/fortran/kinds.hpp"

#include <cstdlib>
#include <string>
#include <string_view>

#include "bindings/fortran/kind_flags.hpp"

namespace starling::fortran {
namespace {

constexpr std::string_view way_to_ignore = "set STARLING_FORTRAN_KINDS=ignore";

struct DetectedFlags {
  KindFlags in_mpif = 0;
  KindFlags all = 0;
};

std::string compiled_with(KindFlags flags) { return "the program was compiled with " + spell(flags); }

DetectedFlags find_flags() noexcept {
  const char* setting = std::getenv("STARLING_FORTRAN_KINDS");  // datatype/predefined.cpp declares it.
  if (setting && std::string_view(setting) == "ignore") return {};
  const KindFlags recorded = recorded_flags();
  KindFlags in_mpif = flags_in_mpif();
  // Where mpif.h cannot tell two flags apart, the recorded command line says which one to report.
  for (const KindFlags alike : {flag::any_integer, flag::default_real_10 | flag::default_real_16}) {
    if (recorded & alike) in_mpif &= recorded | ~alike;
  }
  return {in_mpif, in_mpif | recorded};
}

const DetectedFlags flags = find_flags();

/// The datatypes of one sort, by the bytes in each of their numbers. Null where there is none.
struct DatatypeFamily {
  ArrayDescriptor::Type type;
  const char* example;
  MPI_Datatype of_4, of_8, of_16;
};

using enum ArrayDescriptor::Type;
constexpr std::nullptr_t none = nullptr;
const DatatypeFamily integers{integer, "MPI_INTEGER4 or MPI_INTEGER8", MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16};
const DatatypeFamily logicals{logical, "MPI_LOGICAL4 or MPI_LOGICAL8", MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16};
const DatatypeFamily reals{real, "MPI_REAL4, MPI_REAL8 or MPI_REAL16", MPI_REAL4, MPI_REAL8, MPI_REAL16};
const DatatypeFamily complexes{real, "MPI_COMPLEX8, MPI_COMPLEX16 or MPI_COMPLEX32", MPI_COMPLEX8, MPI_COMPLEX16,
                               MPI_COMPLEX32};
const DatatypeFamily integer_pairs{integer, "a struct", MPI_2INTEGER, none, none};
const DatatypeFamily real_pairs{real, "MPI_2REAL, MPI_2DOUBLE_PRECISION or a struct", MPI_2REAL, MPI_2DOUBLE_PRECISION,
                                none};

/// A named datatype whose Fortran type some flags change.
struct AffectedDatatype {
  MPI_Datatype datatype;
  const char* name;
  KindFlags by;
  const DatatypeFamily& family;
  int number_size;
};

constexpr KindFlags of_real = flag::any_default_real | flag::real_4;
constexpr KindFlags of_double = flag::wide_double | flag::real_8;
const std::array<AffectedDatatype, 14> affected{{
    {MPI_INTEGER, "MPI_INTEGER", flag::any_integer, integers, 4},
    {MPI_2INTEGER, "MPI_2INTEGER", flag::any_integer, integer_pairs, 4},
    {MPI_LOGICAL, "MPI_LOGICAL", flag::any_integer, logicals, 4},
    {MPI_INTEGER4, "MPI_INTEGER4", flag::integer_4, integers, 4},
    {MPI_REAL, "MPI_REAL", of_real, reals, 4},
    {MPI_2REAL, "MPI_2REAL", of_real, real_pairs, 4},
    {MPI_COMPLEX, "MPI_COMPLEX", of_real, complexes, 4},
    {MPI_REAL4, "MPI_REAL4", flag::real_4, reals, 4},
    {MPI_COMPLEX8, "MPI_COMPLEX8", flag::real_4, complexes, 4},
    {MPI_DOUBLE_PRECISION, "MPI_DOUBLE_PRECISION", of_double, reals, 8},
    {MPI_2DOUBLE_PRECISION, "MPI_2DOUBLE_PRECISION", of_double, real_pairs, 8},
    {MPI_DOUBLE_COMPLEX, "MPI_DOUBLE_COMPLEX", of_double, complexes, 8},
    {MPI_REAL8, "MPI_REAL8", flag::real_8, reals, 8},
    {MPI_COMPLEX16, "MPI_COMPLEX16", flag::real_8, complexes, 8},
}};

/// The size in bytes of each number in the buffer, or 0 unless its numbers are known to be of this type.
std::ptrdiff_t number_size_in(const ArrayDescriptor* buffer, ArrayDescriptor::Type type) {
  if (!buffer) return 0;
  if (buffer->type == complex && type == real) return buffer->element_size / 2;
  return buffer->type == type ? buffer->element_size : 0;
}

MPI_Datatype with_number_size(const DatatypeFamily& family, std::ptrdiff_t size) {
  // A descriptor does not tell REAL(10) from REAL(16).
  const bool may_be_kind_10 = family.type == real && flags.all & (flag::default_real_10 | flag::real_4 | flag::real_8);
  return size == 4 ? family.of_4 : size == 8 ? family.of_8 : size == 16 && !may_be_kind_10 ? family.of_16 : none;
}

void explain(const AffectedDatatype& row, const std::string& advice) {
  const KindFlags causes = flags.all & (flags.all & row.by & flag::wide_double ? flag::any_default_real : row.by);
  explain_refusal((std::string(row.name) + " is for numbers of " + std::to_string(row.number_size) + " bytes, but " +
                   compiled_with(causes) + ", which changes the size of its Fortran type. " + advice +
                   ". If it is only used for such numbers, " + std::string(way_to_ignore))
                      .c_str());
}

/// The standard ABI reserves this range of handles for the predefined operations.
bool is_predefined_op(Integer op) { return op >= Op::to_fortran(MPI_OP_NULL) && op <= Op::to_fortran(MPI_NO_OP); }

/// Returns null if the datatype is refused.
MPI_Datatype matched(MPI_Datatype datatype, const ArrayDescriptor* buffer, const Integer* op) {
  const auto* row = std::ranges::find(affected, datatype, &AffectedDatatype::datatype);
  if (row == affected.end() || !(row->by & flags.all)) return datatype;
  const std::ptrdiff_t size = number_size_in(buffer, row->family.type);
  if (size == row->number_size) return datatype;

  std::string_view opening = "Give";
  if (MPI_Datatype sized = with_number_size(row->family, size)) {
    if (!op || is_predefined_op(*op)) return sized;
    opening = "A user's operation must get the datatype that was passed, so give";
  } else if ((row->by & flags.all) == flag::wide_double) {
    opening = "Add -fdefault-double-8 wherever that flag is given, or give";
  }
  explain(*row, std::string(opening) + " a datatype of the variable's size, such as " + row->family.example);
  return none;
}

/// No datatype has this handle. It is not MPI_DATATYPE_NULL, which some procedures accept.
constexpr Integer refused = -1;

}  // namespace

const bool kinds_changed = flags.all != 0;

void MatchedDatatype::match(Integer*& datatype, const Integer* op, const ArrayDescriptor* buffer,
                            const ArrayDescriptor* other_buffer) {
  const auto is_sentinel = [](const ArrayDescriptor* each) { return each && start_of(each) != each->start; };
  if (is_sentinel(buffer)) buffer = is_sentinel(other_buffer) ? nullptr : other_buffer;
  MPI_Datatype given = Datatype::to_c(*datatype);
  MPI_Datatype found = matched(given, buffer, op);
  if (found == given) return;
  handle_ = found ? Datatype::to_fortran(found) : refused;
  datatype = &handle_;
}

MPI_Datatype* each_matched(TemporaryArray<MPI_Datatype>&& datatypes) {
  if (!kinds_changed) return datatypes;
  for (MPI_Datatype& datatype : datatypes.elements()) {
    if (!matched(datatype, nullptr, nullptr)) datatype = Datatype::to_c(refused);
  }
  return datatypes;
}

bool is_root(int root, Integer comm) {
  int inter = 0;
  if (Comm::to_c(comm) != MPI_COMM_NULL) PMPI_Comm_test_inter(Comm::to_c(comm), &inter);
  return inter ? root == MPI_ROOT : at_root(1, root, comm) != 0;
}

// A call has no interface with mpif.h, nor if `use mpi, only:` leaves the procedure out. Then nothing checks the kinds
// of the arguments: arrays would be misread, and half of each output left unwritten.
void require_usual_integers(const char* procedure) {
  const KindFlags causes = flags.all & flag::any_integer;
  if (causes == 0) return;
  end_process(std::string(procedure) + " was called through mpif.h or the mpi module, and " + compiled_with(causes) +
              ", but MPI's INTEGER and LOGICAL arguments have 4 bytes. Compile every file without that flag. Or, if "
              "all those arguments have 4 bytes and MPI_INTEGER and MPI_LOGICAL are only used for that size, " +
              std::string(way_to_ignore));
}

void require_real8_in_mpif(const char* procedure) {
  if (!(flags.in_mpif & flag::real_8)) return;
  end_process(std::string(procedure) + " gives a REAL of 8 bytes, which mpif.h cannot declare because " +
              compiled_with(flag::real_8) + ". Use the mpi or mpi_f08 module in every file that has that flag");
}

void require_selected_kinds(const char* procedure) {
  const KindFlags causes = flags.all & (flag::real_4 | flag::real_8);
  if (causes == 0) return;
  end_process(std::string(procedure) + " cannot know the size of a kind, because " + compiled_with(causes) +
              ". Give a datatype of the variable's size, such as MPI_REAL4, MPI_REAL8 or MPI_REAL16");
}

}  // namespace starling::fortran
