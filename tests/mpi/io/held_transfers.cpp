#include "io/held_transfers.hpp"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "support/await.hpp"

namespace mpi_test {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<Clock::time_point> release_time;
std::atomic<bool> releasing_on_sleep = false;
std::atomic<bool> arrived = false;
std::atomic<int> finished = 0;
sigset_t mask_of_arrival;

ssize_t transfer_when_released(long call, int file, const void* data, std::size_t size, off_t offset) {
  if (Clock::now() < release_time.load()) {
    ::pthread_sigmask(SIG_BLOCK, nullptr, &mask_of_arrival);
    arrived = true;
    await([] { return Clock::now() >= release_time.load(); }, "a transfer to be released");
  }
  const ssize_t result = ::syscall(call, file, data, size, offset);
  ++finished;
  return result;
}

}  // namespace

HeldTransfers::HeldTransfers() {
  arrived = false;
  release_time = Clock::time_point::max();
}

HeldTransfers::~HeldTransfers() { release(); }

void HeldTransfers::await_arrival() const {
  await([] { return arrived.load(); }, "a transfer to begin");
}

void HeldTransfers::release() const { release_time = Clock::time_point{}; }
void HeldTransfers::release_after(std::chrono::milliseconds delay) const { release_time = Clock::now() + delay; }
void HeldTransfers::release_on_sleep() const { releasing_on_sleep = true; }
bool HeldTransfers::blocked(int signal) const { return ::sigismember(&mask_of_arrival, signal) == 1; }

int finished_transfers() { return finished; }

#pragma GCC visibility push(default)

// These functions replace those of the C library.
ssize_t held_pread(int file, void* data, std::size_t size, off_t offset) __asm__("pread");
ssize_t held_pwrite(int file, const void* data, std::size_t size, off_t offset) __asm__("pwrite");
int releasing_ppoll(pollfd* files, nfds_t count, const timespec* limit, const sigset_t* mask) __asm__("ppoll");

ssize_t held_pread(int file, void* data, std::size_t size, off_t offset) {
  return transfer_when_released(SYS_pread64, file, data, size, offset);
}

ssize_t held_pwrite(int file, const void* data, std::size_t size, off_t offset) {
  return transfer_when_released(SYS_pwrite64, file, data, size, offset);
}

int releasing_ppoll(pollfd* files, nfds_t count, const timespec* limit, const sigset_t* mask) {
  if (releasing_on_sleep.exchange(false)) {
    release_time = Clock::time_point{};
    limit = nullptr;
  }
  timespec left = limit ? *limit : timespec{};  // The kernel changes it.
  return static_cast<int>(::syscall(SYS_ppoll, files, count, limit ? &left : nullptr, mask, _NSIG / 8));
}

#pragma GCC visibility pop

}  // namespace mpi_test
