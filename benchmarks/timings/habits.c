/* What applications and libraries do between two ranks. Unlike the usual benchmarks, most of these steps write all the
 * data that they send and read all that they receive, so that where an MPI leaves it in the caches counts. */
#include "harness.h"
#include "steps.h"

enum { faces = 6, ghost_count = 4096, probed_tag = 3 };

static MPI_Request requests[2 * stream_window];
static MPI_Win window;

static void fill(char* buffer, size_t bytes) {
  int64_t* words = (int64_t*)buffer;
  const int64_t value = stamp;
  for (size_t word = 0; word < bytes / sizeof value; ++word) words[word] = value;
}

static int is_filled(const char* buffer, size_t bytes) {
  const int64_t* words = (const int64_t*)buffer;
  const size_t count = bytes / sizeof *words;
  int64_t sum = 0;
  for (size_t word = 0; word < count; ++word) sum += words[word];
  return sum == stamp * (int64_t)count;
}

static char* block(char* buffer, int index, int bytes) { return buffer + (size_t)index * bytes; }

static void compute_for(double microseconds) {
  const double end = MPI_Wtime() + microseconds * 1e-6;
  while (MPI_Wtime() < end) {
  }
}

static void halo(int bytes) {
  for (int face = 0; face < faces; ++face) {
    MPI_Irecv(block(incoming, face, bytes), bytes, MPI_BYTE, peer, face, MPI_COMM_WORLD, &requests[face]);
  }
  for (int face = 0; face < faces; ++face) {
    fill(block(outgoing, face, bytes), bytes);
    MPI_Isend(block(outgoing, face, bytes), bytes, MPI_BYTE, peer, face, MPI_COMM_WORLD, &requests[faces + face]);
  }
  MPI_Waitall(2 * faces, requests, MPI_STATUSES_IGNORE);
  require(is_filled(incoming, (size_t)faces * bytes), "a halo is wrong");
}

/* Large blocks from malloc start 16 bytes into a page. */
static void unaligned_halo(int bytes) {
  incoming += 16;
  outgoing += 16;
  halo(bytes);
  incoming -= 16;
  outgoing -= 16;
}

static void persistent_halo(int bytes) {
  fill(outgoing, (size_t)faces * bytes);
  MPI_Startall(2 * faces, requests);
  MPI_Waitall(2 * faces, requests, MPI_STATUSES_IGNORE);
  require(is_filled(incoming, (size_t)faces * bytes), "a persistent halo is wrong");
}

static void time_persistent_halo(int bytes) {
  for (int face = 0; face < faces; ++face) {
    MPI_Recv_init(block(incoming, face, bytes), bytes, MPI_BYTE, peer, face, MPI_COMM_WORLD, &requests[face]);
    MPI_Send_init(block(outgoing, face, bytes), bytes, MPI_BYTE, peer, face, MPI_COMM_WORLD, &requests[faces + face]);
  }
  time_size("halo-persistent", persistent_halo, bytes, 1);
  for (int request = 0; request < 2 * faces; ++request) MPI_Request_free(&requests[request]);
}

/* Both ranks stream at once. */
static void both_stream(int bytes) {
  for (int i = 0; i < stream_window; ++i) {
    MPI_Irecv(block(incoming, i, bytes), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = 0; i < stream_window; ++i) {
    mark(block(outgoing, i, bytes), bytes, stamp);
    MPI_Isend(block(outgoing, i, bytes), bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[stream_window + i]);
  }
  MPI_Waitall(2 * stream_window, requests, MPI_STATUSES_IGNORE);
  require(is_marked(incoming, (size_t)stream_window * bytes, stamp), "a two-way stream is wrong");
}

/* A message of unknown size from any rank, as in a task farm or in mpi4py's sending of objects. */
static void probed(int bytes) {
  MPI_Message message;
  MPI_Status status;
  int count = 0;
  mark(outgoing, bytes, stamp);
  if (rank == 0) MPI_Send(outgoing, bytes, MPI_BYTE, peer, probed_tag, MPI_COMM_WORLD);
  MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
  MPI_Get_count(&status, MPI_BYTE, &count);
  MPI_Mrecv(incoming, count, MPI_BYTE, &message, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(outgoing, bytes, MPI_BYTE, peer, probed_tag, MPI_COMM_WORLD);
  require(is_marked(incoming, bytes, stamp), "a probed message is wrong");
}

static void polled(int bytes) {
  mark(outgoing, bytes, stamp);
  MPI_Irecv(incoming, bytes, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, requests);
  if (rank == 0) MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  for (int done = 0; !done;) MPI_Test(requests, &done, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
  require(is_marked(incoming, bytes, stamp), "a polled message is wrong");
}

static void vain_probe(int tag) {
  int found = 0;
  MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  require(!found, "a probe has found a message that nobody sent");
}

/* The sparse exchange of PETSc and Trilinos (NBX): synchronous sends, probes and a nonblocking barrier. */
static void sparse_exchange(int bytes) {
  const int tag = 10 + (int)(stamp % 2);
  mark(outgoing, bytes, stamp);
  MPI_Issend(outgoing, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, requests);
  for (int sent = 0, done = 0; !done;) {
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (found) MPI_Recv(incoming, bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (sent) {
      MPI_Test(requests, &done, MPI_STATUS_IGNORE);
    } else {
      MPI_Test(requests, &sent, MPI_STATUS_IGNORE);
      if (sent) MPI_Ibarrier(MPI_COMM_WORLD, requests);
    }
  }
  require(is_marked(incoming, bytes, stamp), "a sparse exchange is wrong");
}

static void to_self(int bytes) {
  fill(outgoing, bytes);
  MPI_Irecv(incoming, bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD, requests);
  MPI_Send(outgoing, bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
  require(is_filled(incoming, bytes), "a message to the rank itself is wrong");
}

static void reduce_touched(int bytes) {
  const int root = (int)(stamp % ranks);
  fill(outgoing, bytes);
  MPI_Reduce((void*)outgoing, (void*)incoming, bytes / 8, MPI_INT64_T, MPI_MAX, root, MPI_COMM_WORLD);
  require(rank != root || is_filled(incoming, bytes), "a reduction is wrong");
}

static void bcast_touched(int bytes) {
  const int root = (int)(stamp % ranks);
  if (rank == root) fill(incoming, bytes);
  MPI_Bcast(incoming, bytes, MPI_BYTE, root, MPI_COMM_WORLD);
  require(is_filled(incoming, bytes), "a broadcast is wrong");
}

static void allgather_touched(int bytes) {
  fill(outgoing, bytes);
  MPI_Allgather(outgoing, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, MPI_COMM_WORLD);
  require(is_filled(incoming, (size_t)bytes * ranks), "an allgather is wrong");
}

static void gather_and_scatter(int bytes) {
  char* all = block(incoming, 1, bytes);
  mark(outgoing, bytes, stamp);
  MPI_Gather(outgoing, bytes, MPI_BYTE, all, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  MPI_Scatter(all, bytes, MPI_BYTE, incoming, bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
  require(is_marked(incoming, bytes, stamp), "a gather or a scatter is wrong");
}

static void transpose(int bytes) {
  const int counts[] = {bytes, bytes};
  const int offsets[] = {0, bytes};
  fill(outgoing, (size_t)2 * bytes);
  MPI_Alltoallv(outgoing, counts, offsets, MPI_BYTE, incoming, counts, offsets, MPI_BYTE, MPI_COMM_WORLD);
  require(is_filled(incoming, (size_t)2 * bytes), "a transpose is wrong");
}

/* Each rank's offset and the total, as before a parallel write. */
static void exscan_and_allreduce(int count) {
  int64_t before = 0;
  int64_t total = 0;
  MPI_Exscan(&stamp, &before, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(&stamp, &total, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  require((rank == 0 || before == stamp) && total == 2 * stamp, "a scan or a total is wrong");
}

static void split_and_use(int color) {
  MPI_Comm part;
  int64_t total = 0;
  MPI_Comm_split(MPI_COMM_WORLD, color, -rank, &part);
  MPI_Allreduce(&stamp, &total, 1, MPI_INT64_T, MPI_SUM, part);
  MPI_Comm_free(&part);
  require(total == 2 * stamp, "a total on a split communicator is wrong");
}

/* A mesh's ghost values: a list of scattered elements, whose datatype is made, used once and freed. */
static void ghosts(int count) {
  static int places[ghost_count];
  for (int i = 0; i < count; ++i) places[i] = 7 * i + i * i % 5;
  MPI_Datatype type;
  MPI_Type_create_indexed_block(count, 1, places, MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  mark(block(outgoing, places[count - 1], 8), 8, stamp);
  MPI_Sendrecv(outgoing, 1, type, peer, 0, (void*)incoming, count, MPI_INT64_T, peer, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
  require(is_marked(block(incoming, count - 1, 8), 8, stamp), "a ghost value is wrong");
}

static void put_and_get(int bytes) {
  if (rank == 1) return;
  mark(outgoing, bytes, stamp);
  MPI_Put(outgoing, bytes, MPI_BYTE, peer, 0, bytes, MPI_BYTE, window);
  MPI_Win_flush(peer, window);
  MPI_Get(outgoing + mib, bytes, MPI_BYTE, peer, 0, bytes, MPI_BYTE, window);
  MPI_Win_flush(peer, window);
  require(is_marked(outgoing + mib, bytes, stamp), "a put or a get is wrong");
}

/* Eight dependent reads while the target computes for 200 microseconds, as in Global Arrays. */
static void get_from_busy(int bytes) {
  for (int read = 0; rank == 0 && read < 8; ++read) {
    mark(outgoing, bytes, 0);
    MPI_Get(outgoing, bytes, MPI_BYTE, peer, mib, bytes, MPI_BYTE, window);
    MPI_Win_flush(peer, window);
    require(is_marked(outgoing, bytes, -1), "a get from a busy rank is wrong");
    compute_for(20);
  }
  if (rank == 1) compute_for(200);
  MPI_Barrier(MPI_COMM_WORLD);
}

static void time_window_habits(void) {
  mark(incoming + mib, (size_t)4 * kib, -1);
  MPI_Win_create(incoming, (MPI_Aint)2 * mib, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  time_size("put-get", put_and_get, 128, 2);
  time_size("put-get", put_and_get, 64 * kib, 2);
  time_size("get-from-busy", get_from_busy, 4 * kib, 1);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

void time_habits(void) {
  allocate_buffers((size_t)stream_window * 128 * kib);
  time_size("halo", halo, 512, 1);
  time_size("halo", halo, 32 * kib, 1);
  time_size("halo", halo, 256 * kib, 1);
  time_size("halo-unaligned", unaligned_halo, 32 * kib, 1);
  time_persistent_halo(4 * kib);
  time_size("both-stream", both_stream, 16 * kib, stream_window);
  time_size("both-stream", both_stream, 128 * kib, stream_window);
  time_size("probed", probed, 200, 2);
  time_size("polled", polled, 8, 2);
  time_row("vain-probe", vain_probe, 99, 1);
  time_size("sparse-exchange", sparse_exchange, 64, 1);
  time_size("to-self", to_self, 64 * kib, 1);
  time_size("reduce", reduce_touched, 8, 1);
  time_size("reduce", reduce_touched, 256 * kib, 1);
  time_size("bcast", bcast_touched, 4 * kib, 1);
  time_size("bcast", bcast_touched, 128 * kib, 1);
  time_size("allgather", allgather_touched, 64 * kib, 1);
  time_size("gather-scatter", gather_and_scatter, 512 * kib, 1);
  time_size("transpose", transpose, 128 * kib, 1);
  time_row("exscan-allreduce", exscan_and_allreduce, 1, 1);
  time_row("split-and-use", split_and_use, 0, 1);
  time_row("ghosts-4096", ghosts, ghost_count, 1);
  time_window_habits();
}
