// Partitioned communication, round a ring of ranks.
#include "support/memory.hpp"
#include "threads/threads.hpp"

#if MPI_VERSION >= 4

#if MPI_VERSION >= 5
#define EITHER_SINCE_5 EITHER
#else
#define EITHER_SINCE_5(large, procedure, ...) (static_cast<void>(large), procedure(__VA_ARGS__))
#endif

namespace mpi_test {
namespace {

/// Both ends of one rank.
struct Ring {
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() {
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
  }

  /// The buffers are vectors or Arrays of int, and are divided evenly.
  void prepare(auto& out, int sends, auto& in, int receives, int tag = 0) {
    MPI_Psend_init(out.data(), sends, static_cast<int>(out.size()) / sends, MPI_INT, next_rank(), tag, MPI_COMM_WORLD,
                   MPI_INFO_NULL, &send);
    MPI_Precv_init(in.data(), receives, static_cast<int>(in.size()) / receives, MPI_INT, previous_rank(), tag,
                   MPI_COMM_WORLD, MPI_INFO_NULL, &receive);
  }

  void start() {
    MPI_Start(&send);
    MPI_Start(&receive);
  }

  MPI_Status wait() {
    MPI_Status status;
    MPI_Wait(&receive, &status);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    return status;
  }

  [[nodiscard]] bool arrived(int partition) const {
    int flag = -1;
    MPI_Parrived(receive, partition, &flag);
    return flag != 0;
  }

  void await(int partition) const {
    while (!arrived(partition)) std::this_thread::yield();
  }

  MPI_Request send = MPI_REQUEST_NULL;
  MPI_Request receive = MPI_REQUEST_NULL;
};

void make_all_ready(MPI_Request send, int partitions, Random& random) {
  const int cut = random.below(partitions);
  MPI_Pready_range(cut, partitions - 1, send);
  std::vector<int> rest = random.permutation(cut);  // MPICH 4.0 does not take a const list.
  const int listed = random.between(0, cut);
  MPI_Pready_list(listed, rest.data(), send);
  for (int at = listed; at < cut; ++at) MPI_Pready(rest[at], send);
}

TEST(Partitioned, AnyDivisionsAndDatatypes) {
  Random shared = shared_random();
  Random own = own_random();
  for (int turn = 0; turn < 60; ++turn) {
    const int sends = shared.between(1, 9);
    const int receives = shared.between(1, 9);
    const int send_element = shared.between(1, 12);
    const int receive_element = shared.between(1, 12);
    const int unit = std::lcm(sends * send_element, receives * receive_element);
    const int size = unit * shared.magnitude((shared.one_in(6) ? 400'000 : 10'000) / unit);
    const auto memory_of = [&](int element) {
      return Memory(own.one_in(2) ? Layout::contiguous(MPI_BYTE, element) : Layout::gapped(MPI_BYTE, element, own),
                    size / element);
    };
    Memory out = memory_of(send_element);
    Memory in = memory_of(receive_element);
    Ring ring;
    EITHER_SINCE_5(own.one_in(2), MPI_Psend_init, out.address(), sends, out.count() / sends, out.type(), next_rank(),
                   turn % 3, MPI_COMM_WORLD, MPI_INFO_NULL, &ring.send);
    EITHER_SINCE_5(own.one_in(2), MPI_Precv_init, in.address(), receives, in.count() / receives, in.type(),
                   previous_rank(), turn % 3, MPI_COMM_WORLD, MPI_INFO_NULL, &ring.receive);
    for (int round = 0; round < 3; ++round) {
      out.write(pattern(size, world_rank(), round));
      MPI_Start(&ring.send);
      make_all_ready(ring.send, sends, own);
      MPI_Start(&ring.receive);
      expect_status(ring.wait(), previous_rank(), turn % 3, size);
      in.verify(pattern(size, previous_rank(), round));
    }
  }
}

TEST(Partitioned, EachPartitionArrivesWhenItIsReady) {
  ONLY_ON_STARLING();
  for (const int length : {0, 1, 30'000}) {
    const int size = 6 * length;
    Array out(std::vector(size, world_rank()));
    Array in(std::vector(size, 0));
    Ring ring;
    ring.prepare(out, 3, in, 2);
    expect(ring.arrived(0));
    for (int round = 0; round < 2; ++round) {
      in.set(std::vector(size, -1));
      ring.start();
      MPI_Pready(2, ring.send);
      expect(!ring.arrived(0) && !ring.arrived(1));
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Pready(1, ring.send);
      ring.await(1);
      expect_equal(in.get(size / 2, size / 2), std::vector(size / 2, previous_rank()));
      expect(!ring.arrived(0));
      MPI_Barrier(MPI_COMM_WORLD);
      MPI_Pready(0, ring.send);
      ring.wait();
      expect_equal(in.get(), std::vector(size, previous_rank()));
      MPI_Barrier(MPI_COMM_WORLD);
    }
  }
}

TEST(Partitioned, MatchesInTheOrderOfPreparingAndNoOrdinaryReceive) {
  constexpr int count = 5;
  int ordinary = -1;
  MPI_Request anything = MPI_REQUEST_NULL;
  MPI_Irecv(&ordinary, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &anything);
  std::vector<std::vector<int>> out(count, {0});
  std::vector<std::vector<int>> in(count, {-1});
  Ring rings[count];
  for (int index = 0; index < count; ++index) rings[index].prepare(out[index], 1, in[index], 1, index / 3);
  Random own = own_random();
  for (int round = 0; round < 200; ++round) {
    for (const int index : own.permutation(count - 1)) {
      out[index + 1][0] = round * count + index + 1;
      rings[index + 1].start();  // The first is never started.
      MPI_Pready(0, rings[index + 1].send);
    }
    for (int index = 1; index < count; ++index) {
      rings[index].wait();
      expect_equal(in[index][0], round * count + index);
    }
  }
  MPI_Send(&count, 1, MPI_INT, next_rank(), 0, MPI_COMM_WORLD);
  MPI_Wait(&anything, MPI_STATUS_IGNORE);
  expect_equal(ordinary, count);
}

TEST(Partitioned, NoProcess) {
  int values[2] = {1, 2};
  Ring ring;
  MPI_Psend_init(values, 2, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &ring.send);
  MPI_Precv_init(values, 2, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &ring.receive);
  for (int round = 0; round < 2; ++round) {
    ring.start();
    MPI_Pready_range(0, 1, ring.send);
    expect(ring.arrived(1));
    expect_status(ring.wait(), MPI_PROC_NULL, MPI_ANY_TAG, 0);
  }
  int flag = 0;
  MPI_Parrived(MPI_REQUEST_NULL, 0, &flag);
  expect_equal(flag, 1);
}

TEST(Partitioned, MisuseIsRefused) {
  ONLY_ON_STARLING();
  const ErrorsReturn returning;
  std::vector<int> out{1, 2, 3, 4};
  std::vector<int> in(3);
  MPI_Request none = MPI_REQUEST_NULL;
  const auto prepare = [&](int partitions, int source, int tag) {
    return MPI_Precv_init(in.data(), partitions, 1, MPI_INT, source, tag, MPI_COMM_WORLD, MPI_INFO_NULL, &none);
  };
  for (const int partitions : {-1, 0}) {
    expect_class(prepare(partitions, 0, 0), MPI_ERR_ARG);
    expect_class(MPI_Psend_init(out.data(), partitions, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &none),
                 MPI_ERR_ARG);
  }
  expect_class(prepare(1, MPI_ANY_SOURCE, 0), MPI_ERR_RANK);
  expect_class(prepare(1, 0, MPI_ANY_TAG), MPI_ERR_TAG);

  Ring ring;
  ring.prepare(out, 2, in, 1);
  expect_class(MPI_Pready(0, ring.send), MPI_ERR_REQUEST);
  ring.start();
  int flag = 0;
  int twice[] = {0, 1, 0};
  expect_class(MPI_Pready(0, ring.receive), MPI_ERR_REQUEST);
  expect_class(MPI_Parrived(ring.send, 0, &flag), MPI_ERR_REQUEST);
  expect_class(MPI_Parrived(ring.receive, 1, &flag), MPI_ERR_ARG);
  expect_class(MPI_Pready(2, ring.send), MPI_ERR_ARG);
  expect_class(MPI_Pready_range(1, 0, ring.send), MPI_ERR_ARG);
  expect_class(MPI_Pready_list(3, twice, ring.send), MPI_ERR_ARG);
  expect_class(MPI_Cancel(&ring.send), MPI_ERR_REQUEST);
  expect_class(MPI_Request_free(&ring.send), MPI_ERR_REQUEST);
  expect_equal(MPI_Pready_range(0, 1, ring.send), MPI_SUCCESS);
  expect_class(MPI_Wait(&ring.receive, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
  expect_equal(in, {1, 2, 3});
  MPI_Wait(&ring.send, MPI_STATUS_IGNORE);
}

std::vector<int> counting_from(int first, int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

TEST(ThreadsPartitioned, ThreadsFillAndReadPartitionsWhileAnotherWaits) {
  constexpr int sends = 5 * thread_count;
  constexpr int receives = 3 * thread_count;
  for (const int length : {1, 1000}) {
    const int size = sends * receives * length / thread_count;
    Array out(std::vector(size, 0));
    Array in(std::vector(size, 0));
    Ring ring;
    ring.prepare(out, sends, in, receives);
    for (int round = 0; round < 10; ++round) {
      ring.start();
      in_threads(thread_count + 1, [&, send = ring.send, receive = ring.receive](int thread) {
        if (thread == thread_count) return expect_status(ring.wait(), previous_rank(), 0, size, MPI_INT);
        for (int partition = thread; partition < sends; partition += thread_count) {
          const int first = partition * (size / sends);
          out.set(counting_from(first + round, size / sends), first);
          MPI_Pready(partition, send);
        }
        for (int partition = thread; partition < receives; partition += thread_count) {
          for (int flag = 0; !flag;) MPI_Parrived(receive, partition, &flag);
          const int first = partition * (size / receives);
          expect_equal(in.get(first, size / receives), counting_from(first + round, size / receives));
        }
      });
    }
  }
}

}  // namespace
}  // namespace mpi_test

#endif
