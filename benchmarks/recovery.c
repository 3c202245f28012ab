/* How soon the survivors of a death know of it, and how soon they are working again, on one host.
 *
 *   mpiexec --with-ft ulfm -n 25 recovery [allreduce]
 *
 * Ranks 0 to 3 survive. Each other rank joins them in turn, and is killed while they wait for its message, or while all
 * five run allreduces. The times are from the kill to the last survivor's error, and to the end of the last survivor's
 * first allreduce on the shrunk communicator. */
#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { survivors = 4, most_ranks = 1024 };

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "recovery: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void die_at(double time) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  const time_t seconds = (time_t)(time / 1e3);
  const struct itimerspec when = {.it_value = {seconds, (long)((time - (double)seconds * 1e3) * 1e6)}};
  require(!timer_create(CLOCK_MONOTONIC, &event, &timer) && !timer_settime(timer, TIMER_ABSTIME, &when, NULL),
          "cannot set a timer");
}

static MPI_Comm survivors_with(int victim) {
  const int members[survivors + 1] = {0, 1, 2, 3, victim};
  MPI_Group world;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, survivors + 1, members, &group);
  MPI_Comm_create_group(MPI_COMM_WORLD, group, victim, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return comm;
}

/* Gives rank 0 the two times. The victim does not return. */
static void trial(int rank, int victim, int collective, double* noticed, double* recovered) {
  MPI_Comm comm = survivors_with(victim);
  double death = milliseconds() + 50;
  require(MPI_Bcast(&death, 1, MPI_DOUBLE, 0, comm) == MPI_SUCCESS, "a rank died too soon");
  if (rank == victim) die_at(death);

  int value = 1;
  int sum = 0;
  while (collective && MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS) {
  }
  if (!collective) MPI_Recv(&sum, 1, MPI_INT, survivors, 0, comm, MPI_STATUS_IGNORE);
  double times[2] = {milliseconds() - death};

  MPI_Comm smaller;
  MPIX_Comm_revoke(comm);
  MPIX_Comm_shrink(comm, &smaller);
  MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, smaller);
  times[1] = milliseconds() - death;
  require(sum == survivors, "the shrunk communicator has the wrong size");

  MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, smaller);
  *noticed = times[0];
  *recovered = times[1];
  MPI_Comm_free(&smaller);
  MPI_Comm_free(&comm);
}

static int compare(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static double median(double* values, int count) {
  qsort(values, count, sizeof *values, compare);
  return values[count / 2];
}

int main(int argc, char** argv) {
  /* A victim waits for its turn outside MPI, so that the earlier deaths do not wake it. */
  sigset_t turn;
  sigemptyset(&turn);
  sigaddset(&turn, SIGUSR1);
  sigprocmask(SIG_BLOCK, &turn, NULL);

  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int collective = argc > 1 && strcmp(argv[1], "allreduce") == 0;
  require(size > survivors && size <= most_ranks && argc == 1 + collective,
          "usage: mpiexec --with-ft ulfm -n 25 recovery [allreduce]");

  static int processes[most_ranks];
  const int own = getpid();
  MPI_Gather(&own, 1, MPI_INT, processes, 1, MPI_INT, 0, MPI_COMM_WORLD);
  int signal_number = 0;
  if (rank >= survivors) sigwait(&turn, &signal_number);

  static double noticed[most_ranks];
  static double recovered[most_ranks];
  for (int victim = rank < survivors ? survivors : rank; victim < size; ++victim) {
    if (rank == 0) kill(processes[victim], SIGUSR1);
    trial(rank, victim, collective, &noticed[victim - survivors], &recovered[victim - survivors]);
  }
  if (rank == 0) {
    printf("medians of %d deaths: all survivors know after %.2f ms, and are working again after %.2f ms\n",
           size - survivors, median(noticed, size - survivors), median(recovered, size - survivors));
  }
  MPI_Finalize();
  return 0;
}
