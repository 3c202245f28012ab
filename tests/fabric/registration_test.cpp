// How often users' buffers are registered, and that no registration outlives its pages. Each rank sends to the next.
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "fabric_stand_in.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

using fabric_stand_in::counters;

constexpr int size = 64 * 1024;  ///< This is whole pages, and too long to be sent eagerly.

unsigned char* map_pages(void* at, std::size_t length, int flags = MAP_PRIVATE | MAP_ANONYMOUS, int file = -1) {
  void* pages = ::mmap(at, length, PROT_READ | PROT_WRITE, flags | (at ? MAP_FIXED : 0), file, 0);
  expect(pages != MAP_FAILED);
  return static_cast<unsigned char*>(pages);
}

/// Whether the kernel can report changes to a mapping, without which nothing of the host's is cached.
bool kernel_can_watch(int flags) {
  constexpr int user_mode_faults_only = 1;
  auto events = static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC | user_mode_faults_only));
  if (events < 0) events = static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC));
  unsigned char* pages = map_pages(nullptr, size, flags | MAP_ANONYMOUS);
  uffdio_api api{UFFD_API, 0, 0};
  uffdio_register request{{reinterpret_cast<std::uintptr_t>(pages), size}, UFFDIO_REGISTER_MODE_WP, 0};
  const bool can = ::ioctl(events, UFFDIO_API, &api) == 0 && ::ioctl(events, UFFDIO_REGISTER, &request) == 0;
  ::close(events);
  ::munmap(pages, size);
  return can;
}

#define NEEDS_USERFAULTFD(flags) \
  if (!kernel_can_watch(flags)) GTEST_SKIP() << "this needs a userfaultfd that can watch such memory"

/// Sends new data from the first `size` bytes and receives into the next. Returns how many registrations that made.
std::int64_t exchange(unsigned char* buffers) {
  static unsigned char round = 0;
  ++round;
  const std::int64_t before = counters().registrations;
  std::memset(buffers, round + world_rank(), size);
  MPI_Sendrecv(buffers, size, MPI_BYTE, next_rank(), 0, buffers + size, size, MPI_BYTE, previous_rank(), 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const auto expected = static_cast<unsigned char>(round + previous_rank());
  expect_equal(std::count(buffers + size, buffers + 2 * size, expected), size);
  return counters().registrations - before;
}

/// After `replace` has put other pages behind the buffers, both are registered again, once.
void expect_registered_anew_after(const auto& replace) {
  unsigned char* buffers = map_pages(nullptr, 2 * size);
  expect_equal(exchange(buffers), 2);
  for (int time = 0; time < 3; ++time) {
    replace(buffers);
    fabric_stand_in::note_new_pages(buffers, 2 * size);
    expect_equal(exchange(buffers), 2);
    expect_equal(exchange(buffers), 0);
  }
  ::munmap(buffers, 2 * size);
}

TEST(Registration, AThousandSendsFromOneBufferRegisterItOnce) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  Bytes buffer(size);
  const fabric_stand_in::Counters before = counters();
  for (int send = 0; send < 1000; ++send) {
    if (world_rank() == 0) MPI_Send(buffer.data(), size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    if (world_rank() == 1) MPI_Recv(buffer.data(), size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  expect_equal(counters().registrations - before.registrations, 1);
  expect_equal(counters().bytes_read - before.bytes_read, world_rank() == 1 ? 1000 * size : 0);
}

TEST(Registration, IsMadeAnewForMemoryThatIsMappedAgain) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  expect_registered_anew_after([](unsigned char* buffers) {
    ::munmap(buffers, 2 * size);
    map_pages(buffers, 2 * size);
  });
  expect_registered_anew_after([](unsigned char* buffers) { map_pages(buffers, 2 * size); });
  expect_registered_anew_after(
      [](unsigned char* buffers) { std::thread([buffers] { map_pages(buffers, 2 * size); }).join(); });
}

TEST(Registration, IsMadeAnewIfOnePageIsDiscarded) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  expect_registered_anew_after([](unsigned char* buffers) {
    for (unsigned char* buffer : {buffers, buffers + size}) ::madvise(buffer, 1, MADV_DONTNEED);
  });
}

TEST(Registration, IsMadeAnewAfterMoreChangesThanAreRecorded) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  expect_registered_anew_after([](unsigned char* buffers) {
    for (int time = 0; time < 200; ++time) ::madvise(buffers, 1, MADV_DONTNEED);
    ::madvise(buffers + size, 1, MADV_DONTNEED);
  });
}

TEST(Registration, LeavesAMappingFreeToMove) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  unsigned char* mapping = map_pages(nullptr, 4 * size);
  unsigned char* elsewhere = map_pages(nullptr, 8 * size);
  expect_equal(exchange(mapping + size), 2);
  expect(::mremap(mapping, 4 * size, 8 * size, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
  map_pages(mapping, 4 * size);
  fabric_stand_in::note_new_pages(mapping, 4 * size);
  expect_equal(exchange(mapping + size), 2);
  ::munmap(mapping, 4 * size);
  ::munmap(elsewhere, 8 * size);
}

TEST(Registration, IsMadeAnewAfterAFork) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  expect_registered_anew_after([](unsigned char* buffers) {
    const pid_t child = ::fork();
    if (child == 0) ::_exit(::munmap(buffers, 2 * size));  // The child has no thread to report that to.
    int status = -1;
    ::waitpid(child, &status, 0);
    expect_equal(status, 0);
  });
}

TEST(Registration, IsNeverKeptForAFileWhoseOwnerCouldDropItsPages) {
  const int file = ::memfd_create("buffers", MFD_CLOEXEC);
  expect(::ftruncate(file, 2 * size) == 0);
  unsigned char* buffers = map_pages(nullptr, 2 * size, MAP_SHARED, file);
  expect_equal(exchange(buffers), 2);
  expect(::fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, 2 * size) == 0);
  fabric_stand_in::note_new_pages(buffers, 2 * size);
  expect_equal(exchange(buffers), 2);
  ::munmap(buffers, 2 * size);
  ::close(file);
}

TEST(Registration, IsKeptForAllocatedMemoryUntilItsPagesGoBack) {
  NEEDS_USERFAULTFD(MAP_SHARED);
  constexpr int enough_to_be_returned = 80 << 20;
  for (int time = 0; time < 2; ++time) {
    unsigned char* block = nullptr;
    MPI_Alloc_mem(enough_to_be_returned, MPI_INFO_NULL, static_cast<void*>(&block));
    expect_equal(exchange(block + size), 2);
    expect_equal(exchange(block + size), 0);
    MPI_Free_mem(block);
    fabric_stand_in::note_new_pages(block, enough_to_be_returned);
  }
}

TEST(Registration, UnpinsMemoryThatHasBeenFreed) {
  NEEDS_USERFAULTFD(MAP_PRIVATE);
  unsigned char* buffers = map_pages(nullptr, 2 * size);
  exchange(buffers);
  const std::int64_t pinned = counters().pinned_bytes;
  ::munmap(buffers, 2 * size);
  await(
      [&] {
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        return counters().pinned_bytes <= pinned - 2 * size;
      },
      "the buffers to be unpinned");
}

/// The stand-in's limit leaves room for only a few buffers beside Starling's own 4 MiB.
TEST(RegistrationUnderALimit, GivesWayToNewBuffers) {
  constexpr int pairs = 20;
  unsigned char* buffers = map_pages(nullptr, pairs * 2 * size);
  const std::int64_t before = counters().bytes_read;
  for (int pair = 0; pair < pairs; ++pair) exchange(buffers + pair * 2 * size);
  expect_equal(counters().bytes_read - before, pairs * size);
  ::munmap(buffers, pairs * 2 * size);
}

TEST(Registration, KeepsAtMostAQuarterOfTheLockableMemory) {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  constexpr int pairs = 40;
  unsigned char* buffers = map_pages(nullptr, pairs * 2 * size);
  for (int pair = 0; pair < pairs; ++pair) exchange(buffers + pair * 2 * size);
  constexpr std::int64_t packet_buffers = 4 << 20;
  expect(static_cast<rlim_t>(counters().pinned_bytes - packet_buffers) <= limit.rlim_cur / 4);
  ::munmap(buffers, pairs * 2 * size);
}

}  // namespace
}  // namespace mpi_test
