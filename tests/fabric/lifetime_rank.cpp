// Each of two ranks runs the scenario that its argument names, and fails with a line that says what did not hold.
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <thread>

#include "fabric_stand_in.hpp"

namespace {

using fabric_stand_in::counters;

constexpr int size = 64 * 1024;  ///< This is whole pages, and too long to be sent eagerly.

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "it is not true that %s\n", what);
  std::_Exit(1);
}

char* map_pairs(int pairs = 1) {
  return static_cast<char*>(
      ::mmap(nullptr, pairs * 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

int other_rank(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return 1 - rank;
}

/// Returns how many registrations that made.
std::int64_t exchange(char* pair, MPI_Comm comm = MPI_COMM_WORLD) {
  const std::int64_t before = counters().registrations;
  const int peer = other_rank(comm);
  MPI_Sendrecv(pair, size, MPI_BYTE, peer, 0, pair + size, size, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
  return counters().registrations - before;
}

bool has_userfaultfd() {
  return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/fd"), [](const auto& entry) {
    std::error_code ignored;
    return std::filesystem::read_symlink(entry, ignored) == "anon_inode:[userfaultfd]";
  });
}

bool holds_in_a_child(const auto& condition) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(20);
    ::_exit(condition() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

void use_sessions_in_turn() {
  char* pair = map_pairs();
  for (int turn = 0; turn < 3; ++turn) {
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "lifetime", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    static const bool caches = has_userfaultfd();
    const std::int64_t pinned = counters().pinned_bytes;
    require(exchange(pair, comm) == 2, "each session registers the buffers anew");
    require(!caches || exchange(pair, comm) == 0, "each session caches them");
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    require(counters().pinned_bytes == pinned, "finalising unpins the buffers");
    ::madvise(pair, 2 * size, MADV_DONTNEED);  // This would wait for ever if the mapping were still watched.
    fabric_stand_in::note_new_pages(pair, 2 * size);
  }
}

/// The other thread keeps the monitor's thread busy, and so often inside its lock.
void fork_twice_over() {
  char* pair = map_pairs();
  exchange(pair);
  require(holds_in_a_child([] { return !has_userfaultfd(); }), "a child closes the monitor's descriptor");
  std::atomic<bool> done = false;
  std::thread discarder([&] {
    while (!done) ::madvise(pair, 1, MADV_DONTNEED);
  });
  for (int time = 0; time < 25; ++time) {
    require(holds_in_a_child([] { return holds_in_a_child([] { return true; }); }), "a child can fork");
  }
  done = true;
  discarder.join();
}

void read_buffers_in_a_child() {
  char* pair = map_pairs();
  std::fill_n(pair, size, 'x');
  exchange(pair);
  MPI_Barrier(MPI_COMM_WORLD);
  require(holds_in_a_child([&] { return std::count(pair, pair + 2 * size, 'x') == 2 * size; }),
          "a child can read the buffers of finished messages");
}

/// The control group allows 2 MiB.
void fill_the_cache() {
  constexpr int pairs = 8;
  char* buffers = map_pairs(pairs);
  const std::int64_t before = counters().pinned_bytes;
  for (int pair = 0; pair < pairs; ++pair) exchange(buffers + pair * 2 * size);
  require(counters().pinned_bytes - before <= (2 << 20) / 2 / 4, "a rank pins at most a quarter of its share");
}

/// The timeout is 1 s.
void compute_after_the_first_send() {
  int value = other_rank(MPI_COMM_WORLD);
  if (value == 1) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    std::this_thread::sleep_for(std::chrono::milliseconds(1200));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  require(value == 1, "the message arrives");
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view scenario = argc > 1 ? argv[1] : "";
  if (scenario == "sessions") {
    use_sessions_in_turn();
    return 0;
  }
  MPI_Init(&argc, &argv);
  if (scenario == "fork_twice") {
    fork_twice_over();
  } else if (scenario == "read_in_child") {
    read_buffers_in_a_child();
  } else if (scenario == "fill") {
    fill_the_cache();
  } else if (scenario == "compute") {
    compute_after_the_first_send();
  } else {
    require(scenario == "pthread_exit", "there is such a scenario");
    exchange(map_pairs());
    MPI_Finalize();
    ::pthread_exit(nullptr);
  }
  MPI_Finalize();
}
