/* The calls that complete many requests. Each rank sends the other a short message for each of its receives. */
#include "harness.h"
#include "steps.h"

static MPI_Request receives[deepest_queue];

static void start_transfers(int count) {
  for (int i = 0; i < count; ++i) {
    MPI_Irecv((int64_t*)incoming + i, 1, MPI_INT64_T, peer, 0, MPI_COMM_WORLD, &receives[i]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) {
    const int64_t value = stamp + i;
    MPI_Send(&value, 1, MPI_INT64_T, peer, 0, MPI_COMM_WORLD);
  }
}

static void check_transfer(int index) {
  require(index >= 0 && ((int64_t*)incoming)[index] == stamp + index, "a completed receive has wrong data");
}

static void wait_all(int count) {
  start_transfers(count);
  MPI_Waitall(count, receives, MPI_STATUSES_IGNORE);
  for (int i = 0; i < count; ++i) check_transfer(i);
}

static void wait_any(int count) {
  start_transfers(count);
  for (int i = 0; i < count; ++i) {
    int index = 0;
    MPI_Waitany(count, receives, &index, MPI_STATUS_IGNORE);
    check_transfer(index);
  }
}

static void test_some(int count) {
  static int indices[deepest_queue];
  start_transfers(count);
  for (int left = count, done = 0; left > 0; left -= done) {
    MPI_Testsome(count, receives, &done, indices, MPI_STATUSES_IGNORE);
    require(done != MPI_UNDEFINED, "MPI_Testsome has lost a request");
    for (int i = 0; i < done; ++i) check_transfer(indices[i]);
  }
}

void time_request_growth(int count) {
  time_count("waitall", wait_all, count);
  time_count("waitany", wait_any, count);
  time_count("testsome", test_some, count);
}
