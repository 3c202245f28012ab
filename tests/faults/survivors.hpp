// Rounds in each of which a timer kills one rank, and the survivors then go on without it.
#pragma once

#include <mpi-ext.h>

#include "support.hpp"

namespace mpi_test {

/// True if the call has met a failure. Any other error fails the test.
inline bool met_failure(int code, Where where = Where::current()) {
  if (code != MPI_SUCCESS) expect_class(code, MPIX_ERR_PROC_FAILED, where);
  return code != MPI_SUCCESS;
}

class Survivors {
 public:
  Survivors() { expect_success(MPI_Comm_dup(MPI_COMM_WORLD, &comm_)); }
  Survivors(const Survivors&) = delete;
  Survivors& operator=(const Survivors&) = delete;
  ~Survivors() { expect_success(MPI_Comm_free(&comm_)); }

  [[nodiscard]] MPI_Comm comm() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_in(comm_); }
  [[nodiscard]] int size() const { return size_of(comm_); }

  /// Returns once every survivor has called it.
  void meet() const {
    int flag = 1;
    met_failure(MPIX_Comm_agree(comm_, &flag));
  }

  /// Returns the rank that is soon to die. It is often the first, whose memory has most that the others use.
  int choose_victim(Random& shared) const {
    const int victim = shared.one_in(3) ? 0 : shared.below(size());
    const std::chrono::microseconds delay(shared.below(20'000));
    meet();
    if (victim == rank()) die_after(delay);
    return victim;
  }

  void shrink() {
    const int before = size();
    while (size() == before) {
      MPI_Comm smaller = MPI_COMM_NULL;
      expect_success(MPIX_Comm_shrink(comm_, &smaller));
      expect_success(MPI_Comm_free(&comm_));
      comm_ = smaller;
    }
    expect_equal(size(), before - 1);
  }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace mpi_test
