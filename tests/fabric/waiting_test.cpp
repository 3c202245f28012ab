// What a rank does while it waits on a provider that cannot wake it. The program defines `syscall` and `ppoll` in order
// to see Starling's calls of them.
#include <dlfcn.h>
#include <linux/membarrier.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdarg>
#include <thread>

#include "support/harness.hpp"

namespace {

struct Waits {
  int interruptions = 0;  ///< Of all the host's running ranks.
  int naps = 0;
  std::chrono::nanoseconds longest_nap{};
};
thread_local Waits waits;

}  // namespace

#pragma GCC visibility push(default)

extern "C" long syscall(long sysno, ...) noexcept {
  std::array<long, 6> words{};
  std::va_list arguments;
  va_start(arguments, sysno);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  if (sysno == SYS_membarrier && static_cast<int>(words[0]) == MEMBARRIER_CMD_GLOBAL_EXPEDITED) ++waits.interruptions;
  auto* real = reinterpret_cast<long (*)(long, ...)>(::dlsym(RTLD_NEXT, "syscall"));
  return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

extern "C" int ppoll(pollfd* fds, nfds_t nfds, const timespec* timeout, const sigset_t* ss) {
  if (timeout) {
    ++waits.naps;
    waits.longest_nap =
        std::max(waits.longest_nap, std::chrono::nanoseconds(timeout->tv_sec * std::nano::den + timeout->tv_nsec));
  }
  return reinterpret_cast<decltype(ppoll)*>(::dlsym(RTLD_NEXT, "ppoll"))(fds, nfds, timeout, ss);
}

#pragma GCC visibility pop

namespace mpi_test {
namespace {

TEST(FabricWaiting, PollsOftenAndInterruptsNobody) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 1) {
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    return;
  }
  waits = {};
  const double start = MPI_Wtime();
  MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  // The hang watchdog ends a sleep at most twice a second.
  expect(waits.interruptions <= 4 + 2 * (MPI_Wtime() - start));
  expect(waits.naps > 10);
  expect(waits.longest_nap <= std::chrono::microseconds(100));
}

}  // namespace
}  // namespace mpi_test
