#include "support.hpp"

#include <csignal>
#include <cstdlib>
#include <ctime>

namespace mpi_test {

void die() {
  std::raise(SIGKILL);
  std::abort();
}

void die_after(std::chrono::microseconds delay) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const std::chrono::nanoseconds time = delay + std::chrono::nanoseconds(1);  // Zero would disarm the timer.
  const itimerspec when{{}, {time.count() / std::nano::den, time.count() % std::nano::den}};
  timer_t timer{};
  expect(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &when, nullptr) == 0);
}

void kill_rank(int victim) {
  constexpr int tag = 32000;
  if (world_rank() != victim) {
    // The victim may have died by the time that the send completes.
    MPI_Send(nullptr, 0, MPI_BYTE, victim, tag, MPI_COMM_WORLD);
    return;
  }
  for (int rank = 0; rank < world_size(); ++rank) {
    // This fails for a rank that has been killed earlier.
    if (rank != victim) MPI_Recv(nullptr, 0, MPI_BYTE, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  die();
}

}  // namespace mpi_test
