// What differs between the ABIs that this folder is compiled for, besides mpi.h. Each has a file in abis/.
//
// In all of them an INTEGER is an int, .TRUE. is 1, and a status has the same bytes as in C.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace starling::fortran {

using Integer = int;

/// A user's procedure, whatever its arguments.
using Procedure = void (*)();

#ifdef STARLING_FORTRAN_STANDARD_ABI
#define STARLING_TO_C(name) PMPI_##name##_fromint
#define STARLING_TO_FORTRAN(name) PMPI_##name##_toint
#else
#define STARLING_TO_C(name) PMPI_##name##_f2c
#define STARLING_TO_FORTRAN(name) PMPI_##name##_c2f
#endif

// These tag types tell the kinds of handle apart, since in some ABIs their C types are all the same.
#define STARLING_TAG(Tag, null_handle)                                               \
  struct Tag {                                                                       \
    using C = MPI_##Tag;                                                             \
    static C null() { return null_handle; }                                          \
    static C to_c(Integer handle) { return STARLING_TO_C(Tag)(handle); }             \
    static Integer to_fortran(C handle) { return STARLING_TO_FORTRAN(Tag)(handle); } \
  }
STARLING_TAG(Comm, MPI_COMM_NULL);
STARLING_TAG(Errhandler, MPI_ERRHANDLER_NULL);
STARLING_TAG(File, MPI_FILE_NULL);
STARLING_TAG(Group, MPI_GROUP_NULL);
STARLING_TAG(Info, MPI_INFO_NULL);
STARLING_TAG(Message, MPI_MESSAGE_NULL);
STARLING_TAG(Op, MPI_OP_NULL);
STARLING_TAG(Request, MPI_REQUEST_NULL);
STARLING_TAG(Session, MPI_SESSION_NULL);
STARLING_TAG(Win, MPI_WIN_NULL);

struct Datatype {
  using C = MPI_Datatype;
  static C null() { return MPI_DATATYPE_NULL; }
  static C to_c(Integer handle) { return STARLING_TO_C(Type)(handle); }
  static Integer to_fortran(C handle) { return STARLING_TO_FORTRAN(Type)(handle); }
};

/// A constant that is recognised by its address. It has one address for each binding or mangling of a common block.
struct Sentinel {
  std::array<void*, 3> addresses;

  bool operator==(const void* address) const {
    return address && (address == addresses[0] || address == addresses[1] || address == addresses[2]);
  }
};

struct Sentinels {
  Sentinel bottom, in_place, automatic_buffer;
  Sentinel status_ignore, statuses_ignore, error_codes_ignore;
  Sentinel unweighted, weights_empty;
  Sentinel no_arguments, no_argument_lists;
};

extern const Sentinels sentinels;

/// By how much a predefined keyval is greater in Fortran than in C.
extern const int keyval_offset;

/// Reports a bad argument that only this library can detect. The C procedure is then given one that it will refuse,
/// so that the error goes to the right handler.
inline void explain_refusal(const char* reason) { std::fprintf(stderr, "starling: %s\n", reason); }

/// For a call that would go wrong, and whose arguments cannot be trusted to find an error handler.
[[noreturn]] inline void end_process(const std::string& reason) {
  explain_refusal(reason.c_str());
  std::exit(EXIT_FAILURE);
}

}  // namespace starling::fortran
