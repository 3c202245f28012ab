/* Collectives on the world, of any size. */
#include "harness.h"
#include "steps.h"

void barrier(int unused) {
  (void)unused;
  MPI_Barrier(MPI_COMM_WORLD);
}

static void sum_doubles(int bytes, int is_blocking) {
  double* operands = (double*)outgoing;
  double* sums = (double*)incoming;
  const int count = bytes / (int)sizeof(double);
  operands[0] = operands[count - 1] = (double)stamp;
  if (is_blocking) {
    MPI_Allreduce(operands, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  } else {
    MPI_Request request;
    MPI_Iallreduce(operands, sums, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  require(sums[0] == (double)stamp * ranks && sums[count - 1] == sums[0], "wrong data in allreduce");
}

void allreduce(int bytes) { sum_doubles(bytes, 1); }

void iallreduce(int bytes) { sum_doubles(bytes, 0); }

/* The ranks take turns as root, so that one cannot run ahead of the others. */
void bcast(int bytes) {
  const int root = (int)(stamp % ranks);
  char* buffer = rank == root ? outgoing : incoming;
  if (rank == root) mark(buffer, bytes, stamp);
  MPI_Bcast(buffer, bytes, MPI_BYTE, root, MPI_COMM_WORLD);
  require(is_marked(buffer, bytes, stamp), "wrong data in bcast");
}

static int64_t value_between(int source, int destination) { return stamp + (int64_t)source * ranks + destination; }

void alltoall(int bytes) {
  for (int i = 0; i < ranks; ++i) mark(outgoing + (size_t)i * bytes, bytes, value_between(rank, i));
  MPI_Alltoall(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, MPI_COMM_WORLD);
  for (int i = 0; i < ranks; ++i) {
    require(is_marked(incoming + (size_t)i * bytes, bytes, value_between(i, rank)), "wrong data in alltoall");
  }
}

void allgather(int bytes) {
  mark(outgoing, bytes, stamp + rank);
  MPI_Allgather(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, MPI_COMM_WORLD);
  for (int i = 0; i < ranks; ++i) {
    require(is_marked(incoming + (size_t)i * bytes, bytes, stamp + i), "wrong data in allgather");
  }
}
