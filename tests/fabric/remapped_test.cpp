// Long messages from and to addresses whose pages keep changing. This asks nothing of the stand-in, and is meant for an
// adapter that really pins pages, where a stale registration gives old data.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "support/harness.hpp"

namespace mpi_test {
namespace {

TEST(Remapped, BuffersCarryTheirNewData) {
  constexpr int length = 64 * 1024;
  const auto map = [](void* at) {
    return ::mmap(at, 2 * length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
  };
  auto* buffers = static_cast<unsigned char*>(map(nullptr));
  for (int round = 1; round <= 12; ++round) {
    if (round % 4 == 1) expect(map(buffers) == buffers);
    if (round % 4 == 2) expect(::madvise(buffers, 2 * length, MADV_DONTNEED) == 0);
    if (round % 4 == 3) {
      const pid_t child = ::fork();
      if (child == 0) ::_exit(0);
      expect_equal(::waitpid(child, nullptr, 0), child);
    }
    std::memset(buffers, round, length);
    MPI_Sendrecv(buffers, length, MPI_BYTE, next_rank(), 0, buffers + length, length, MPI_BYTE, previous_rank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    expect_equal(std::count(buffers + length, buffers + 2 * length, round), length);
  }
  ::munmap(buffers, 2 * length);
}

}  // namespace
}  // namespace mpi_test
