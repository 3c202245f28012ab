// Two ranks at MPI_THREAD_MULTIPLE, each of which waits for the other. With an argument, rank 0 has a thread that
// computes for a while and then ends the wait.
#include <mpi.h>

#include <chrono>
#include <thread>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  std::thread latecomer;
  if (argc > 1 && rank == 0) {
    latecomer = std::thread([] {
      std::this_thread::sleep_for(std::chrono::seconds(2));
      MPI_Send(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    });
  }
  MPI_Recv(nullptr, 0, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  if (latecomer.joinable()) latecomer.join();
  MPI_Finalize();
}
