// Ranks that fail, or that stay outside MPI. usage: crashes SCENARIO [RANK]
//
// The rank, or else every rank, plays the scenario. The tests find a line by the @name in its comment.
#include <assert.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static int* volatile nowhere;
static volatile int zero;

static inline __attribute__((always_inline)) void store(void) {
  *nowhere = 1;  // @store
}

static void segv(void) {
  store();  // @segv
}

static void failed_assertion(void) {
  assert(zero);  // @failed_assertion
}

static void bad_call(void) {
  void (*volatile function)(void) = NULL;
  function();  // @bad_call
}

static void bad_buffer(void) {
  MPI_Sendrecv(nowhere + 8, 9, MPI_INT, 0, 0, nowhere + 64, 9, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void recursion(void) {
  if (!zero) recursion();  // @recursion
}

static void large_array(void) {
  volatile unsigned char array[1 << 30];
  array[zero] = 0;
  zero = array[zero];
}

static void smashed_stack(void) {
  volatile long word = 0;
  for (int index = zero; index < 16; ++index) (&word)[zero + index + 4] = -1;
  *nowhere = (int)word;
}

static void* in_thread(void* function) {
  (*(void (**)(void))function)();
  return NULL;
}

static void run_in_thread(void (*function)(void)) {
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, &function);
  pthread_join(thread, NULL);
}

static void thread(void) { run_in_thread(segv); }

static void nothing(void) {}

// Once there has been a second thread, glibc finds the damage while it holds the heap's lock.
static void damaged_heap(void) {
  run_in_thread(nothing);
  size_t* volatile block = malloc(4096);
  block[4096 / sizeof(size_t) + 1] = 1;
  free(block);  // @damaged_heap
}

static void child(void) {
  int status = 0;
  const pid_t process = fork();
  if (process == 0) segv();
  waitpid(process, &status, 0);
  assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

static void mpi_abort(void) {
  MPI_Abort(MPI_COMM_WORLD, 9);  // @mpi_abort
}

static void bad_rank(void) {
  MPI_Send(NULL, 0, MPI_INT, 17, 0, MPI_COMM_WORLD);  // @bad_rank
}

static sigjmp_buf recovery;

static void recover(int number) { siglongjmp(recovery, number); }

static void handler_before(void) {
  if (sigsetjmp(recovery, 1) == 0) segv();
}

static void handler_after(void) {
  signal(SIGSEGV, recover);
  handler_before();
}

static void (*previous_handler)(int);

static void pass_on(int number) {
  static const char line[] = "passing it on\n";
  if (write(STDOUT_FILENO, line, sizeof line - 1) < 0) return;
  previous_handler(number);
}

static void chained(void) {
  previous_handler = signal(SIGSEGV, pass_on);
  segv();
}

static struct sigaction previous_action;

static void pass_on_and_recover(int number, siginfo_t* information, void* context) {
  previous_action.sa_sigaction(number, information, context);
  recover(number);
}

static void chained_and_recovering(void) {
  const struct sigaction action = {.sa_sigaction = pass_on_and_recover, .sa_flags = SA_SIGINFO};
  sigaction(SIGSEGV, &action, &previous_action);
  for (volatile size_t address = 8; address < 800; address += 8) {
    if (sigsetjmp(recovery, 1) == 0) *(volatile char*)address = 1;
  }
}

static void use_much_stack(int number) {
  volatile char bytes[1 << 20];
  for (size_t index = sizeof bytes; index > 0; index -= 512) bytes[index - 1] = (char)number;
}

static void large_handler(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
}

static void restored(void) {
  signal(SIGSEGV, signal(SIGSEGV, recover));
  segv();
}

// These print the process id, and wait until standard input ends. A call that is disturbed fails an assertion.

static void announce(void) {
  printf("%d\n", getpid());
  fflush(stdout);
}

static void reading(void) {
  char byte;
  announce();
  const ssize_t size = read(STDIN_FILENO, &byte, 1);  // @reading
  assert(size == 0);
}

static void polling(void) {
  announce();
  const int count = poll(&(struct pollfd){.events = POLLIN}, 1, 1000 * 1000);  // @polling
  assert(count == 1);
}

static void wait_for_events(int milliseconds) {
  struct epoll_event event = {.events = EPOLLIN};
  const int events = epoll_create1(0);
  epoll_ctl(events, EPOLL_CTL_ADD, STDIN_FILENO, &event);
  announce();
  int count = 0;
  while (count == 0) count = epoll_wait(events, &event, 1, milliseconds);  // @epolling
  assert(count == 1);
}

static void epolling(void) { wait_for_events(-1); }

static void epolling_briefly(void) { wait_for_events(1); }

static void computing(void) {
  announce();
  while (!zero) continue;  // @computing
}

#define SCENARIO(name) {#name, name}
static const struct {
  const char* name;
  void (*play)(void);
} scenarios[] = {SCENARIO(segv),           SCENARIO(failed_assertion),
                 SCENARIO(bad_call),       SCENARIO(bad_buffer),
                 SCENARIO(recursion),      SCENARIO(large_array),
                 SCENARIO(smashed_stack),  SCENARIO(thread),
                 SCENARIO(damaged_heap),   SCENARIO(child),
                 SCENARIO(mpi_abort),      SCENARIO(bad_rank),
                 SCENARIO(handler_before), SCENARIO(handler_after),
                 SCENARIO(chained),        SCENARIO(chained_and_recovering),
                 SCENARIO(large_handler),  SCENARIO(restored),
                 SCENARIO(reading),        SCENARIO(polling),
                 SCENARIO(epolling),       SCENARIO(epolling_briefly),
                 SCENARIO(computing)};

int main(int count, char** words) {
  size_t chosen = 0;
  while (strcmp(scenarios[chosen].name, words[1]) != 0) ++chosen;
  if (scenarios[chosen].play == handler_before) signal(SIGSEGV, recover);
  int rank;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (count < 3 || rank == atoi(words[2])) scenarios[chosen].play();  // @main
  return MPI_Finalize();
}
