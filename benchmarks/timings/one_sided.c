/* One-sided communication between two ranks. */
#include "harness.h"
#include "steps.h"

enum { counter_offset = 0, sums_offset = 64, allocated_bytes = 128 * kib };

static MPI_Win win;

/* Steps use the window's two halves in turn, so that a put never meets the target's check of the one before. */
static void fence_put(int bytes) {
  const MPI_Aint half = stamp % 2 * bytes;
  mark(outgoing, bytes, stamp);
  MPI_Put(outgoing, bytes, MPI_BYTE, peer, half, bytes, MPI_BYTE, win);
  MPI_Win_fence(0, win);
  require(is_marked(incoming + half, bytes, stamp), "wrong data in fence-put");
}

static void fetch_add(int unused) {
  (void)unused;
  static long expected;
  const long one = 1;
  long before = 0;
  MPI_Fetch_and_op(&one, &before, MPI_LONG, peer, counter_offset, MPI_SUM, win);
  MPI_Win_flush(peer, win);
  require(before == expected++, "wrong data in fetch-add");
}

/* `outgoing` holds ones. */
static void accumulate(int bytes) {
  static long expected;
  const int count = bytes / (int)sizeof(long);
  long last = 0;
  MPI_Accumulate((void*)outgoing, count, MPI_LONG, peer, sums_offset, count, MPI_LONG, MPI_SUM, win);
  MPI_Fetch_and_op(NULL, &last, MPI_LONG, peer, sums_offset + bytes - (int)sizeof(long), MPI_NO_OP, win);
  MPI_Win_flush(peer, win);
  require(last == ++expected, "wrong data in accumulate");
}

static void time_fences(void) {
  MPI_Win_create(incoming, 2 * mib, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_fence(0, win);
  time_size("fence-put", fence_put, 8, 1);
  time_size("fence-put", fence_put, mib, 1);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  MPI_Win_free(&win);
}

static void time_atomics(void) {
  char* base = NULL;
  MPI_Win_allocate(allocated_bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  memset(base, 0, allocated_bytes);
  for (size_t i = 0; i < allocated_bytes / sizeof(long); ++i) ((long*)outgoing)[i] = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, win);
  time_row("fetch-add", fetch_add, 0, 1);
  time_size("accumulate", accumulate, 64 * kib, 1);
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

void time_one_sided(void) {
  time_fences();
  time_atomics();
}
