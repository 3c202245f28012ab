/* Contiguous messages. */
#include <pthread.h>

#include "harness.h"
#include "steps.h"

enum { thread_count = 4, thread_trips = 20 };

static void send_bytes(int bytes) { MPI_Send(outgoing, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD); }

static void receive_bytes(int bytes) {
  MPI_Recv(incoming, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void write_every_word(int bytes) {
  int64_t* words = (int64_t*)outgoing;
  const int64_t value = stamp;
  for (size_t i = 0; i < bytes / sizeof *words; ++i) words[i] = value;
}

static void read_every_word(int bytes) {
  const int64_t* words = (const int64_t*)incoming;
  const int64_t count = bytes / (int64_t)sizeof *words;
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += words[i];
  require(sum == stamp * count, "wrong data in a message that was read in full");
}

void pingpong(int bytes) {
  mark(outgoing, bytes, stamp);
  if (rank == 0) send_bytes(bytes);
  receive_bytes(bytes);
  if (rank == 1) send_bytes(bytes);
  require(is_marked(incoming, bytes, stamp), "wrong data in pingpong");
}

/* As applications do, this writes every byte before it is sent and reads it afterwards. The time includes both. */
void touched_pingpong(int bytes) {
  for (int sender = 0; sender < 2; ++sender) {
    if (rank == sender) {
      write_every_word(bytes);
      send_bytes(bytes);
    } else {
      receive_bytes(bytes);
      read_every_word(bytes);
    }
  }
}

/* The same in both directions at once. */
void exchange(int bytes) {
  write_every_word(bytes);
  MPI_Sendrecv(outgoing, bytes, MPI_BYTE, peer, 0, incoming, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  read_every_word(bytes);
}

/* A window of nonblocking messages, and one reply. */
void stream(int bytes) {
  MPI_Request window[stream_window];
  for (int i = 0; i < stream_window; ++i) {
    if (rank == 0) {
      mark(outgoing + i * bytes, bytes, stamp);
      MPI_Isend(outgoing + i * bytes, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &window[i]);
    } else {
      MPI_Irecv(incoming + i * bytes, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &window[i]);
    }
  }
  MPI_Waitall(stream_window, window, MPI_STATUSES_IGNORE);
  if (rank == 0) {
    receive_bytes(0);
    return;
  }
  require(is_marked(incoming + (stream_window - 1) * bytes, bytes, stamp), "wrong data in stream");
  send_bytes(0);
}

void ring(int bytes) {
  const int left = (rank + ranks - 1) % ranks;
  mark(outgoing, bytes, stamp + rank);
  MPI_Sendrecv(outgoing, bytes, MPI_BYTE, (rank + 1) % ranks, 0, incoming, bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  require(is_marked(incoming, bytes, stamp + left), "wrong data in ring");
}

static void* make_trips(void* own_tag) {
  const int tag = (int)(intptr_t)own_tag;
  for (int trip = 0; trip < thread_trips; ++trip) {
    const int64_t sent = stamp + trip + tag;
    int64_t received = 0;
    if (rank == 0) MPI_Send(&sent, 1, MPI_INT64_T, peer, tag, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_INT64_T, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(&sent, 1, MPI_INT64_T, peer, tag, MPI_COMM_WORLD);
    require(received == sent, "wrong data in a thread's pingpong");
  }
  return NULL;
}

static void threaded_pingpong(int unused) {
  (void)unused;
  pthread_t threads[thread_count];
  for (intptr_t i = 0; i < thread_count; ++i) {
    require(pthread_create(&threads[i], NULL, make_trips, (void*)i) == 0, "a thread cannot be started");
  }
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
}

void time_threaded_pingpong(void) {
  time_row("pingpong-4-threads", threaded_pingpong, 0, 2 * thread_count * thread_trips);
}
