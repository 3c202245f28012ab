// Mistakes that Open MPI lets pass, with the results that it gives. It takes any number of ranks up to `most_ranks`.

#include <mpi.h>
#include <stdint.h>

#include "../bindings/check.h"

enum { most_ranks = 8, longest_block = 20000 };

static int rank;
static int size;
static int data[most_ranks * longest_block];

/// Sets this rank's block, and clears the others.
static int* fill_own_block(int length) {
  for (int i = 0; i < size * length; ++i) data[i] = i / length == rank ? i + 1 : 0;
  return &data[rank * length];
}

static void expect_blocks(int first, int end, int length) {
  for (int i = first * length; i < end * length; ++i) CHECK(data[i] == i + 1);
}

static void own_block_as_buffer(int length) {
  const int root = size - 1;
  MPI_Allgather(fill_own_block(length), length, MPI_INT, data, length, MPI_INT, MPI_COMM_WORLD);
  expect_blocks(0, size, length);
  MPI_Gather(fill_own_block(length), length, MPI_INT, data, length, MPI_INT, root, MPI_COMM_WORLD);
  if (rank == root) expect_blocks(0, size, length);
  if (rank != root) data[rank * length] = 0;
  MPI_Scatter(data, length, MPI_INT, &data[rank * length], length, MPI_INT, root, MPI_COMM_WORLD);
  expect_blocks(rank, rank + 1, length);

  // Rank 0's block is empty, so only the others' buffers coincide.
  int counts[most_ranks];
  int places[most_ranks];
  for (int i = 0; i < size; ++i) counts[i] = i == 0 ? 0 : length, places[i] = i * length;
  MPI_Request request;
  MPI_Iallgatherv(fill_own_block(length), counts[rank], MPI_INT, data, counts, places, MPI_INT, MPI_COMM_WORLD,
                  &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect_blocks(1, size, length);
}

static void one_buffer_for_a_reduction(void) {
  int value = 1;
  MPI_Allreduce(&value, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(value == size);
  MPI_Scan(&value, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(value == size * (rank + 1));
  MPI_Reduce_local(&value, &value, 1, MPI_INT, MPI_SUM);
  CHECK(value == 2 * size * (rank + 1));
  fill_own_block(1);
  MPI_Reduce_scatter_block(data, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(data[0] == rank + 1);
}

static void uncommitted_datatype(void) {
  const int sent[] = {1, 2, 3};
  int received[2] = {0};
  MPI_Datatype every_other;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
  MPI_Sendrecv(sent, 2, every_other, 0, 0, received, 2, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  CHECK(received[0] == 1 && received[1] == 3);
  MPI_Type_free(&every_other);
}

static void operations_on_other_datatypes(void) {
  unsigned char byte = rank == 0 ? 200 : 1;
  MPI_Allreduce(MPI_IN_PLACE, &byte, 1, MPI_BYTE, MPI_MAX, MPI_COMM_WORLD);
  CHECK(byte == 200);
  int64_t flag = rank == 0 ? INT64_C(1) << 40 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &flag, 1, MPI_INTEGER8, MPI_LOR, MPI_COMM_WORLD);
  CHECK(flag != 0);
}

static void window_freed_while_locked(void) {
  int exposed = -1;
  MPI_Win window;
  MPI_Win_create(&exposed, sizeof exposed, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, window);
  MPI_Win_flush_all(window);
  MPI_Win_free(&window);
  CHECK(exposed == (rank + size - 1) % size);
}

/// Here the result would depend on the order of the transfers.
static void ambiguous_overlap(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  CHECK(MPI_Alltoall(data, 1, MPI_INT, data, 1, MPI_INT, MPI_COMM_WORLD) == MPI_ERR_BUFFER);
  CHECK(MPI_Allgather(&data[2 * rank], 1, MPI_INT, data, 2, MPI_INT, MPI_COMM_WORLD) == MPI_ERR_BUFFER);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  CHECK(size <= most_ranks);
  own_block_as_buffer(1);
  own_block_as_buffer(longest_block);
  one_buffer_for_a_reduction();
  uncommitted_datatype();
  operations_on_other_datatypes();
  window_freed_while_locked();
  ambiguous_overlap();
  return MPI_Finalize();
}
