// The plate of heat.c, on ranks that may die. docs/fault_tolerance.md explains this program.
//
// Each rank has a strip of rows. Every so many steps it saves the strip, in its own memory and in the next rank's. When
// a rank dies, the others spawn a replacement and all go back to the last checkpoint, so the answer is the same to the
// last bit. The argument, if there is one, is a rank that kills itself halfway.
//
//   mpicc resilient_heat.c -o resilient_heat -lm && mpiexec --with-ft ulfm -n 4 ./resilient_heat 2
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The prototypes of the MPIX_ calls.
#include <mpi-ext.h>

enum { cells = 240, steps = 2000, interval = 100, fatal_step = 1050 };
static const double pi = 3.14159265358979323846;
static const double spacing = 1.0 / (cells + 1);
static const double diffusion = 0.2;
static const double tolerance = 1e-4;

// Rows and columns count from 1. The rows around the strip's own are copies of the neighbours' cells.
typedef struct {
  int step;  // Zero in a checkpoint that has not been taken.
  double rows[cells + 2][cells + 2];
} Strip;

static int rank, ranks;  // A replacement takes the rank of the process that died.
static int first_row, row_count;
static Strip now, next;
static Strip saved, saved_for_previous;  // This rank's checkpoint, and its copy of the previous rank's.
static Strip received;

static bool ok(int code) { return code == MPI_SUCCESS; }

static double exact(int row, int column, int step) {
  const double x = column * spacing;
  const double y = (first_row + row) * spacing;
  const double time = step * diffusion * spacing * spacing;
  return sin(pi * x) * sin(pi * y) * exp(-2 * pi * pi * time) +
         sin(3 * pi * x) * sin(2 * pi * y) * exp(-13 * pi * pi * time) / 2;
}

static bool pass_row(MPI_Comm comm, int row, int to, int copy, int from) {
  return ok(MPI_Sendrecv(now.rows[row], cells + 2, MPI_DOUBLE, to, 0, now.rows[copy], cells + 2, MPI_DOUBLE, from, 0,
                         comm, MPI_STATUS_IGNORE));
}

static bool take_step(MPI_Comm comm) {
  const int north = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int south = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;
  if (!pass_row(comm, 1, north, row_count + 1, south) || !pass_row(comm, row_count, south, 0, north)) return false;
  for (int i = 1; i <= row_count; ++i) {
    for (int j = 1; j <= cells; ++j) {
      const double around = now.rows[i][j - 1] + now.rows[i][j + 1] + now.rows[i - 1][j] + now.rows[i + 1][j];
      next.rows[i][j] = now.rows[i][j] + diffusion * (around - 4 * now.rows[i][j]);
    }
  }
  memcpy(now.rows[1], next.rows[1], row_count * sizeof now.rows[1]);
  ++now.step;
  return true;
}

// Finds the largest difference from the exact solution, and a checksum of the bits of every cell.
static bool measure(MPI_Comm comm, double* error, uint64_t* checksum) {
  *error = 0;
  *checksum = 0;
  for (int row = 1; row <= row_count; ++row) {
    for (int column = 1; column <= cells; ++column) {
      const double off = fabs(now.rows[row][column] - exact(row, column, now.step));
      *error = fmax(*error, isnan(off) ? INFINITY : off);
      uint64_t bits = 0;
      memcpy(&bits, &now.rows[row][column], sizeof bits);
      *checksum += bits;
    }
  }
  return ok(MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_DOUBLE, MPI_MAX, comm)) &&
         ok(MPI_Allreduce(MPI_IN_PLACE, checksum, 1, MPI_UINT64_T, MPI_SUM, comm));
}

// Sends a strip around the ring of ranks, forwards (1) or backwards (-1). The one that arrives goes in `received`.
static bool pass_strip(MPI_Comm comm, const Strip* strip, int direction) {
  return ok(MPI_Sendrecv(strip, sizeof *strip, MPI_BYTE, (rank + ranks + direction) % ranks, 1, &received,
                         sizeof received, MPI_BYTE, (rank + ranks - direction) % ranks, 1, comm, MPI_STATUS_IGNORE));
}

// Gives each replacement its two checkpoints, and takes every rank back to its own. If there is none yet, or if a rank
// has died together with the one that held its copy, all begin at step zero.
static bool restore(MPI_Comm comm) {
  if (!pass_strip(comm, &saved_for_previous, -1)) return false;
  if (saved.step == 0) saved = received;
  if (!pass_strip(comm, &saved, 1)) return false;
  saved_for_previous = received;

  now = saved;
  if (!ok(MPI_Allreduce(MPI_IN_PLACE, &now.step, 1, MPI_INT, MPI_MIN, comm))) return false;
  for (int row = 1; now.step == 0 && row <= row_count; ++row) {
    for (int column = 1; column <= cells; ++column) now.rows[row][column] = exact(row, column, 0);
  }
  if (rank == 0) printf("starting at step %d\n", now.step);
  return true;
}

// Whether nobody is dead and everybody has succeeded. Every survivor gets the same answer.
static bool all_succeeded(MPI_Comm comm, bool succeeded) {
  int flag = succeeded;
  return ok(MPIX_Comm_agree(comm, &flag)) && flag;
}

// Joins the survivors and the replacements in a communicator in which each has its rank. If one of them dies meanwhile,
// all get MPI_COMM_NULL.
static MPI_Comm unite(MPI_Comm both) {
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Comm ordered = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
  const bool mine = ok(MPI_Intercomm_merge(both, 0, &merged)) && ok(MPI_Comm_split(merged, 0, rank, &ordered));
  // An agreement on an inter-communicator tells each group about the other, so it takes two to cover both.
  const bool theirs = all_succeeded(both, mine);
  if (!all_succeeded(both, mine && theirs) && mine) MPI_Comm_free(&ordered);
  if (merged != MPI_COMM_NULL) MPI_Comm_free(&merged);
  MPI_Comm_free(&both);
  return ordered;
}

// Spawns a process for each rank of `broken` that is not among the survivors. Their arguments are the number of ranks,
// and then the ranks to take.
static int spawn_replacements(const char* program, MPI_Comm broken, MPI_Comm survivors, MPI_Comm* both) {
  static char numbers[cells + 1][16];
  char* arguments[cells + 2] = {numbers[0]};
  snprintf(numbers[0], sizeof numbers[0], "%d", ranks);
  MPI_Group everyone, living;
  MPI_Comm_group(broken, &everyone);
  MPI_Comm_group(survivors, &living);
  int dead = 0;
  for (int each = 0; each < ranks; ++each) {
    int found = 0;
    MPI_Group_translate_ranks(everyone, 1, &each, living, &found);
    if (found != MPI_UNDEFINED) continue;
    ++dead;
    snprintf(numbers[dead], sizeof numbers[dead], "%d", each);
    arguments[dead] = numbers[dead];
  }
  MPI_Group_free(&everyone);
  MPI_Group_free(&living);
  return MPI_Comm_spawn(program, arguments, dead, MPI_INFO_NULL, 0, survivors, both, MPI_ERRCODES_IGNORE);
}

// Frees a communicator that has dead members, and returns one in which they have been replaced.
static MPI_Comm repair(const char* program, MPI_Comm broken) {
  MPI_Comm whole = MPI_COMM_NULL;
  for (int attempt = 0; whole == MPI_COMM_NULL; ++attempt) {
    if (attempt == 10) MPI_Abort(broken, EXIT_FAILURE);
    MPI_Comm survivors, both;
    MPIX_Comm_shrink(broken, &survivors);
    const bool spawned = ok(spawn_replacements(program, broken, survivors, &both));
    int everywhere = spawned;
    MPIX_Comm_agree(survivors, &everywhere);
    if (everywhere) whole = unite(both);
    if (spawned && !everywhere) MPI_Comm_free(&both);
    MPI_Comm_free(&survivors);
  }
  MPI_Comm_free(&broken);
  return whole;
}

// Returns whether the answer is right.
static bool solve(const char* program, MPI_Comm comm, int victim) {
  double error = 0;
  uint64_t checksum = 0;
  bool good = restore(comm);
  for (bool finished = false; !finished;) {
    for (int n = 0; good && n < interval; ++n) {
      if (rank == victim && now.step == fatal_step) raise(SIGKILL);
      good = take_step(comm);
    }
    good = good && pass_strip(comm, &now, 1);
    if (good && now.step == steps) good = measure(comm, &error, &checksum);

    if (!good) MPIX_Comm_revoke(comm);
    if (all_succeeded(comm, good)) {
      saved = now;
      saved_for_previous = received;
      finished = now.step == steps;
    } else {
      comm = repair(program, comm);
      good = restore(comm);
    }
  }
  if (rank == 0) {
    printf("checksum %016" PRIx64 ", largest difference from the exact solution: %.2e (%s)\n", checksum, error,
           error < tolerance ? "right" : "WRONG");
  }
  MPI_Comm_free(&comm);
  return error < tolerance;
}

static int number(const char* text) { return (int)strtol(text, NULL, 10); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > cells) {
    fprintf(stderr, "resilient_heat: the plate has only %d rows to share\n", cells);
    return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  MPI_Comm parent, comm;
  int victim = -1;
  MPI_Comm_get_parent(&parent);
  if (parent == MPI_COMM_NULL) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (argc > 1) victim = number(argv[1]);
  } else {
    ranks = number(argv[1]);
    rank = number(argv[2 + rank]);
    printf("replacing rank %d\n", rank);
    comm = unite(parent);  // If this fails, the survivors try again with other replacements.
  }
  first_row = cells * rank / ranks;
  row_count = cells * (rank + 1) / ranks - first_row;

  const bool right = comm == MPI_COMM_NULL || solve(argv[0], comm, victim);
  MPI_Finalize();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
