/* Mistakes in the order of calls, and in the objects and memory that they are given. They are for three ranks. See
 * mistakes.c for the conventions. */
#include <sys/mman.h>

#include "scenarios.h"

#define FAULTY is("faulty")
#define IGNORE MPI_STATUS_IGNORE

static int ints[64];

static void broadcast(void) { MPI_Bcast(ints, 1, MPI_INT, 0, WORLD); /* @broadcast */ }

static void swapped_collectives(void) {
  MPI_Request request;
  const int broadcasts_first = rank == 0 || !FAULTY;
  if (broadcasts_first) broadcast();
  MPI_Ibarrier(WORLD, &request);
  if (!broadcasts_first) broadcast();
  MPI_Wait(&request, IGNORE);
}

/* The last rank enters the broadcast only when the root has left it. */
static void unsynchronized_collective(void) {
  if (rank == 2 && FAULTY) MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
  broadcast();
  if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
  if (rank == 2 && !FAULTY) MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
}

/* The correct variant also waits before its first start, as a loop might. */
static void never_started(void) {
  MPI_Request request;
  MPI_Recv_init(ints, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request); /* @first_never_started */
  MPI_Wait(&request, IGNORE);                                         /* @never_started */
  if (!FAULTY) MPI_Start(&request), MPI_Wait(&request, IGNORE);
  MPI_Request_free(&request);
}

static MPI_Group group_from(MPI_Session* session) {
  MPI_Group group;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
  MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
  return group;
}

static void groups_of_two_sessions(void) {
  MPI_Session sessions[2];
  MPI_Group groups[4] = {group_from(&sessions[0]), group_from(&sessions[1])};
  MPI_Group_union(groups[0], MPI_GROUP_EMPTY, &groups[2]);
  MPI_Group_intersection(groups[FAULTY], groups[2], &groups[3]); /* @groups_of_two_sessions */
  for (int index = 0; index < 4; ++index) MPI_Group_free(&groups[index]);
  for (int index = 0; index < 2; ++index) MPI_Session_finalize(&sessions[index]);
}

static void requests_of_two_models(void) {
  MPI_Session session;
  MPI_Comm comm;
  MPI_Request requests[2];
  MPI_Group group = group_from(&session);
  MPI_Comm_create_from_group(group, "mixed", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Ibarrier(comm, &requests[0]);
  MPI_Ibarrier(FAULTY ? WORLD : comm, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* @requests_of_two_models */
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}

/* The datatype has a block on each side of a hole in the address space. */
static void unmapped_buffer(void) {
  const int part = 1 << 16;
  MPI_Datatype type;
  char* memory = mmap(NULL, 3 * part, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Type_vector(2, part + FAULTY, 2 * part, MPI_CHAR, &type);
  MPI_Type_commit(&type);
  munmap(memory + part, part);
  MPI_Sendrecv(ints, 1, MPI_CHAR, 0, 0, memory, 1, type, 0, 0, MPI_COMM_SELF, IGNORE); /* @unmapped_buffer */
  MPI_Type_free(&type);
}

/* Only AddressSanitizer and Memcheck can see this mistake. */
static void short_buffer(void) {
  int* memory = malloc(10 * sizeof(int));
  const int count = 10 + FAULTY;
  MPI_Sendrecv(ints, 1, MPI_INT, 0, 0, memory, count, MPI_INT, 0, 0, MPI_COMM_SELF, IGNORE); /* @short_buffer */
  free(memory);
}

static void aliased_buffers(void) {
  MPI_Allreduce(ints, ints + (FAULTY ? 3 : 4), 4, MPI_INT, MPI_SUM, WORLD); /* @aliased_buffers */
}

static void sent_before_received(void) {
  MPI_Request request;
  MPI_Irecv(ints, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);         /* @first_sent_before_received */
  MPI_Send(ints + (FAULTY ? 0 : 1), 1, MPI_INT, 0, 0, MPI_COMM_SELF); /* @sent_before_received */
  MPI_Wait(&request, IGNORE);
}

/* This is correct, since a partition may be read as soon as it has arrived. */
static void forwarded_partition(void) {
  MPI_Request requests[2];
  MPI_Psend_init(ints, 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(ints + 1, 1, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_INFO_NULL, &requests[1]);
  MPI_Startall(2, requests);
  MPI_Pready(0, requests[0]);
  for (int arrived = 0; !arrived;) MPI_Parrived(requests[1], 0, &arrived);
  MPI_Allreduce(ints + 1, ints + 2, 1, MPI_INT, MPI_SUM, WORLD);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  for (int index = 0; index < 2; ++index) MPI_Request_free(&requests[index]);
}

int main(int argc, char** argv) {
  const struct Scenario scenarios[] = {SCENARIO(swapped_collectives),
                                       SCENARIO(unsynchronized_collective),
                                       SCENARIO(never_started),
                                       SCENARIO(groups_of_two_sessions),
                                       SCENARIO(requests_of_two_models),
                                       SCENARIO(unmapped_buffer),
                                       SCENARIO(short_buffer),
                                       SCENARIO(aliased_buffers),
                                       SCENARIO(sent_before_received),
                                       SCENARIO(forwarded_partition),
                                       {NULL, NULL}};
  return run_scenario(argc, argv, scenarios);
}
