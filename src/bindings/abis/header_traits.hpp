// The traits that follow from an ABI's C header in the same way for every ABI.
#pragma once

#include <mpi_types.h>

#include <cstdint>
#include <type_traits>

namespace starling::bindings {

struct HeaderTraits {
  static constexpr int version = MPI_ABI_VERSION;
  static constexpr int subversion = MPI_ABI_SUBVERSION;
  static constexpr int mpi_version = MPI_VERSION;
  static constexpr int mpi_subversion = MPI_SUBVERSION;

  // The sizes of users' arrays, which include the final null.
  static constexpr int error_string_size = MPI_MAX_ERROR_STRING;
  static constexpr int info_key_size = MPI_MAX_INFO_KEY;
  static constexpr int info_value_size = MPI_MAX_INFO_VAL + 1;
  static constexpr int library_version_size = MPI_MAX_LIBRARY_VERSION_STRING;
  static constexpr int object_name_size = MPI_MAX_OBJECT_NAME;
  static constexpr int port_name_size = MPI_MAX_PORT_NAME;
  static constexpr int process_set_name_size = MPI_MAX_PSET_NAME_LEN;
  static constexpr int processor_name_size = MPI_MAX_PROCESSOR_NAME;
  static constexpr int string_tag_size = MPI_MAX_STRINGTAG_LEN + 1;
  static constexpr int representation_size = MPI_MAX_DATAREP_STRING;

  static constexpr int success = MPI_SUCCESS;
  static constexpr int undefined = MPI_UNDEFINED;
  static constexpr int invalid_keyval = MPI_KEYVAL_INVALID;
  static constexpr int default_distribution_argument = MPI_DISTRIBUTE_DFLT_DARG;
  static constexpr MPI_Offset current_displacement = MPI_DISPLACEMENT_CURRENT;

  static bool in_place(const void* address) { return address == MPI_IN_PLACE; }
  static bool unweighted(const int* weights) { return weights == MPI_UNWEIGHTED; }
  static bool weights_empty(const int* weights) { return weights == MPI_WEIGHTS_EMPTY; }
  static bool all_handles(MPI_T_pvar_handle handle) { return handle == MPI_T_PVAR_ALL_HANDLES; }
  static void* automatic_buffer() { return MPI_BUFFER_AUTOMATIC; }
  static bool ignored(const MPI_Status* status) { return status == MPI_STATUS_IGNORE; }
  static bool marks_lower_bound(MPI_Datatype handle) { return handle == MPI_LB; }
  static bool marks_upper_bound(MPI_Datatype handle) { return handle == MPI_UB; }

  /// Whether an attribute's copy function is MPI_COMM_DUP_FN or a similar constant, which need not be a function.
  template <typename Function>
  static bool copies_value(Function* function) {
    return reinterpret_cast<MPI_Comm_copy_attr_function*>(reinterpret_cast<void (*)()>(function)) == MPI_COMM_DUP_FN;
  }

  /// A handle as the user would see it in a debugger.
  template <typename CHandle>
  static constexpr std::uint64_t bits_of(CHandle handle) {
    if constexpr (std::is_pointer_v<CHandle>) {
      return reinterpret_cast<std::uintptr_t>(handle);
    } else {
      return static_cast<std::uint32_t>(handle);
    }
  }
};

}  // namespace starling::bindings
