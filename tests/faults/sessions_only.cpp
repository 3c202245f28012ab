// A job with no world model loses its first rank, shrinks, and finalises its session under the fatal handler.
#include <mpi.h>

#include <csignal>
#include <cstdlib>

int main() {
  MPI_Session session;
  MPI_Group everybody;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &everybody);
  MPI_Comm_create_from_group(everybody, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  int rank = 0;
  int size = 0;
  int flag = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPIX_Comm_agree(comm, &flag);
  if (rank == 0) std::raise(SIGKILL);
  if (rank == 1) MPIX_Comm_revoke(comm);

  MPI_Comm survivors;
  MPI_Group failed;
  MPI_Group rest;
  int count = 1;
  int rest_size = 0;
  MPIX_Comm_shrink(comm, &survivors);
  MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, survivors);
  MPIX_Comm_get_failed(comm, &failed);
  MPI_Group_difference(everybody, failed, &rest);  // The groups must be of one session.
  MPI_Group_size(rest, &rest_size);
  if (count != size - 1 || rest_size != count) MPI_Abort(comm, EXIT_FAILURE);
  if (rank % 2 == 0) MPI_Comm_free(&comm);  // Finalising stands for freeing at the other ranks.
  MPI_Session_finalize(&session);
}
