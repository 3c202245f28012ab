/* Programs that hang, and correct ones that only look as if they did. A comment with an @ names its line. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

static int value;
static char large[1 << 20];

static void ready(void) {
  printf("ready %d pid %d\n", rank, getpid());
  fflush(stdout);
}

/* The variant names a file, which the test creates to let the program go on. */
static void await_file(void) {
  while (access(variant, F_OK) != 0) usleep(10000); /* @await */
}

static void receive(int source, int tag) {
  MPI_Recv(&value, 1, MPI_INT, source, tag, WORLD, MPI_STATUS_IGNORE); /* @receive */
}

static void ring(void) { receive((rank + 1) % size, 3); /* @ring */ }

static void wrong_tag(void) {
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 8, WORLD);
  if (rank == 1) receive(0, 7);
}

static void wrong_communicator(void) {
  MPI_Comm reversed;
  MPI_Comm_split(WORLD, 0, -rank, &reversed);
  MPI_Comm_set_name(reversed, "back\033wards");
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 7, WORLD);
  if (rank == 1) MPI_Probe(size - 1, 7, reversed, MPI_STATUS_IGNORE);
}

static void unnamed_communicator(void) {
  MPI_Comm copy;
  MPI_Request request;
  MPI_Comm_dup(WORLD, &copy); /* @dup */
  MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 7, copy, &request);
  MPI_Comm_free(&copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Rank 0 leaves messages of the library's own at rank 1, and then waits for it in the call that the variant names. */
static void own_traffic(void) {
  MPI_Win window;
  MPI_Comm other;
  MPI_File file;
  MPI_Group group;
  MPI_Request request;
  MPI_Comm_group(WORLD, &group);
  MPI_Win_create(large, 8, 1, MPI_INFO_NULL, WORLD, &window); /* @window */
  MPI_File opened;
  MPI_File_open(WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &opened);
  if (rank == 1) receive(0, 7);
  MPI_Psend_init(large, 2, 1, MPI_INT, 1, 5, WORLD, MPI_INFO_NULL, &request);
  MPI_Start(&request);
  MPI_Pready(1, request);
  if (is("MPI_Win_fence")) MPI_Win_fence(0, window);
  if (is("MPI_Comm_split_type")) MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &other);
  if (is("MPI_Intercomm_create")) MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 1, 9, &other);
  if (is("MPI_File_open")) MPI_File_open(WORLD, "never", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  if (is("MPI_File_write_all")) MPI_File_write_all(opened, large, 1, MPI_BYTE, MPI_STATUS_IGNORE);
  if (is("MPI_Buffer_flush")) {
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(large, sizeof large, MPI_CHAR, 1, 4, WORLD);
    MPI_Buffer_flush();
  }
  MPI_Win_post(group, 0, window);
  MPI_Win_wait(window);
}

static void long_sends(void) { MPI_Send(large, sizeof large, MPI_CHAR, 1 - rank, 5, WORLD); /* @long_send */ }

static void absentee(void) {
  if (rank == 5) receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, WORLD); /* @allreduce */
}

static void many_requests(void) {
  MPI_Request requests[6];
  for (int tag = 0; tag < 6; ++tag) MPI_Irecv(large + tag, 1, MPI_CHAR, 1 - rank, tag, WORLD, &requests[tag]);
  MPI_Send(large + 6, 1, MPI_CHAR, 1 - rank, 1, WORLD);
  MPI_Waitall(6, requests, MPI_STATUSES_IGNORE);
}

static void held_lock(void) {
  MPI_Win window;
  void* base;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &base, &window);
  if (rank == 0) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Barrier(WORLD);
  if (rank == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Barrier(WORLD);
}

static void* receive_nine(void* nothing) {
  receive(1 - rank, 9);
  return nothing;
}

static void all_threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, receive_nine, NULL);
  receive(1 - rank, 4);
}

/* Collectives that do not agree. */

/* After this many calls, short collectives use the shared-memory segment in place of messages. */
static void warm_up(void) {
  for (int turn = 0; turn < (is("warm") ? 50 : 0); ++turn) MPI_Barrier(WORLD);
}

static void calls(void) {
  warm_up();
  rank == 0 ? MPI_Bcast(&value, 1, MPI_INT, 0, WORLD) : MPI_Barrier(WORLD);
}

static void silent_calls(void) {
  warm_up();
  rank == 0 ? MPI_Bcast(&value, 1, MPI_INT, 1, WORLD) : MPI_Barrier(WORLD);
}

static void late_call(void) {
  warm_up();
  outwait(1, 0);
  rank == 0 ? MPI_Bcast(&value, 1, MPI_INT, 1, WORLD) : MPI_Barrier(WORLD);
}

/* The ranks set up the shared-memory segment in their sixteenth collective call. */
static void amounts(void) {
  for (int turn = 0; turn < (is("warm") ? 50 : 15); ++turn) MPI_Barrier(WORLD);
  MPI_Allreduce(MPI_IN_PLACE, large, rank == 0 ? 4 : 400, MPI_INT, MPI_SUM, WORLD);
}

static void forms(void) {
  warm_up();
  MPI_Request request = MPI_REQUEST_NULL;
  rank == 0 ? MPI_Ibarrier(WORLD, &request) : MPI_Barrier(WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void straggler(void) {
  warm_up();
  rank == 3 ? MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE) : MPI_Barrier(WORLD);
}

static void extra_barrier(void) {
  warm_up();
  if (rank == 0) MPI_Barrier(WORLD);
}

static void roots(void) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  for (int turn = 0; turn < (is("often") ? 100 : 1); ++turn) MPI_Bcast(&value, 1, MPI_INT, rank, copy);
  if (is("freed")) MPI_Comm_free(&copy);
}

/* In the first broadcast neither rank reads anything, so the mistake can only be found later. */
static void many_roots(void) {
  warm_up();
  for (int turn = 0; turn < 100; ++turn) MPI_Bcast(&value, 1, MPI_INT, turn == 0 ? rank : 0, WORLD);
}

static void last_roots(void) {
  warm_up();
  MPI_Bcast(&value, 1, MPI_INT, rank, WORLD);
}

static void senders(void) {
  MPI_Request request;
  if (rank == 0) MPI_Ibcast(&value, 1, MPI_INT, 0, WORLD, &request);
  if (rank == 1) MPI_Ireduce(&value, NULL, 1, MPI_INT, MPI_SUM, 0, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void no_root(void) { MPI_Bcast(&value, 1, MPI_INT, 1 - rank, WORLD); }

static void operations(void) {
  warm_up();
  MPI_Request request;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Correct programs, in which every rank waits until the test creates a file. */

static void* send_late(void* nothing) {
  await_file();
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 0, WORLD);
  return nothing;
}

static void late_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, send_late, NULL);
  ready();
  receive(1 - rank, 0);
  pthread_join(thread, NULL);
}

static void* complete_late(void* request) {
  await_file();
  MPI_Grequest_complete(*(MPI_Request*)request);
  return NULL;
}

static void generalized_with_thread(void) {
  MPI_Request request;
  pthread_t thread;
  MPI_Grequest_start(NULL, NULL, NULL, NULL, &request);
  MPI_Request copy = request;
  pthread_create(&thread, NULL, complete_late, &copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
}

/* These waits never end, but the library cannot know that: a client might connect, or the request be completed. */
static void open_ended(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm other;
  MPI_Request request;
  if (is("port")) {
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
  }
  MPI_Grequest_start(NULL, NULL, NULL, NULL, &request);
  ready();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The test stops rank 1 while it waits, and then lets rank 0 send the message that would wake it. */
static void relay(void) {
  ready();
  if (rank == 0) await_file();
  if (rank == 1) receive(0, 0);
  MPI_Send(&value, 1, MPI_INT, 1 - rank, 0, WORLD);
  if (rank == 0) receive(1, 0);
}

static void await_rank_0(void) {
  ready();
  if (rank == 0) await_file();
}

/* The test runs this on a link that needs several seconds for the message. */
static void long_message(void) {
  MPI_Barrier(WORLD);
  if (rank == 0) MPI_Send(large, sizeof large, MPI_CHAR, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(large, sizeof large, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Rank 0 keeps out of MPI until a file appears, rank 1 polls, rank 2 stops itself, and the others wait. */
static void variety(void) {
  ready();
  if (rank == 0) await_file();
  for (int found = 0; rank == 1 && !found;) MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE); /* @poll */
  if (rank == 2) raise(SIGSTOP);
  for (int other = 1; rank == 0 && other < size; ++other) MPI_Send(&value, 1, MPI_INT, other, 0, WORLD);
  if (rank > 0) receive(0, 0);
}

/* Each rank polls in its own way for what never comes, and sleeps for as many microseconds as the variant says. */
static void slow_polls(void) {
  MPI_Request request;
  int done = 0;
  int index;
  MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 8, WORLD);
  MPI_Probe(MPI_ANY_SOURCE, 8, WORLD, MPI_STATUS_IGNORE);
  if (rank < 3) MPI_Irecv(&value, 1, MPI_INT, 5, 7, WORLD, &request);
  if (rank == 4) MPI_Precv_init(large, 2, 1, MPI_INT, 5, 7, WORLD, MPI_INFO_NULL, &request);
  if (rank == 4) MPI_Start(&request);
  MPI_Win window;
  MPI_Group group;
  if (rank == 5) {
    MPI_Win_create(large, 8, 1, MPI_INFO_NULL, MPI_COMM_SELF, &window);
    MPI_Win_get_group(window, &group);
    MPI_Win_post(group, 0, window);
  }
  for (int polls = 0; !done; ++polls) {
    if (rank == 0) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Testall(1, &request, &done, MPI_STATUSES_IGNORE);
    if (rank == 2) MPI_Testany(1, &request, &index, &done, MPI_STATUS_IGNORE);
    if (rank == 3) MPI_Iprobe(5, 7, WORLD, &done, MPI_STATUS_IGNORE);
    if (rank == 3) MPI_Iprobe(4, 6, WORLD, &done, MPI_STATUS_IGNORE);
    if (rank == 4) MPI_Parrived(request, 1, &done);
    if (rank == 5) MPI_Win_test(window, &done);
    if (polls == 0) ready();
    usleep(atoi(variant)); /* @nap */
  }
}

/* Under the checker this is one mistake, which every rank makes, and then a reliance on buffering. */
static void careless(void) {
  MPI_Comm leaked;
  MPI_Comm_dup(WORLD, &leaked);
  MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, 0, WORLD);
  receive(MPI_ANY_SOURCE, 0);
}

static void crash(void) {
  if (rank == 1) raise(SIGKILL);
}

/* Rank 1 dies with messages unread. Rank 0 meets the error, and the others wait for rank 0. If the variant names a
   file, rank 0 answers them once that appears, and otherwise it waits for one of them. */
static void bereaved(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  ready();
  if (rank == 1) {
    receive(0, 0);
    raise(SIGKILL);
  }
  for (int count = 0; count < 2; ++count) MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
  if (rank > 0) {
    receive(0, 0);
    return;
  }
  receive(1, 0);
  if (is("")) receive(2, 0);
  await_file();
  for (int other = 2; other < size; ++other) MPI_Send(&value, 1, MPI_INT, other, 0, WORLD);
}

/* What a program may do after MPI_Finalize, whatever the library still has running. */
static void end_thread(void) {
  MPI_Finalize();
  pthread_exit(NULL);
}

static void unclosed_file(void) {
  MPI_Finalize();
  if (rank == 0) fputs("result", fopen(variant, "w"));
  for (struct stat file = {0}; rank == 1 && file.st_size == 0; usleep(10000)) stat(variant, &file);
  exit(0);
}

static void reused_descriptors(void) {
  MPI_Finalize();
  const int kept = getenv("PMI_FD") ? atoi(getenv("PMI_FD")) : -1;
  const int null = open("/dev/null", O_WRONLY);
  for (int number = 3; rank == 0 && number < 64; ++number) {
    if (number != kept) dup2(null, number);
  }
  sleep(1);
  for (int number = 3; rank == 0 && number < 64; ++number) {
    if (fcntl(number, F_GETFD) < 0) abort();
  }
  exit(0);
}

/* Every rank has a child, which ends once a file appears. */
static void own_child(void) {
  const pid_t child = fork();
  if (child == 0) {
    await_file();
    _exit(0);
  }
  ready();
  if (wait(NULL) != child) abort();
}

/* Only the last rank stays in its session. It sleeps, and then waits for rank 0 if it is told to. */
static int outstay(int waits) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm all;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  MPI_Comm_rank(all, &rank);
  MPI_Comm_size(all, &size);
  if (rank == size - 1) sleep(2);
  if (rank == size - 1 && waits) MPI_Recv(&value, 1, MPI_INT, 0, 0, all, MPI_STATUS_IGNORE);
  return MPI_Session_finalize(&session);
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "outstay") == 0) return outstay(argc > 2);
  const struct Scenario scenarios[] = {SCENARIO(ring),
                                       SCENARIO(wrong_tag),
                                       SCENARIO(wrong_communicator),
                                       SCENARIO(unnamed_communicator),
                                       SCENARIO(own_traffic),
                                       SCENARIO(long_sends),
                                       SCENARIO(absentee),
                                       SCENARIO(many_requests),
                                       SCENARIO(held_lock),
                                       SCENARIO(all_threads),
                                       SCENARIO(calls),
                                       SCENARIO(silent_calls),
                                       SCENARIO(late_call),
                                       SCENARIO(amounts),
                                       SCENARIO(forms),
                                       SCENARIO(straggler),
                                       SCENARIO(extra_barrier),
                                       SCENARIO(roots),
                                       SCENARIO(many_roots),
                                       SCENARIO(last_roots),
                                       SCENARIO(senders),
                                       SCENARIO(no_root),
                                       SCENARIO(operations),
                                       SCENARIO(late_thread),
                                       SCENARIO(generalized_with_thread),
                                       SCENARIO(open_ended),
                                       SCENARIO(relay),
                                       SCENARIO(await_rank_0),
                                       SCENARIO(long_message),
                                       SCENARIO(variety),
                                       SCENARIO(slow_polls),
                                       SCENARIO(careless),
                                       SCENARIO(end_thread),
                                       SCENARIO(unclosed_file),
                                       SCENARIO(reused_descriptors),
                                       SCENARIO(own_child),
                                       SCENARIO(crash),
                                       SCENARIO(bereaved),
                                       {NULL, NULL}};
  return run_scenario(argc, argv, scenarios);
}
