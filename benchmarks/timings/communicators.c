/* Many communicators at once. */
#include "harness.h"
#include "steps.h"

static MPI_Comm copies[deepest_queue];

static void make_copies(int count) {
  for (int i = 0; i < count; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &copies[i]);
}

static void free_copies(int count) {
  for (int i = 0; i < count; ++i) MPI_Comm_free(&copies[i]);
}

void comm_dup(int count) {
  make_copies(count);
  free_copies(count);
}

static void exchange_on_each_copy(int count) {
  for (int i = 0; i < count; ++i) {
    const int64_t sent = stamp + i;
    int64_t received = 0;
    MPI_Sendrecv(&sent, 1, MPI_INT64_T, peer, 0, &received, 1, MPI_INT64_T, peer, 0, copies[i], MPI_STATUS_IGNORE);
    require(received == sent, "wrong data on one of many communicators");
  }
}

void time_communicator_growth(int count) {
  time_count("comm-dup", comm_dup, count);
  make_copies(count);
  time_count("comm-message", exchange_on_each_copy, count);
  free_copies(count);
}
