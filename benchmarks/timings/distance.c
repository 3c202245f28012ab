#include "distance.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

enum { probe_trips = 200, spins_before_yield = 100000 };

/* A word that both ranks have mapped, or NULL on both. */
static atomic_long* map_shared_word(void) {
  char path[] = "/tmp/timings-XXXXXX";
  int file = rank == 0 ? mkstemp(path) : -1;
  if (rank == 0) require(file >= 0 && ftruncate(file, sizeof(atomic_long)) == 0, "no file can be made in /tmp");
  MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (rank != 0) file = open(path, O_RDWR);
  void* word = mmap(NULL, sizeof(atomic_long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  int is_mapped = word != MAP_FAILED;
  MPI_Allreduce(MPI_IN_PLACE, &is_mapped, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  if (file >= 0) close(file);
  if (rank == 0) unlink(path);
  return is_mapped ? word : NULL;
}

static double time_trips(atomic_long* word) {
  static long turn;
  const double start = MPI_Wtime();
  for (int trip = 0; trip < probe_trips; ++trip, turn += 2) {
    for (long spins = 1; atomic_load_explicit(word, memory_order_acquire) != turn + rank; ++spins) {
      if (spins % spins_before_yield == 0) sched_yield();
    }
    atomic_store_explicit(word, turn + rank + 1, memory_order_release);
  }
  return MPI_Wtime() - start;
}

double core_distance(void) {
  static int has_tried;
  static atomic_long* word;
  if (!has_tried) word = map_shared_word();
  has_tried = 1;
  if (word == NULL) return 0;
  time_trips(word); /* The ranks do not arrive together. */
  return 1e6 * time_trips(word) / probe_trips / 2;
}
