/* Times messages between the GPU buffers of two ranks, beside a plain copy on the device and packing by hand.
 *
 *   mpiexec -n 2 gpu_timings [ROW-PREFIX...]
 *
 * Each line is a row's name, the median time of a message in microseconds over several rounds, and the GB/s that that
 * makes. A row first runs once with its result checked. It builds with any MPI that takes device buffers. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { kibibyte = 1024, mebibyte = 1024 * kibibyte, capacity = 64 * mebibyte, rounds = 9 };

static const double seconds_in_round = 0.02;

typedef struct {
  void* from;
  void* to;
  Strided shape;
  int count; /* Of `type`, which describes the shape. */
  MPI_Datatype type;
} Data;

static int rank;
static void* packed;

static int doubles_in(Strided shape) { return (int)(shape.runs * shape.length); }

static void send(const Data* data) { MPI_Send(data->from, data->count, data->type, 1 - rank, 0, MPI_COMM_WORLD); }

static void receive(const Data* data) {
  MPI_Recv(data->to, data->count, data->type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_by_hand(const Data* data) {
  gpu_pack(packed, data->from, data->shape);
  MPI_Send(packed, doubles_in(data->shape), MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
}

static void receive_by_hand(const Data* data) {
  MPI_Recv(packed, doubles_in(data->shape), MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  gpu_unpack(data->to, packed, data->shape);
}

/* Each of these leaves a result at rank 1, and returns the number of messages in it. */

static int copy(const Data* data) {
  if (rank == 1) gpu_copy(data->to, data->from, doubles_in(data->shape) * sizeof(double));
  return 1;
}

static int one_way(const Data* data) {
  rank == 0 ? send(data) : receive(data);
  return 1;
}

static int one_way_by_hand(const Data* data) {
  rank == 0 ? send_by_hand(data) : receive_by_hand(data);
  return 1;
}

static int ping_pong(const Data* data) {
  for (int sender = 0; sender < 2; ++sender) rank == sender ? send(data) : receive(data);
  return 2;
}

static int ping_pong_by_hand(const Data* data) {
  for (int sender = 0; sender < 2; ++sender) rank == sender ? send_by_hand(data) : receive_by_hand(data);
  return 2;
}

static int allreduce(const Data* data) {
  MPI_Allreduce(data->from, data->to, data->count, data->type, MPI_MAX, MPI_COMM_WORLD);
  return 1;
}

typedef enum { device, pool, device_to_host, host, kinds } Memory;

typedef struct {
  const char* name;
  int (*step)(const Data* data);
  Memory memory;
  Strided shape;
} Row;

#define WHOLE(bytes) {1, (bytes) / sizeof(double), (bytes) / sizeof(double)}

/* A column of a matrix, and the two faces of a three-dimensional array that are not contiguous. */
#define COLUMN {8192, 1, 512}
#define FINE_FACE {128 * 1024, 1, 64}
#define COARSE_FACE {512, 512, 8192}

static const Row rows[] = {
    {"copy-64MiB", copy, device, WHOLE(capacity)},
    {"stream-64MiB", one_way, device, WHOLE(capacity)},
    {"pingpong-64MiB", ping_pong, device, WHOLE(capacity)},
    {"copy-1MiB", copy, device, WHOLE(mebibyte)},
    {"stream-1MiB", one_way, device, WHOLE(mebibyte)},
    {"pingpong-1MiB", ping_pong, device, WHOLE(mebibyte)},
    {"pingpong-32KiB", ping_pong, device, WHOLE(32 * kibibyte)},
    {"pingpong-8B", ping_pong, device, WHOLE(8)},
    {"host-pingpong-8B", ping_pong, host, WHOLE(8)},
    {"pool-stream-64MiB", one_way, pool, WHOLE(capacity)},
    {"staged-4MiB", one_way, device_to_host, WHOLE(4 * mebibyte)},
    {"column-stream-64KiB", one_way, device, COLUMN},
    {"column-stream-by-hand-64KiB", one_way_by_hand, device, COLUMN},
    {"column-pingpong-64KiB", ping_pong, device, COLUMN},
    {"column-pingpong-by-hand-64KiB", ping_pong_by_hand, device, COLUMN},
    {"fine-face-stream-1MiB", one_way, device, FINE_FACE},
    {"fine-face-stream-by-hand-1MiB", one_way_by_hand, device, FINE_FACE},
    {"fine-face-pingpong-1MiB", ping_pong, device, FINE_FACE},
    {"fine-face-pingpong-by-hand-1MiB", ping_pong_by_hand, device, FINE_FACE},
    {"coarse-face-stream-2MiB", one_way, device, COARSE_FACE},
    {"coarse-face-stream-by-hand-2MiB", one_way_by_hand, device, COARSE_FACE},
    {"coarse-face-pingpong-2MiB", ping_pong, device, COARSE_FACE},
    {"coarse-face-pingpong-by-hand-2MiB", ping_pong_by_hand, device, COARSE_FACE},
    {"allreduce-8B", allreduce, device, WHOLE(8)},
    {"allreduce-64MiB", allreduce, device, WHOLE(capacity)},
};

static void check(const Row* row, const Data* data, double* image) {
  const size_t span = (size_t)row->shape.runs * row->shape.stride;
  for (size_t index = 0; index < span; ++index) image[index] = -1;
  gpu_copy(data->to, image, span * sizeof(double));
  for (size_t index = 0; index < span; ++index) image[index] = (double)index;
  gpu_copy(data->from, image, span * sizeof(double));
  row->step(data);
  gpu_copy(image, data->to, span * sizeof(double));
  for (size_t index = 0; rank == 1 && index < span; ++index) {
    if (image[index] == (index % row->shape.stride < row->shape.length ? (double)index : -1)) continue;
    fprintf(stderr, "gpu_timings: %s: double %zu is wrong\n", row->name, index);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
}

/* The slower rank's time for a message, in seconds. */
static double time_steps(const Row* row, const Data* data, int steps) {
  MPI_Barrier(MPI_COMM_WORLD);
  int messages = 0;
  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) messages += row->step(data);
  double time = (MPI_Wtime() - start) / messages;
  MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return time;
}

static int compare_times(const void* first, const void* second) {
  return (*(const double*)first > *(const double*)second) - (*(const double*)first < *(const double*)second);
}

static void measure(const Row* row, Data data, double* image) {
  data.shape = row->shape;
  data.count = row->shape.runs == 1 ? doubles_in(row->shape) : 1;
  data.type = MPI_DOUBLE;
  if (row->shape.runs > 1) {
    MPI_Type_vector((int)row->shape.runs, (int)row->shape.length, (int)row->shape.stride, MPI_DOUBLE, &data.type);
    MPI_Type_commit(&data.type);
  }
  check(row, &data, image);
  const int steps = 1 + (int)(seconds_in_round / time_steps(row, &data, 4));
  double times[rounds];
  for (int round = 0; round < rounds; ++round) times[round] = time_steps(row, &data, steps);
  qsort(times, rounds, sizeof *times, compare_times);
  const double time = times[rounds / 2];
  if (rank == 0) printf("%-36s %9.2f %9.2f\n", row->name, time * 1e6, doubles_in(row->shape) * 8e-9 / time);
  if (row->shape.runs > 1) MPI_Type_free(&data.type);
}

static bool is_chosen(const char* name, int count, char** prefixes) {
  for (int index = 0; index < count; ++index) {
    if (strncmp(name, prefixes[index], strlen(prefixes[index])) == 0) return true;
  }
  return count == 0;
}

int main(int argc, char** argv) {
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  double* on_host = malloc(3 * (size_t)capacity);
  if (size != 2 || !on_host) {
    fprintf(stderr, "gpu_timings: it needs 2 ranks, with 192 MiB each\n");
    free(on_host);
    return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  fprintf(stderr, "rank %d: %s\n", rank, gpu_open(rank));

  const size_t doubles = capacity / sizeof(double);
  packed = gpu_allocate(capacity);
  Data buffers[kinds] = {
      [device] = {.from = gpu_allocate(capacity), .to = gpu_allocate(capacity)},
      [pool] = {.from = gpu_allocate_from_pool(capacity), .to = gpu_allocate_from_pool(capacity)},
      [host] = {.from = on_host + doubles, .to = on_host + 2 * doubles},
  };
  buffers[device_to_host] = (Data){.from = buffers[device].from, .to = buffers[host].to};
  for (const Row* row = rows; row < rows + sizeof rows / sizeof *rows; ++row) {
    if (is_chosen(row->name, argc - 1, argv + 1)) measure(row, buffers[row->memory], on_host);
  }
  free(on_host);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
