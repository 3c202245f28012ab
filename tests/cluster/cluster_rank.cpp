// An MPI program for the tests across hosts: `cluster_rank SCENARIO`. Each begins with a message round the ring.
#include <mpi-ext.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <string_view>
#include <vector>

namespace {

int rank = 0;
int size = 0;

bool pass_round_the_ring() {
  int received = -1;
  const int left = (rank + size - 1) % size;
  MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &received, 1, MPI_INT, left, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  return received == left;
}

void say_ready() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  MPI_Get_processor_name(host.data(), &length);
  std::printf("ready %d %s %d\n", rank, host.data(), ::getpid());
  std::fflush(stdout);
}

/// Runs collectives until a file called "stop" exists, or for at least ten minutes.
void chatter() {
  for (int turn = 0, stop = 0; stop == 0 && turn < 6000; ++turn) {
    ::usleep(100'000);
    stop = ::access("stop", F_OK) == 0 ? 1 : 0;
    MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  }
}

/// Runs long sums until a file called "stop" exists, and shrinks after each failure. Returns false if a sum is wrong.
bool outlive_the_others() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  for (bool right = true;;) {
    ::usleep(10'000);
    MPI_Comm_size(comm, &size);
    std::vector<int> ones(100'000, 1);
    const bool summed = MPI_Allreduce(MPI_IN_PLACE, ones.data(), 100'000, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS;
    right &= !summed || std::ranges::count(ones, size) == std::ssize(ones);
    if (!summed) MPIX_Comm_revoke(comm);

    constexpr int succeeded = 1;
    constexpr int stop = 2;
    int flags = (summed ? succeeded : 0) | (::access("stop", F_OK) == 0 ? stop : 0);
    if (MPIX_Comm_agree(comm, &flags) != MPI_SUCCESS || (flags & succeeded) == 0) {
      MPI_Comm broken = comm;
      MPIX_Comm_shrink(broken, &comm);
      MPI_Comm_free(&broken);
    } else if ((flags & stop) != 0) {
      std::printf("%d of %d\n", rank, size);
      return right;
    }
  }
}

/// The message is far more than the sockets hold, and the receiver stops itself once it has sent the CTS.
bool send_to_a_stopped_rank() {
  std::vector<char> message(64 << 20, rank == 0 ? 'x' : '-');
  const int count = static_cast<int>(message.size());
  if (rank == 0) MPI_Send(message.data(), count, MPI_CHAR, size - 1, 1, MPI_COMM_WORLD);
  if (rank != size - 1) return true;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Irecv(message.data(), count, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &request);
  std::raise(SIGSTOP);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return std::ranges::count(message, 'x') == count;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const std::string_view scenario = argc > 1 ? argv[1] : "";
  bool right = pass_round_the_ring();
  if (scenario == "rest") MPI_Barrier(MPI_COMM_WORLD);
  say_ready();
  if (scenario == "chatter") chatter();
  if (scenario == "survive") right &= outlive_the_others();
  if (scenario == "stop-receiver") right &= send_to_a_stopped_rank();
  if (scenario == "rest") ::sleep(600);
  MPI_Finalize();
  return right ? 0 : 3;
}
