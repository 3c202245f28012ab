/* Mistakes in one-sided communication, for three ranks. See mistakes.c for the conventions. Most findings name
 * lines of the helper functions. */
#include <sys/mman.h>

#include "scenarios.h"

#define FAULTY is("faulty")
#define IGNORE MPI_STATUS_IGNORE

static int cells[64];
static int ints[64];
static MPI_Win window = MPI_WIN_NULL;

static void create(void* base, MPI_Aint bytes) {
  MPI_Win_create(base, bytes, sizeof(int), MPI_INFO_NULL, WORLD, &window); /* @create */
}

static void fence(int assertions) { MPI_Win_fence(assertions, window); /* @fence */ }
static void put(int cell) { MPI_Put(&rank, 1, MPI_INT, 0, cell, 1, MPI_INT, window); /* @put */ }
static void get(int* result, int cell) { MPI_Get(result, 1, MPI_INT, 0, cell, 1, MPI_INT, window); /* @get */ }
static void accumulate(int cell, MPI_Datatype type, MPI_Op op) {
  MPI_Accumulate(&rank, 1, type, 0, cell, 1, type, op, window); /* @accumulate */
}
static void barrier(void) { MPI_Barrier(WORLD); /* @barrier */ }
static void free_window(void) { MPI_Win_free(&window); /* @free_window */ }

static void begin_fences(void) {
  create(cells, sizeof cells);
  fence(0);
}
static void end_fences(void) {
  fence(0);
  free_window();
}
static void begin_lock_all(void) {
  create(cells, sizeof cells);
  MPI_Win_lock_all(0, window);
}
static void end_lock_all(void) {
  MPI_Win_unlock_all(window);
  free_window();
}

/* Rank 0 exposes its window to the others, which call `access`. */
static void post_and_start(int post_assertions, int start_assertions, void (*access)(void)) {
  MPI_Group all;
  MPI_Group partners;
  MPI_Comm_group(WORLD, &all);
  (rank == 0 ? MPI_Group_excl : MPI_Group_incl)(all, 1, (int[]){0}, &partners);
  if (rank == 0) MPI_Win_post(partners, post_assertions, window); /* @post */
  if (start_assertions & MPI_MODE_NOCHECK) barrier();
  if (rank == 0) {
    MPI_Win_wait(window); /* @wait */
  } else {
    MPI_Win_start(partners, start_assertions, window); /* @start */
    access();
    MPI_Win_complete(window);
  }
  MPI_Group_free(&partners);
  MPI_Group_free(&all);
}
static void put_own_cell(void) { put(rank); }
static void get_own_cell(void) { get(ints, rank); }
static void put_two_cells(void) { put(rank == 1 || FAULTY ? 5 : 6); }
static void put_and_get(void) { rank == 1 ? put(5) : get(ints, FAULTY ? 5 : 6); }

static void puts_between_fences(void) {
  begin_fences();
  if (rank > 0) put(FAULTY ? 2 : rank);
  end_fences();
}

static void interleaved_datatypes(void) {
  MPI_Datatype type;
  MPI_Type_vector(4, 1, rank == 2 && FAULTY ? 3 : 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  begin_fences();
  if (rank > 0) MPI_Put(ints, 4, MPI_INT, 0, rank, 1, type, window); /* @interleaved_datatypes */
  MPI_Type_free(&type);
  end_fences();
}

static void accumulate_operations(void) {
  begin_fences();
  if (rank == 0) MPI_Fetch_and_op(NULL, ints, MPI_INT, 0, 0, MPI_NO_OP, window);
  if (rank > 0) accumulate(0, MPI_INT, rank == 2 && FAULTY ? MPI_MAX : MPI_SUM);
  end_fences();
}

static void accumulate_datatypes(void) {
  begin_fences();
  if (rank > 0) accumulate(0, rank == 2 && FAULTY ? MPI_FLOAT : MPI_INT, MPI_SUM);
  end_fences();
}

static void posted_epoch(void) {
  create(cells, sizeof cells);
  post_and_start(0, 0, put_two_cells);
  post_and_start(0, 0, put_own_cell);
  free_window();
}

static void shared_locks(void) {
  create(cells, sizeof cells);
  if (rank > 0) {
    MPI_Win_lock(FAULTY ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, window);
    put_and_get();
    if (!FAULTY) MPI_Win_flush(0, window), put(6);
    MPI_Win_unlock(0, window);
  }
  MPI_Comm_rank(WORLD, &rank);
  free_window();
}

static void barrier_without_flush(void) {
  begin_lock_all();
  if (rank == 1) put(0), (FAULTY ? MPI_Win_flush_local : MPI_Win_flush)(0, window);
  barrier();
  if (rank == 2) get(ints, 0), MPI_Win_flush(0, window);
  barrier();
  end_lock_all();
}

static void flush_without_message(void) {
  begin_lock_all();
  if (rank == 2 && !FAULTY) MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
  if (rank > 0) put(0), MPI_Win_flush(0, window);
  if (rank == 1 && !FAULTY) MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
  barrier();
  end_lock_all();
}

static void one_origin(void) {
  begin_lock_all();
  if (rank == 1) {
    put(3);
    (FAULTY ? MPI_Win_flush_local : MPI_Win_flush)(0, window);
    get(ints, 3);
    MPI_Win_flush_local(0, window);
    if (!FAULTY) put(3);
  }
  end_lock_all();
}

static void changed_origin_buffer(void) {
  begin_fences();
  if (rank == 1) MPI_Put(ints, 2, MPI_INT, 0, 0, 2, MPI_INT, window); /* @changed_origin_buffer */
  ++ints[FAULTY ? 1 : 2];
  end_fences();
}

static void changed_result_buffer(void) {
  begin_lock_all();
  if (rank == 1) get(ints, 0);
  if (!FAULTY) MPI_Win_flush_local_all(window);
  ints[0] = 42;
  end_lock_all();
}

static void reused_result_buffer(void) {
  MPI_Request request;
  begin_lock_all();
  if (rank == 1) {
    MPI_Rget(ints, 1, MPI_INT, 0, 0, 1, MPI_INT, window, &request); /* @first_reused_result_buffer */
    if (!FAULTY) MPI_Wait(&request, IGNORE);
    MPI_Put(ints, 1, MPI_INT, 2, 0, 1, MPI_INT, window); /* @reused_result_buffer */
    MPI_Wait(&request, IGNORE);
  }
  end_lock_all();
}

static void target_signature(void) {
  begin_fences();
  if (rank == 1) MPI_Put(ints, 2, MPI_INT, 0, 0, 2, FAULTY ? MPI_FLOAT : MPI_INT, window); /* @target_signature */
  end_fences();
}

static void no_precede(void) {
  begin_fences();
  if (rank == 1) put(0);
  if (!FAULTY) fence(0);
  fence(MPI_MODE_NOPRECEDE);
  free_window();
}

static void no_succeed(void) {
  begin_fences();
  fence(rank == 2 && FAULTY ? 0 : MPI_MODE_NOSUCCEED);
  free_window();
}

static void no_put(void) {
  create(cells, sizeof cells);
  fence(rank == 0 ? MPI_MODE_NOPUT : 0);
  if (rank == 1) FAULTY ? put(0) : get(ints, 0);
  end_fences();
}

static void no_put_in_post(void) {
  create(cells, sizeof cells);
  post_and_start(MPI_MODE_NOPUT, 0, FAULTY ? put_own_cell : get_own_cell);
  free_window();
}

static void no_store(void) {
  begin_fences();
  if (rank > 0) put(rank);
  if (rank == 0 && FAULTY) cells[3] = -1;
  fence(MPI_MODE_NOSTORE);
  free_window();
}

static void no_check_in_start(void) {
  create(cells, sizeof cells);
  post_and_start(FAULTY ? 0 : MPI_MODE_NOCHECK, MPI_MODE_NOCHECK, put_own_cell);
  free_window();
}

static void start_before_post(void) {
  MPI_Group all;
  MPI_Group partner;
  create(cells, sizeof cells);
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, (int[]){rank == 0}, &partner);
  if (rank == 0 && FAULTY) MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
  if (rank == 0) MPI_Win_post(partner, MPI_MODE_NOCHECK, window); /* @start_before_post */
  if (!FAULTY) barrier();
  if (rank == 0) MPI_Win_wait(window);
  if (rank == 1) MPI_Win_start(partner, MPI_MODE_NOCHECK, window), MPI_Win_complete(window);
  if (rank == 1 && FAULTY) MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
  MPI_Group_free(&partner);
  MPI_Group_free(&all);
  free_window();
}

static void no_check_in_lock(void) {
  create(cells, sizeof cells);
  const int type = rank == 1 && FAULTY ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED;
  if (rank > 0) MPI_Win_lock(type, 0, rank == 2 ? MPI_MODE_NOCHECK : 0, window); /* @first_no_check_in_lock */
  barrier();
  if (rank > 0) MPI_Win_unlock(0, window);
  free_window();
}

static void create_over_local_variable(void (*then)(void)) {
  int local[4] = {0};
  create(local, sizeof local);
  if (then) then();
}

static void returned_frame(void) {
  create_over_local_variable(FAULTY ? NULL : free_window);
  if (FAULTY) MPI_Win_free(&window); /* @returned_frame */
}

static void unmapped_window(void) {
  const size_t bytes = 1 << 20;
  void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  create(memory, (MPI_Aint)bytes);
  fence(0);
  if (FAULTY) munmap(memory, bytes);
  end_fences();
}

static void freed_memory(void) {
  int* memory;
  MPI_Alloc_mem(64, MPI_INFO_NULL, &memory);
  create(memory + 4, 16);
  if (!FAULTY) free_window();
  MPI_Free_mem(memory); /* @freed_memory */
  if (FAULTY) free_window();
}

static void freed_attachment(void) {
  int* memory;
  MPI_Alloc_mem(64, MPI_INFO_NULL, &memory);
  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
  MPI_Win_attach(window, memory, 64); /* @first_freed_attachment */
  if (!FAULTY) MPI_Win_detach(window, memory);
  MPI_Free_mem(memory); /* @freed_attachment */
  free_window();
}

/* The scenarios from here on are correct, since something orders their accesses. */

static void await_count(int cell, int count) {
  do {
    MPI_Fetch_and_op(NULL, ints, MPI_INT, 0, cell, MPI_NO_OP, window);
    MPI_Win_flush(0, window);
  } while (ints[0] != count);
}

/* The flag is then reset with another operation. */
static void atomic_flag(void) {
  begin_lock_all();
  if (rank == 1) put(0), MPI_Win_flush(0, window), accumulate(1, MPI_INT, MPI_SUM);
  if (rank == 2) await_count(1, 1), get(ints, 0), accumulate(1, MPI_INT, MPI_REPLACE);
  MPI_Win_flush_all(window);
  barrier();
  end_lock_all();
}

static void polled_flag(void) {
  begin_lock_all();
  if (rank == 1) put(1), MPI_Win_flush(0, window);
  if (rank == 0) {
    while (*(volatile int*)&cells[1] == 0) MPI_Win_sync(window);
    MPI_Win_sync(window); /* This orders what follows after the load that saw the flag. */
    put(1);
  }
  end_lock_all();
}

/* Rank 2 learns from its exclusive lock that rank 1 has released its shared one. */
static void exclusive_lock_between(void) {
  create(cells, sizeof cells);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  barrier();
  if (rank == 2) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Win_unlock(0, window);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
  }
  if (rank > 0) put(0), MPI_Win_unlock(0, window);
  free_window();
}

/* Neither a second window nor a lock may look like a store. */
static void other_ways_to_update(void) {
  create(cells, sizeof cells);
  fence(MPI_MODE_NOSUCCEED);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window), put(1), MPI_Win_unlock(0, window);
  barrier();
  fence(MPI_MODE_NOSTORE);
  MPI_Win first = window;
  begin_fences();
  if (rank == 2) put(2);
  end_fences();
  window = first;
  fence(MPI_MODE_NOSTORE);
  free_window();
}

static void ordered_accumulates(void) {
  begin_fences();
  if (rank == 1) accumulate(0, MPI_INT, MPI_REPLACE), accumulate(0, MPI_INT, MPI_SUM);
  end_fences();
}

static void get_then_put(void) {
  MPI_Group all;
  MPI_Group partners;
  create(cells, sizeof cells);
  MPI_Comm_group(WORLD, &all);
  (rank == 0 ? MPI_Group_excl : MPI_Group_incl)(all, 1, (int[]){0}, &partners);
  if (rank == 0) MPI_Win_post(partners, 0, window), MPI_Win_wait(window);
  if (rank == 2) MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, IGNORE);
  if (rank > 0) MPI_Win_start(partners, 0, window), rank == 1 ? get(ints, 0) : put(0), MPI_Win_complete(window);
  if (rank == 1) MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
  MPI_Group_free(&partners);
  MPI_Group_free(&all);
  free_window();
}

/* Every rank's part of the window is the same memory, so a put to one changes all. */
static void window_over_shared_memory(void) {
  MPI_Win shared;
  MPI_Aint bytes;
  int unit;
  int* memory;
  MPI_Win_allocate_shared(rank == 0 ? 16 : 0, 1, MPI_INFO_NULL, WORLD, &memory, &shared);
  MPI_Win_shared_query(shared, 0, &bytes, &unit, &memory);
  create(memory, bytes);
  fence(0);
  if (rank == 1) put(0);
  fence(MPI_MODE_NOSTORE);
  free_window();
  MPI_Win_free(&shared);
}

static void swap_into_compared(void) {
  begin_fences();
  MPI_Compare_and_swap(&rank, ints, ints, MPI_INT, 0, 0, window);
  end_fences();
}

int main(int argc, char** argv) {
  const struct Scenario scenarios[] = {SCENARIO(puts_between_fences),
                                       SCENARIO(interleaved_datatypes),
                                       SCENARIO(accumulate_operations),
                                       SCENARIO(accumulate_datatypes),
                                       SCENARIO(posted_epoch),
                                       SCENARIO(shared_locks),
                                       SCENARIO(barrier_without_flush),
                                       SCENARIO(flush_without_message),
                                       SCENARIO(one_origin),
                                       SCENARIO(changed_origin_buffer),
                                       SCENARIO(changed_result_buffer),
                                       SCENARIO(reused_result_buffer),
                                       SCENARIO(target_signature),
                                       SCENARIO(no_precede),
                                       SCENARIO(no_succeed),
                                       SCENARIO(no_put),
                                       SCENARIO(no_put_in_post),
                                       SCENARIO(no_store),
                                       SCENARIO(no_check_in_start),
                                       SCENARIO(start_before_post),
                                       SCENARIO(no_check_in_lock),
                                       SCENARIO(returned_frame),
                                       SCENARIO(unmapped_window),
                                       SCENARIO(freed_memory),
                                       SCENARIO(freed_attachment),
                                       SCENARIO(atomic_flag),
                                       SCENARIO(polled_flag),
                                       SCENARIO(exclusive_lock_between),
                                       SCENARIO(other_ways_to_update),
                                       SCENARIO(ordered_accumulates),
                                       SCENARIO(get_then_put),
                                       SCENARIO(window_over_shared_memory),
                                       SCENARIO(swap_into_compared),
                                       {NULL, NULL}};
  return run_scenario(argc, argv, scenarios);
}
