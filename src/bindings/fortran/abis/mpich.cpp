// MPICH's ABI: the common blocks of its mpif.h, and the variables and procedures of its modules.
#include "bindings/fortran/abis/foreign.hpp"

namespace starling::fortran {

#define STARLING_LINK_CONSTANT(name) __asm__("__mpi_f08_link_constants_MOD_mpi_" name)

// Of mpif.h and the mpi module.
SHARED_STORAGE std::array<Integer, 2 + MPI_F_STATUS_SIZE> first_block __asm__("mpipriv1_");
SHARED_STORAGE std::array<Integer, MPI_F_STATUS_SIZE + 1> second_block __asm__("mpipriv2_");
SHARED_STORAGE std::array<char, 2> letters __asm__("mpiprivc_");
SHARED_STORAGE Integer unweighted __asm__("mpifcmb5_");
SHARED_STORAGE Integer weights_empty __asm__("mpifcmb9_");
SHARED_STORAGE Integer automatic_buffer __asm__("mpifcmba_");

// Of mpi_f08.
SHARED_STORAGE Integer f08_bottom __asm__("MPIR_F08_MPI_BOTTOM");
SHARED_STORAGE Integer f08_in_place __asm__("MPIR_F08_MPI_IN_PLACE");
SHARED_STORAGE Integer f08_automatic_buffer STARLING_LINK_CONSTANT("buffer_automatic");
SHARED_STORAGE MPI_Status f08_status_ignore __asm__("MPIR_F08_MPI_STATUS_IGNORE_OBJ");
SHARED_STORAGE MPI_Status f08_statuses_ignore __asm__("MPIR_F08_MPI_STATUSES_IGNORE_OBJ");
SHARED_STORAGE Integer f08_error_codes_ignore STARLING_LINK_CONSTANT("errcodes_ignore");
SHARED_STORAGE Integer f08_unweighted STARLING_LINK_CONSTANT("unweighted");
SHARED_STORAGE Integer f08_weights_empty STARLING_LINK_CONSTANT("weights_empty");
SHARED_STORAGE char f08_no_arguments STARLING_LINK_CONSTANT("argv_null");
SHARED_STORAGE char f08_no_argument_lists STARLING_LINK_CONSTANT("argvs_null");

constinit const Sentinels sentinels{
    .bottom = {{&first_block[0], &f08_bottom}},
    .in_place = {{&first_block[1], &f08_in_place}},
    .automatic_buffer = {{&f08_automatic_buffer, &automatic_buffer}},
    .status_ignore = {{&first_block[2], &f08_status_ignore}},
    .statuses_ignore = {{&second_block[0], &f08_statuses_ignore}},
    .error_codes_ignore = {{&second_block[MPI_F_STATUS_SIZE], &f08_error_codes_ignore}},
    .unweighted = {{&unweighted, &f08_unweighted}},
    .weights_empty = {{&weights_empty, &f08_weights_empty}},
    .no_arguments = {{&letters[1], &f08_no_arguments}},
    .no_argument_lists = {{&letters[0], &f08_no_argument_lists}},
};

const int keyval_offset = 1;

#define STARLING_IN_TYPES(function, name) EXPORT_TEXT(function, "__mpi_f08_types_MOD_mpi_" name)
#define STARLING_COMPARISONS(type)                           \
  STARLING_IN_TYPES(same_handle, type "_eq")                 \
  STARLING_IN_TYPES(same_handle, type "_f08_eq_f")           \
  STARLING_IN_TYPES(same_handle, type "_f_eq_f08")           \
  STARLING_IN_TYPES(different_handle, type "_neq")           \
  STARLING_IN_TYPES(different_handle, type "_f08_neq_f")     \
  STARLING_IN_TYPES(different_handle, type "_f_neq_f08")     \
  EXPORT_TEXT(same_handle, "__mpi_constants_MOD_" type "eq") \
  EXPORT_TEXT(different_handle, "__mpi_constants_MOD_" type "neq")
STARLING_FOR_EACH_HANDLE(STARLING_COMPARISONS)

STARLING_IN_TYPES(copy_status, "status_f082f")
STARLING_IN_TYPES(copy_status, "status_f2f08")
EXPORT(synchronize_register, pmpir_f_sync_reg_f08ts_)

STARLING_IN_TYPES(size_1, "sizeof_character")
STARLING_IN_TYPES(size_4, "sizeof_logical")
STARLING_IN_TYPES(size_1, "sizeof_xint8")
STARLING_IN_TYPES(size_2, "sizeof_xint16")
STARLING_IN_TYPES(size_4, "sizeof_xint32")
STARLING_IN_TYPES(size_8, "sizeof_xint64")
STARLING_IN_TYPES(size_4, "sizeof_xreal32")
STARLING_IN_TYPES(size_8, "sizeof_xreal64")
STARLING_IN_TYPES(size_16, "sizeof_xreal128")
STARLING_IN_TYPES(size_8, "sizeof_xcomplex32")
STARLING_IN_TYPES(size_16, "sizeof_xcomplex64")
STARLING_IN_TYPES(size_32, "sizeof_xcomplex128")

#define STARLING_SCALAR_AND_VECTOR(function, type)            \
  EXPORT_TEXT(function, "__mpi_sizeofs_MOD_mpi_sizeof_" type) \
  EXPORT_TEXT(function, "__mpi_sizeofs_MOD_mpi_sizeof_" type "v")
STARLING_SCALAR_AND_VECTOR(size_1, "ch")
STARLING_SCALAR_AND_VECTOR(size_4, "l")
STARLING_SCALAR_AND_VECTOR(size_1, "i1")
STARLING_SCALAR_AND_VECTOR(size_2, "i2")
STARLING_SCALAR_AND_VECTOR(size_4, "i")
STARLING_SCALAR_AND_VECTOR(size_8, "i8")
STARLING_SCALAR_AND_VECTOR(size_4, "r")
STARLING_SCALAR_AND_VECTOR(size_8, "d")
STARLING_SCALAR_AND_VECTOR(size_8, "cx")

// The queries of GPU support are subroutines. Those that take nothing in C give their answer in place of an error code.
#define STARLING_GPU_QUERY(vendor, upper)                                                               \
  extern "C" void query_##vendor(Integer* answer) { report(answer, PMPIX_Query_##vendor##_support()); } \
  EXPORT_TWINS(query_##vendor, "mpix_query_" #vendor "_support", "MPIX_QUERY_" upper "_SUPPORT")        \
  EXPORT_TEXT(query_##vendor, "mpix_query_" #vendor "_support_f08_")                                    \
  EXPORT_TEXT(query_##vendor, "pmpixr_query_" #vendor "_support_f08_")
STARLING_GPU_QUERY(cuda, "CUDA")
STARLING_GPU_QUERY(hip, "HIP")
STARLING_GPU_QUERY(ze, "ZE")

extern "C" void query_gpu(const Integer* type, Integer* is_supported, Integer* ierror) {
  report(ierror, PMPIX_GPU_query_support(*type, is_supported));
}
EXPORT_TWINS(query_gpu, "mpix_gpu_query_support", "MPIX_GPU_QUERY_SUPPORT")
EXPORT(query_gpu, mpix_gpu_query_support_f08_)
EXPORT(query_gpu, pmpixr_gpu_query_support_f08_)

}  // namespace starling::fortran
