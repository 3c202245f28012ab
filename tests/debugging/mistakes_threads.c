/* Mistakes with threads, for three ranks. See mistakes.c for the conventions.
 *
 * Where two threads must be in MPI at once, the faulty variant's calls never return, and only a fatal finding ends the
 * job. */
#include <pthread.h>

#include "scenarios.h"

#define FAULTY is("faulty")
#define IGNORE MPI_STATUS_IGNORE

static MPI_Request request;

static void on_another_thread(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  pthread_join(thread, NULL);
}

static void on_two_threads(void* (*function)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, NULL);
  if (!FAULTY) pthread_join(thread, NULL);
  function(NULL);
}

static void* barrier(void* unused) {
  MPI_Barrier(WORLD); /* @barrier */
  return unused;
}

static void* call_what_any_thread_may(void* unused) {
  int answer;
  MPI_Info info;
  MPI_Is_thread_main(&answer);
  MPI_Query_thread(&answer);
  MPI_Info_create(&info);
  MPI_Info_free(&info);
  return unused;
}

static void funneled(void) { on_another_thread(FAULTY ? barrier : call_what_any_thread_may); }

static void* receive(void* unused) {
  MPI_Recv(NULL, 0, MPI_INT, FAULTY ? 0 : MPI_PROC_NULL, 0, MPI_COMM_SELF, IGNORE); /* @receive */
  return unused;
}

static void serialized(void) {
  if (rank == 0) on_two_threads(receive);
}

static void* finalize(void* unused) {
  MPI_Finalize(); /* @finalize */
  return unused;
}

static void finalizing_thread(void) {
  on_another_thread(FAULTY ? finalize : barrier);
  if (FAULTY) exit(0);
}

static void* wait_for_request(void* unused) {
  MPI_Wait(&request, IGNORE); /* @wait */
  return unused;
}

static void threads_on_a_request(void) {
  MPI_Irecv(NULL, 0, MPI_INT, FAULTY ? 0 : MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);
  on_two_threads(wait_for_request);
}

static void threads_in_collectives(void) {
  if (rank > 0 && FAULTY) pause();
  on_two_threads(barrier);
}

int main(int argc, char** argv) {
  const struct Scenario scenarios[] = {SCENARIO(funneled),
                                       SCENARIO(serialized),
                                       SCENARIO(finalizing_thread),
                                       SCENARIO(threads_on_a_request),
                                       SCENARIO(threads_in_collectives),
                                       {NULL, NULL}};
  return run_scenario(argc, argv, scenarios);
}
