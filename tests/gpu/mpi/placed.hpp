// Buffers and messages for tests that choose the kind of memory themselves, whatever MPI_TEST_MEMORY says.
#pragma once

#include "support/harness.hpp"
#include "support/memory.hpp"

namespace mpi_test {

inline constexpr Placement on_device{MemoryKind::device};
inline constexpr Placement on_host{MemoryKind::system};

/// An eager message, one that takes a single staging buffer, and one that takes three.
inline constexpr int message_sizes[] = {1000, 70'000, 600'000};

inline Memory bytes_in(Placement placement, int size) {
  return Memory({{Layout::plain(MPI_BYTE), size}}, 0, placement);
}

/// Passes a message round the ring of ranks, and checks both buffers. They have the same amount of data at every rank.
inline void pass_round(Memory& data, Memory& receive_buffer, int size, int key, MPI_Comm comm = MPI_COMM_WORLD) {
  data.write(pattern(size, world_rank(), key));
  MPI_Sendrecv(BUFFER(data), next_rank(), 0, BUFFER(receive_buffer), previous_rank(), 0, comm, MPI_STATUS_IGNORE);
  receive_buffer.verify(pattern(size, previous_rank(), key));
  data.verify();
}

inline int sum_over_ranks(int term) {
  MPI_Allreduce(MPI_IN_PLACE, &term, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return term;
}

/// An allreduce whose data is long enough to stay on a device.
class LongSum {
 public:
  explicit LongSum(Placement placement) : terms_(values(0), placement), sums_(values(0), placement) {}

  void fill(int round) { terms_.set(values(world_rank() + round)); }
  void run(MPI_Comm comm) { MPI_Allreduce(terms_.data(), sums_.data(), count, MPI_INT, MPI_SUM, comm); }
  void verify(int round) { expect(sums_.get() == values(world_size() * (world_size() - 1 + 2 * round) / 2)); }

  void check(int round, MPI_Comm comm = MPI_COMM_WORLD) {
    fill(round);
    run(comm);
    verify(round);
  }

 private:
  static constexpr int count = 40'000;

  static std::vector<int> values(int factor) {
    std::vector<int> multiples(count);
    for (int i = 0; i < count; ++i) multiples[i] = i * factor;
    return multiples;
  }

  Array<int> terms_;
  Array<int> sums_;
};

}  // namespace mpi_test
