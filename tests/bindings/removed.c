// The procedures and datatypes that MPI 3.0 removed. tests/abis also builds this with the peers' headers.

// Open MPI's header hides them unless it is asked not to.
#define OMPI_OMIT_MPI1_COMPAT_DECLS 0
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#include <mpi.h>

#include "check.h"

// Debian's Open MPI has these in its library, for older programs, but not in its header.
#ifndef MPI_LB
extern struct ompi_datatype_t ompi_mpi_lb, ompi_mpi_ub;
#define MPI_LB (&ompi_mpi_lb)
#define MPI_UB (&ompi_mpi_ub)
#endif

static void expect_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper, int size) {
  MPI_Aint found[3];
  int found_size = 0;
  MPI_Type_lb(type, &found[0]);
  MPI_Type_ub(type, &found[1]);
  MPI_Type_extent(type, &found[2]);
  MPI_Type_size(type, &found_size);
  CHECK(found[0] == lower && found[1] == upper && found[2] == upper - lower && found_size == size);
  MPI_Type_free(&type);
}

static void datatypes(void) {
  int lengths[] = {1, 1, 1};
  MPI_Aint places[] = {-3, 0, 6};
  MPI_Datatype members[] = {MPI_LB, MPI_INT, MPI_UB};
  MPI_Datatype type;
  MPI_Type_struct(3, lengths, places, members, &type);
  expect_bounds(type, -3, 6, 4);
  MPI_Type_create_struct(2, lengths, places + 1, members + 1, &type);
  expect_bounds(type, 0, 6, 4);
  MPI_Type_struct(2, lengths, places, members, &type);
  expect_bounds(type, -3, 4, 4);
  MPI_Type_hvector(2, 1, 5, MPI_CHAR, &type);
  expect_bounds(type, 0, 6, 2);
  MPI_Type_hindexed(3, lengths, places, MPI_CHAR, &type);
  expect_bounds(type, -3, 7, 3);
  MPI_Address(lengths, places);
  CHECK(places[0] == (MPI_Aint)lengths);
}

static int handled;
static void remember(MPI_Comm* comm, int* code, ...) {
  if (*comm == MPI_COMM_SELF) MPI_Error_class(*code, &handled);
}

static void error_handlers(void) {
  MPI_Errhandler made;
  MPI_Errhandler found;
  MPI_Errhandler_create(remember, &made);
  MPI_Errhandler_set(MPI_COMM_SELF, made);
  MPI_Errhandler_get(MPI_COMM_SELF, &found);
  MPI_Bcast(NULL, 0, MPI_INT, 5, MPI_COMM_SELF);
  CHECK(found == made && handled == MPI_ERR_ROOT);
}

int main(void) {
  MPI_Init(NULL, NULL);
  datatypes();
  error_handlers();
  return MPI_Finalize();
}
