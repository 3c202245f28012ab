/* Derived datatypes, between two ranks. */
#include "harness.h"
#include "steps.h"

typedef struct {
  int integers[21];
  double reals[15];
} Padded;

static MPI_Datatype shape;
static int block_lengths[deepest_queue];
static int block_starts[deepest_queue];

/* The shape's data begins at the start of the buffer, and ends after `span` bytes. */
static void bounce_shape(int span) {
  mark(outgoing, span, stamp);
  if (rank == 0) MPI_Send(outgoing, 1, shape, peer, 0, MPI_COMM_WORLD);
  MPI_Recv(incoming, 1, shape, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(outgoing, 1, shape, peer, 0, MPI_COMM_WORLD);
  require(is_marked(incoming, span, stamp), "wrong data in a derived datatype");
}

static void gather_padded(int count) {
  const int counts[2] = {count, count};
  const int starts[2] = {0, count};
  const size_t bytes = count * sizeof(Padded);
  mark(outgoing, bytes, stamp);
  MPI_Gatherv(outgoing, count, shape, incoming, counts, starts, shape, 0, MPI_COMM_WORLD);
  require(rank != 0 || is_marked(incoming + bytes, bytes, stamp), "wrong data in gatherv");
}

static int span_of_shape(void) {
  MPI_Aint start = 0;
  MPI_Aint span = 0;
  MPI_Type_get_true_extent(shape, &start, &span);
  return (int)span;
}

static void time_shape(const char* name, Step* step, int argument, int operations) {
  MPI_Type_commit(&shape);
  time_row(name, step, argument, operations);
  MPI_Type_free(&shape);
}

void time_datatypes(void) {
  MPI_Type_vector(32 * kib, 1, 2, MPI_DOUBLE, &shape);
  time_shape("strided-256KiB", bounce_shape, span_of_shape(), 2);

  const int whole[3] = {68, 68, 68};
  const int face[3] = {64, 64, 2};
  const int origin[3] = {0, 0, 0};
  MPI_Type_create_subarray(3, whole, face, origin, MPI_ORDER_C, MPI_DOUBLE, &shape);
  time_shape("subarray-face-64KiB", bounce_shape, span_of_shape(), 2);

  const int lengths[2] = {21, 15};
  const MPI_Aint offsets[2] = {0, offsetof(Padded, reals)};
  const MPI_Datatype members[2] = {MPI_INT, MPI_DOUBLE};
  MPI_Type_create_struct(2, lengths, offsets, members, &shape);
  time_shape("gatherv-padded-1MB", gather_padded, 5000, 1);
}

/* Lengths and gaps of 1 to 4 doubles, with no pattern for an MPI to find. */
static void scatter_blocks(int blocks) {
  uint32_t random = 1;
  for (int i = 0, start = 0; i < blocks; ++i) {
    random = random * 1664525 + 1013904223;
    block_starts[i] = start;
    block_lengths[i] = 1 + (int)(random >> 30);
    start += block_lengths[i] + 1 + (int)(random >> 28 & 3);
  }
}

static void commit_blocks(int blocks) {
  MPI_Type_indexed(blocks, block_lengths, block_starts, MPI_DOUBLE, &shape);
  MPI_Type_commit(&shape);
}

static void commit_and_free(int blocks) {
  commit_blocks(blocks);
  MPI_Type_free(&shape);
}

static void pack_blocks(int blocks) {
  (void)blocks;
  int bytes = 0;
  mark(outgoing, span_of_shape(), stamp);
  MPI_Pack(outgoing, 1, shape, incoming, mib, &bytes, MPI_COMM_WORLD);
  require(is_marked(incoming, bytes, stamp), "wrong data in pack");
}

static void bounce_blocks(int blocks) {
  (void)blocks;
  bounce_shape(span_of_shape());
}

void time_datatype_growth(int blocks) {
  scatter_blocks(blocks);
  time_count("type-commit", commit_and_free, blocks);
  commit_blocks(blocks);
  time_count("type-pack", pack_blocks, blocks);
  time_count("type-round-trip", bounce_blocks, blocks);
  MPI_Type_free(&shape);
}
