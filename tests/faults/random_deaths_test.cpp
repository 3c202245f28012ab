// Timers kill ranks while all of them run random calls. The survivors revoke, agree, shrink and go on. Every call that
// reports success must have the right result, and no buffer may change after its call has returned.
#include <mpi-ext.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "support.hpp"

namespace mpi_test {
namespace {

using Values = std::vector<std::int64_t>;

/// One call that all ranks of a communicator make. Rank r gives `count` copies of `base + r` to whoever needs them.
class RandomStep {
 public:
  RandomStep(MPI_Comm comm, Random random)
      : comm_(comm),
        rank_(rank_in(comm)),
        size_(size_of(comm)),
        root_(random.below(size_)),
        count_(1 + random.magnitude((1 << 17) / size_)),
        kind_(random.below(12)),
        base_(random.below(1 << 20)),
        out_(static_cast<std::size_t>(count_) * size_, base_ + rank_),
        in_(out_.size(), -1) {}

  /// Returns false if the step met a fault.
  bool run() {
    const int code = call();
    // A peer that still read the first buffer would now get wrong data.
    std::ranges::fill(out_, -2);
    at_return_ = in_;
    if (code == MPI_SUCCESS) {
      for (int block = 0; block < blocks_; ++block) {
        const auto first = in_.begin() + static_cast<std::ptrdiff_t>(block) * count_;
        expect_equal(std::count(first, first + count_, expected_(block)), count_);
      }
    } else {
      expect(code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED);
    }
    return code == MPI_SUCCESS;
  }

  void expect_no_late_write() const { expect(in_ == at_return_); }

 private:
  [[nodiscard]] std::int64_t sum_of_first(int ranks) const { return base_ * ranks + ranks * (ranks - 1) / 2; }

  void expect_blocks(int blocks, std::function<std::int64_t(int)> expected) {
    blocks_ = blocks;
    expected_ = std::move(expected);
  }
  void expect_value(std::int64_t value) {
    expect_blocks(1, [value](int /*block*/) { return value; });
  }
  void expect_block_from_each_rank() {
    expect_blocks(size_, [this](int block) { return base_ + block; });
  }

  int call() {
    const int previous = (rank_ + size_ - 1) % size_;
    MPI_Datatype type = MPI_INT64_T;
    MPI_Request request = MPI_REQUEST_NULL;
    switch (kind_) {
      case 0:
        expect_value(base_ + previous);
        return MPI_Sendrecv(out_.data(), count_, type, (rank_ + 1) % size_, 0, in_.data(), count_, type, previous, 0,
                            comm_, MPI_STATUS_IGNORE);
      case 1:
        return send_to_root();
      case 2:
        expect_value(sum_of_first(size_));
        return MPI_Allreduce(out_.data(), in_.data(), count_, type, MPI_SUM, comm_);
      case 3:
        expect_value(sum_of_first(size_));
        expect_success(MPI_Iallreduce(out_.data(), in_.data(), count_, type, MPI_SUM, comm_, &request));
        return MPI_Wait(&request, MPI_STATUS_IGNORE);
      case 4:
        if (rank_ != root_) expect_value(base_ + root_);
        return MPI_Bcast(rank_ == root_ ? out_.data() : in_.data(), count_, type, root_, comm_);
      case 5:
        expect_block_from_each_rank();
        return MPI_Alltoall(out_.data(), count_, type, in_.data(), count_, type, comm_);
      case 6:
        expect_block_from_each_rank();
        return MPI_Allgather(out_.data(), count_, type, in_.data(), count_, type, comm_);
      case 7:
        if (rank_ == root_) expect_block_from_each_rank();
        return MPI_Gather(out_.data(), count_, type, in_.data(), count_, type, root_, comm_);
      case 8:
        if (rank_ == root_) expect_value(sum_of_first(size_));
        return MPI_Reduce(out_.data(), in_.data(), count_, type, MPI_SUM, root_, comm_);
      case 9:
        expect_value(sum_of_first(size_));
        return MPI_Reduce_scatter_block(out_.data(), in_.data(), count_, type, MPI_SUM, comm_);
      case 10:
        expect_value(sum_of_first(rank_ + 1));
        return MPI_Scan(out_.data(), in_.data(), count_, type, MPI_SUM, comm_);
      default:
        return MPI_Barrier(comm_);
    }
  }

  int send_to_root() {
    const int tag = 1 + static_cast<int>(base_ % 30000);
    if (rank_ != root_) return MPI_Ssend(out_.data(), count_, MPI_INT64_T, root_, tag, comm_);
    for (int message = 1; message < size_; ++message) {
      MPI_Status status;
      const int code = MPI_Recv(in_.data(), count_, MPI_INT64_T, MPI_ANY_SOURCE, tag, comm_, &status);
      if (code != MPI_SUCCESS) return code;
      expect_equal(std::count(in_.begin(), in_.end(), base_ + status.MPI_SOURCE), count_);
    }
    return MPI_SUCCESS;
  }

  MPI_Comm comm_;
  int rank_;
  int size_;
  int root_;
  int count_;
  int kind_;
  std::int64_t base_;
  Values out_;
  Values in_;
  Values at_return_;
  int blocks_ = 0;
  std::function<std::int64_t(int)> expected_;
};

TEST(RandomDeaths, SurvivorsGetRightResultsAndRecover) {
  constexpr int steps_in_a_batch = 30;
  Random random = shared_random();
  const int victims = random.between(1, std::min(3, world_size() - 1));
  const std::chrono::microseconds first_death(random.below(30000));
  MPI_Comm comm = MPI_COMM_NULL;
  expect_success(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  if (random.permutation(world_size())[world_rank()] < victims) {
    die_after(first_death + std::chrono::microseconds(own_random().below(3000)));
  }

  for (int batch = 0;; ++batch) {
    std::optional<RandomStep> step;
    int good = 1;
    for (int number = 0; good && number < steps_in_a_batch; ++number) {
      good = step.emplace(comm, random.branch(batch).branch(number)).run();
    }
    if (!good) expect_success(MPIX_Comm_revoke(comm));
    if (MPIX_Comm_agree(comm, &good) != MPI_SUCCESS) good = 0;
    if (step) step->expect_no_late_write();
    expect(size_of(comm) >= world_size() - victims);
    if (good && size_of(comm) == world_size() - victims) break;
    if (good) continue;
    MPI_Comm smaller = MPI_COMM_NULL;
    expect_success(MPIX_Comm_shrink(comm, &smaller));
    expect_success(MPI_Comm_free(&comm));
    comm = smaller;
  }
  expect_success(MPI_Comm_free(&comm));
}

}  // namespace
}  // namespace mpi_test
