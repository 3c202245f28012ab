// Rank 0 sends its first message to rank 1, which receives it in the way that the argument names.
#include <mpi.h>

#include <chrono>
#include <string_view>
#include <thread>

int main(int argc, char** argv) {
  const std::string_view scenario = argc > 1 ? argv[1] : "";
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int value = rank;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) {
    MPI_Isend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    if (scenario == "compute") std::this_thread::sleep_for(std::chrono::milliseconds(2500));
    MPI_Irecv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  }
  for (int done = 0; scenario == "test" && !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return value;
}
