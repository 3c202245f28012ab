/* A program that runs the one scenario that its first argument names. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SCENARIO(function) {#function, function}

struct Scenario {
  const char* name;
  void (*run)(void);
};

static int rank;
static int size;
static const char* variant = ""; /* The second argument. */

static inline int is(const char* name) { return strcmp(variant, name) == 0; }

/* Rank `late` returns once rank `sleeper`, on the same host, has been asleep for a second. That is long enough for the
   hang watchdog to report the sleeper as blocked. The other ranks return at once. */
static inline void outwait(int late, int sleeper) {
  int process = getpid();
  if (rank == sleeper) MPI_Send(&process, 1, MPI_INT, late, 99, WORLD);
  if (rank != late) return;
  MPI_Recv(&process, 1, MPI_INT, sleeper, 99, WORLD, MPI_STATUS_IGNORE);
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/stat", process);
  for (char state = 'R'; state != 'S'; usleep(1000)) {
    FILE* file = fopen(path, "r");
    if (!file || fscanf(file, "%*s %*s %c", &state) != 1) abort();
    fclose(file);
  }
  sleep(1);
}

static int thread_level_for(const char* scenario) {
  if (strcmp(scenario, "funneled") == 0) return MPI_THREAD_FUNNELED;
  if (strcmp(scenario, "serialized") == 0) return MPI_THREAD_SERIALIZED;
  return strstr(scenario, "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
}

/* The list ends with an empty entry. */
static int run_scenario(int argc, char** argv, const struct Scenario* scenario) {
  while (argc > 1 && scenario->name && strcmp(scenario->name, argv[1]) != 0) ++scenario;
  if (argc < 2 || !scenario->name) return 2;
  if (argc > 2) variant = argv[2];
  int provided;
  MPI_Init_thread(NULL, NULL, thread_level_for(argv[1]), &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  scenario->run();
  return MPI_Finalize(); /* @finalize */
}
