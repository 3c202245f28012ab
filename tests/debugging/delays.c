/* Programs in which one rank is late, or that end badly, for profile_test.py and trace_test.py. */
#include <pthread.h>
#include <signal.h>

#include "scenarios.h"

enum { late_rank = 2 };

static int value;

static void be_late(void) {
  if (rank == late_rank) usleep(400000);
}

/* The late rank holds up a chain of messages, at whose end is rank 0. */
static void chain(void) {
  MPI_Barrier(WORLD); /* @chain_start */
  be_late();
  const int source = is("any") ? MPI_ANY_SOURCE : rank + 1;
  if (rank < late_rank) MPI_Recv(&value, 1, MPI_INT, source, 0, WORLD, MPI_STATUS_IGNORE); /* @chain_receive */
  if (rank > 0 && rank <= late_rank) MPI_Send(&value, 1, MPI_INT, rank - 1, 0, WORLD);     /* @chain_send */
}

/* Rank 0 takes a result from the late rank, while it also listens to rank 1, which has nothing to say until then. */
static void manager(void) {
  if (rank == 0) {
    int word = 0;
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Status status;
    MPI_Irecv(&word, 1, MPI_INT, 1, 1, WORLD, &requests[0]);
    if (is("probe")) {
      MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, &status);
      MPI_Get_count(&status, MPI_INT, &value);
      MPI_Recv(&value, 1, MPI_INT, status.MPI_SOURCE, 0, WORLD, &status);
    } else {
      MPI_Irecv(&value, 1, MPI_INT, late_rank, 0, WORLD, &requests[1]);
      MPI_Waitany(2, requests, &(int){0}, &status);
    }
    fclose(fopen("done", "w"));
    MPI_Wait(&requests[0], &status);
  }
  be_late();
  while (rank == 1 && access("done", F_OK) != 0) usleep(1000);
  if (rank > 0) MPI_Send(&value, 1, MPI_INT, 0, rank == 1, WORLD); /* @result */
}

/* The first calls use messages, and the later ones the shared-memory segment. */
static void collective(void) {
  for (int turn = 0; turn < 40; ++turn) {
    if (rank == late_rank) usleep(20000);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, WORLD); /* @collective */
  }
}

static void* listen_for_end(void* unused) {
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE); /* @listener */
  return unused;
}

static void collective_beside_thread(void) {
  pthread_t listener;
  pthread_create(&listener, NULL, listen_for_end, NULL);
  usleep(20000);
  collective();
  MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  pthread_join(listener, NULL);
}

/* Nobody is late, and the time goes into copying. */
static void copying(void) {
  enum { bytes = 64 << 20 };
  char* data = calloc(bytes, 1);
  for (int turn = 0; turn < 6; ++turn) {
    if (rank == 0) MPI_Send(data, bytes, MPI_CHAR, 1, 0, WORLD);
    if (rank == 1) MPI_Recv(data, bytes, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  free(data);
}

/* Rank 0 sends three messages to rank 1, and then the job ends as the variant says. */
static void doomed(void) {
  for (int turn = 0; turn < 3; ++turn) {
    if (rank == 0) MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD); /* @doomed_send */
    if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Barrier(WORLD); /* @doomed_start */
  be_late();
  if (rank == late_rank && is("abort")) MPI_Abort(WORLD, 3);
  if (rank == late_rank && is("kill")) raise(SIGKILL);
  if (rank == late_rank && is("stall")) pause();
  if (rank == late_rank && is("finalize")) return;
  MPI_Recv(&value, 1, MPI_INT, rank == late_rank ? 0 : late_rank, 1, WORLD, MPI_STATUS_IGNORE); /* @doomed_wait */
}

/* Message number n has n bytes. The receives are completed in reverse, and each end pauses for some of the messages. */
static void numbered(void) {
  char data[8][8] = {{0}};
  MPI_Request requests[8];
  for (int number = 0; number < 8; ++number) {
    MPI_Pcontrol(number != 1 - rank && number != 3 - rank);
    if (rank == 0) MPI_Send(data[0], number, MPI_CHAR, 1, 5, WORLD);
    if (rank == 1) MPI_Irecv(data[number], 8, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[number]);
    if (rank == 1 && number < 4) MPI_Wait(&requests[number], MPI_STATUS_IGNORE);
  }
  for (int number = 7; rank == 1 && number >= 4; --number) MPI_Wait(&requests[number], MPI_STATUS_IGNORE);
}

static void* exchange_often(void* tag) {
  for (int turn = 0, received = 0; turn < (is("long") ? 20000 : 50); ++turn) {
    MPI_Sendrecv(&turn, 1, MPI_INT, (rank + 1) % size, *(int*)tag, &received, 1, MPI_INT, (rank + size - 1) % size,
                 *(int*)tag, WORLD, MPI_STATUS_IGNORE);
  }
  return NULL;
}

static void ring(void) { exchange_often(&(int){0}); }

static void threads(void) {
  pthread_t other;
  int tag = 1;
  pthread_create(&other, NULL, exchange_often, &tag);
  ring();
  pthread_join(other, NULL);
}

static void run_helper(void) {
  if (rank == 0 && system("delays sessions") != 0) abort();
}

static int sessions_only(void) {
  for (int turn = 0; turn < 2; ++turn) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Bcast(&value, 1, MPI_INT, 0, comm); /* @sessions */
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
  }
  return 0;
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "sessions") == 0) return sessions_only();
  const struct Scenario scenarios[] = {SCENARIO(chain),      SCENARIO(collective), SCENARIO(copying),
                                       SCENARIO(doomed),     SCENARIO(numbered),   SCENARIO(ring),
                                       SCENARIO(threads),    SCENARIO(manager),    SCENARIO(collective_beside_thread),
                                       SCENARIO(run_helper), {NULL, NULL}};
  return run_scenario(argc, argv, scenarios);
}
