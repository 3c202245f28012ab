/* A program that runs the one scenario that its first argument names. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* The list ends with an empty entry. A scenario whose name has "thread" in it gets MPI_THREAD_MULTIPLE. */
static int run_scenario(int argc, char** argv, const struct Scenario* scenario) {
  while (argc > 1 && scenario->name && strcmp(scenario->name, argv[1]) != 0) ++scenario;
  if (argc < 2 || !scenario->name) return 2;
  if (argc > 2) variant = argv[2];
  int provided;
  MPI_Init_thread(NULL, NULL, strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  scenario->run();
  return MPI_Finalize(); /* @finalize */
}
