/* Timing of one row, and the buffers and checks that all rows share.
 *
 * A row is a step that every rank repeats, and which checks what it received. For each batch of steps rank 0 prints
 *
 *   SUITE/ROW MICROSECONDS DISTANCE-BEFORE DISTANCE-AFTER
 *
 * A distance is the microseconds that a cache line takes from one rank to the other, or 0 if it was not probed. */
#pragma once

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { kib = 1024, mib = 1024 * kib };

typedef struct {
  const char* suite;
  const char* prefix; /* Only rows whose ROW or SUITE/ROW begins with this are timed. */
  int batches;
  double batch_seconds; /* At 0 a batch is one step, and no distance is probed. */
} Plan;

typedef void Step(int argument);

extern int rank;
extern int ranks;
extern int peer;
extern char* outgoing;
extern char* incoming;
/* The same on all ranks, and new for every step, so that stale data fails a check. */
extern int64_t stamp;

void start_harness(Plan plan);
void stop_harness(void);

/* Makes `outgoing` and `incoming` this long, aligned to a page, and zero. */
void allocate_buffers(size_t bytes);

int is_wanted(const char* name);

/* Collective. One step counts as so many operations, and the time of one is printed. */
void time_row(const char* name, Step* step, int argument, int operations);
/* The same for a row such as STEM-64KiB, whose step is given the bytes. */
void time_size(const char* stem, Step* step, int bytes, int operations);
/* The same for the row STEM-COUNT, whose step is given the count and does so many operations. */
void time_count(const char* stem, Step* step, int count);

_Noreturn void fail(const char* complaint);

static inline void require(int condition, const char* complaint) {
  if (!condition) fail(complaint);
}

/* Only the two ends are written and checked, so that the rest stays in whichever cache the MPI left it. */
static inline void mark(char* buffer, size_t bytes, int64_t value) {
  if (bytes < sizeof value) return;
  memcpy(buffer, &value, sizeof value);
  memcpy(buffer + bytes - sizeof value, &value, sizeof value);
}

static inline int is_marked(const char* buffer, size_t bytes, int64_t value) {
  return bytes < sizeof value || (memcmp(buffer, &value, sizeof value) == 0 &&
                                  memcmp(buffer + bytes - sizeof value, &value, sizeof value) == 0);
}
