/* Each scenario has a mistake if its variant is "faulty", and is correct otherwise. The line at which the mistake is
 * to be reported has a comment with an @ and the scenario's name. */
#include <stddef.h>
#include <unistd.h>

#include "scenarios.h"

#define FAULTY is("faulty")
#define IGNORE MPI_STATUS_IGNORE

static int ints[64];
static double doubles[64];

struct Pair {
  int number;
  double weight;
};

static MPI_Datatype committed(MPI_Datatype type) {
  MPI_Type_commit(&type);
  return type;
}

static MPI_Datatype struct_of(MPI_Datatype first, MPI_Aint offset, MPI_Datatype second) {
  MPI_Datatype type;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offset}, (MPI_Datatype[]){first, second},
                         &type); /* @offsets */
  return committed(type);
}

static void signature(void) {
  if (rank == 0) MPI_Send(ints, 4, MPI_INT, 1, 7, WORLD);
  if (rank == 1) MPI_Recv(doubles, 8, FAULTY ? MPI_FLOAT : MPI_INT, 0, 7, WORLD, IGNORE); /* @signature */
}

static void struct_signature(void) {
  MPI_Datatype type = rank == 1 && FAULTY ? struct_of(MPI_DOUBLE, 8, MPI_INT) : struct_of(MPI_INT, 8, MPI_DOUBLE);
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Issend(doubles, 2, type, 1, 0, WORLD, &request);
  if (rank == 1) MPI_Irecv(doubles, 5, type, MPI_ANY_SOURCE, 0, WORLD, &request); /* @struct_signature */
  MPI_Type_free(&type);
  MPI_Wait(&request, IGNORE);
}

static void truncated_signature(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) MPI_Send(ints, 10, MPI_INT, 1, 7, WORLD);
  if (rank == 1) MPI_Recv(ints, 4, FAULTY ? MPI_FLOAT : MPI_INT, 0, 7, WORLD, IGNORE); /* @truncated_signature */
}

static void truncated_struct(void) {
  MPI_Datatype type = rank == 1 && FAULTY ? struct_of(MPI_DOUBLE, 8, MPI_INT) : struct_of(MPI_INT, 8, MPI_DOUBLE);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  if (rank == 0) MPI_Issend(doubles, 5, type, 1, 0, WORLD, &request);
  if (rank == 1) MPI_Irecv(doubles, 2, type, 0, 0, WORLD, &request); /* @truncated_struct */
  MPI_Type_free(&type);
  MPI_Wait(&request, IGNORE);
}

static void matched_signature(void) {
  MPI_Message message;
  if (rank == 0) MPI_Sendrecv_replace(ints, 2, MPI_INT, 1, 0, MPI_PROC_NULL, 0, WORLD, IGNORE);
  if (rank != 1) return;
  MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
  MPI_Mrecv(doubles, 1, FAULTY ? MPI_DOUBLE : MPI_2INT, &message, IGNORE); /* @matched_signature */
}

static void broadcast_signature(void) {
  MPI_Bcast(ints, 3, FAULTY && rank == 2 ? MPI_FLOAT : MPI_INT, 1, WORLD); /* @broadcast_signature */
}

static void gather_signature(void) {
  const int counts[] = {2, 2, 2};
  const int places[] = {0, 2, 4};
  MPI_Gatherv(ints, FAULTY && rank == 2 ? 1 : 2, MPI_INT, doubles, counts, places, MPI_INT, 0,
              WORLD); /* @gather_signature */
}

static void reduction_signature(void) {
  MPI_Request request;
  MPI_Datatype type = FAULTY && rank == 1 ? MPI_UNSIGNED : MPI_INT;
  MPI_Iallreduce(MPI_IN_PLACE, ints, 2, type, MPI_SUM, WORLD, &request); /* @reduction_signature */
  MPI_Wait(&request, IGNORE);
}

static void changed_buffer(void) {
  MPI_Request request;
  MPI_Datatype evens;
  MPI_Type_vector(4, 1, 2, MPI_INT, &evens);
  evens = committed(evens);
  MPI_Isend(ints, 1, evens, (rank + 1) % size, 0, WORLD, &request); /* @changed_buffer */
  ++ints[FAULTY ? 6 : 5];
  MPI_Recv(doubles, 4, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
  MPI_Wait(&request, IGNORE);
  MPI_Type_free(&evens);
}

static void changed_persistent_buffer(void) {
  MPI_Request request;
  MPI_Bcast_init(ints, 2, MPI_INT, 0, WORLD, MPI_INFO_NULL, &request); /* @changed_persistent_buffer */
  for (int turn = 0; turn < 3; ++turn) {
    ints[0] = turn;
    MPI_Start(&request);
    if (FAULTY && rank == 0 && turn == 2) ++ints[1];
    MPI_Wait(&request, IGNORE);
  }
  MPI_Request_free(&request);
}

/* Two columns of one array are interleaved, and do not overlap. */
static void overlapping_receives(void) {
  MPI_Request requests[4];
  MPI_Datatype column;
  MPI_Type_vector(4, 1, 8, MPI_INT, &column);
  column = committed(column);
  MPI_Irecv(ints, 1, column, MPI_PROC_NULL, 0, WORLD, &requests[0]);
  MPI_Irecv(ints, 1, column, rank, 0, WORLD, &requests[1]);                     /* @first_receive */
  MPI_Irecv(ints + (FAULTY ? 16 : 7), 1, column, rank, 0, WORLD, &requests[2]); /* @overlapping_receives */
  for (int turn = 0; turn < 2; ++turn) MPI_Send(doubles, 4, MPI_INT, rank, 0, WORLD);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  MPI_Type_free(&column);
}

/* A datatype whose entries overlap may be sent, but not received. */
static void overlapping_type(void) {
  MPI_Datatype twice;
  MPI_Type_create_indexed_block(2, 2, (int[]){0, 1}, MPI_INT, &twice);
  twice = committed(twice);
  MPI_Datatype received = FAULTY ? twice : MPI_INT;
  MPI_Sendrecv(ints, 1, twice, 0, 0, doubles, FAULTY ? 1 : 4, received, 0, 0, MPI_COMM_SELF,
               IGNORE); /* @overlapping_type */
  MPI_Type_free(&twice);
}

static void overlapping_blocks(void) {
  const int places[] = {0, 2, FAULTY ? 3 : 4};
  MPI_Allgatherv(doubles, 2, MPI_INT, ints, (int[]){2, 2, 2}, places, MPI_INT, WORLD); /* @overlapping_blocks */
}

/* In the twin, rank 0 is late, so that the others' sends wait for it. */
static void buffering(void) {
  const int previous = (rank + size - 1) % size;
  const int receives_first = rank == 0 && !FAULTY;
  if (!FAULTY) outwait(0, size - 1);
  for (int turn = 0; turn < 100; ++turn) {
    if (receives_first) MPI_Recv(ints, 1, MPI_INT, previous, 0, WORLD, IGNORE);
    MPI_Send(ints, 1, MPI_INT, (rank + 1) % size, 0, WORLD); /* @buffering */
    if (!receives_first) MPI_Recv(ints, 1, MPI_INT, previous, 0, WORLD, IGNORE);
  }
}

/* This also relies on buffering, but it never blocks, so the checker cannot prove that. It must not hang. */
static void polled_send(void) {
  MPI_Request request;
  MPI_Isend(ints, 1, MPI_INT, (rank + 1) % size, 0, WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, IGNORE);
  MPI_Recv(ints, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE);
}

static void left_request(void) {
  MPI_Request request;
  MPI_Irecv(ints, 1, MPI_INT, 0, 0, WORLD, &request); /* @left_request */
  if (FAULTY) return;
  MPI_Cancel(&request);
  MPI_Wait(&request, IGNORE);
}

static void left_message(void) {
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  if (rank == 0) MPI_Bsend(ints, 1, MPI_INT, 2, 9, WORLD);
  if (rank == 2 && !FAULTY) MPI_Recv(ints, 1, MPI_INT, 0, 9, WORLD, IGNORE);
}

static void left_communicators(void) {
  for (int turn = 0; turn < 3; ++turn) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy); /* @left_communicators */
    if (!FAULTY || turn == 0) MPI_Comm_free(&copy);
  }
}

static MPI_Info info;
static void free_info(void) { MPI_Info_free(&info); }

static void left_info(void) {
  MPI_Info_create(&info); /* @left_info */
  if (!FAULTY) atexit(free_info);
}

static void use_and_free(MPI_Datatype type) {
  MPI_Bcast(doubles, 1, type, 0, WORLD);
  MPI_Type_free(&type);
}

static void offsets(void) {
  MPI_Datatype type = struct_of(MPI_INT, FAULTY ? sizeof(int) : offsetof(struct Pair, weight), MPI_DOUBLE);
  MPI_Datatype array;
  MPI_Type_contiguous(2, type, &array);
  MPI_Type_free(&type);
  use_and_free(committed(array));
}

static void extent(void) {
  MPI_Datatype type = struct_of(MPI_DOUBLE, 8, MPI_INT);
  MPI_Datatype resized;
  MPI_Type_create_resized(type, 0, FAULTY ? 12 : 16, &resized); /* @extent */
  MPI_Type_free(&type);
  use_and_free(committed(resized));
}

/* These have no faulty variant. */

static void unused_offsets(void) {
  MPI_Datatype type = struct_of(MPI_INT, sizeof(int), MPI_DOUBLE);
  MPI_Type_free(&type);
}

static void uneven_shares(void) { MPI_Reduce_scatter(MPI_IN_PLACE, ints, (int[]){1, 2, 0}, MPI_INT, MPI_SUM, WORLD); }

static void flushed_accesses(void) {
  MPI_Win window;
  MPI_Request requests[3];
  void* base;
  MPI_Win_allocate(8, 4, MPI_INFO_NULL, WORLD, &base, &window);
  MPI_Win_lock_all(0, window);
  MPI_Rput(ints, 1, MPI_INT, rank, 0, 1, MPI_INT, window, &requests[0]);
  for (int turn = 1; turn < 3; ++turn) {
    MPI_Win_flush_all(window);
    ++ints[0];
    MPI_Rget(doubles, 1, MPI_INT, rank, 0, 1, MPI_INT, window, &requests[turn]);
  }
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void absent_neighbors(void) {
  MPI_Comm line;
  MPI_Request request;
  MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
  MPI_Ineighbor_alltoall(ints, 1, MPI_INT, doubles, 1, MPI_INT, line, &request);
  if (rank == 0) ++ints[0];
  MPI_Wait(&request, IGNORE);
  MPI_Comm_free(&line);
}

/* The datatype describes struct { char first, second; double third; } without its first member. */
static void offsets_from_a_member(void) { use_and_free(struct_of(MPI_CHAR, 7, MPI_DOUBLE)); }

int main(int argc, char** argv) {
  const struct Scenario scenarios[] = {SCENARIO(signature),
                                       SCENARIO(struct_signature),
                                       SCENARIO(truncated_signature),
                                       SCENARIO(truncated_struct),
                                       SCENARIO(matched_signature),
                                       SCENARIO(broadcast_signature),
                                       SCENARIO(gather_signature),
                                       SCENARIO(reduction_signature),
                                       SCENARIO(changed_buffer),
                                       SCENARIO(changed_persistent_buffer),
                                       SCENARIO(overlapping_receives),
                                       SCENARIO(overlapping_type),
                                       SCENARIO(overlapping_blocks),
                                       SCENARIO(buffering),
                                       SCENARIO(polled_send),
                                       SCENARIO(left_request),
                                       SCENARIO(left_message),
                                       SCENARIO(left_communicators),
                                       SCENARIO(left_info),
                                       SCENARIO(offsets),
                                       SCENARIO(extent),
                                       SCENARIO(unused_offsets),
                                       SCENARIO(uneven_shares),
                                       SCENARIO(flushed_accesses),
                                       SCENARIO(absent_neighbors),
                                       SCENARIO(offsets_from_a_member),
                                       {NULL, NULL}};
  return run_scenario(argc, argv, scenarios);
}
