// Accesses to on-node targets that are outside MPI, that come and go, or whose memory the kernel will not copy.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <numeric>
#include <thread>

#include "one_sided/random_program.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

/// The flavours whose memory an origin cannot map.
constexpr Flavour unmapped_flavours[] = {Flavour::create, Flavour::dynamic};

constexpr ProgramScale few_bytes = {.rounds = 24, .patches = 6, .least_bytes = 0, .most_bytes = 300};
constexpr ProgramScale many_bytes = {.rounds = 8, .patches = 2, .least_bytes = 10'000, .most_bytes = 300'000};

bool true_everywhere(bool here) {
  int all = here ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return all == 1;
}

bool ranks_can_copy() {
  const char* transport = std::getenv("STARLING_TRANSPORT");
  if (!on_starling() || world_size() == 1 || !on_one_node() || (transport && std::string_view(transport) != "auto")) {
    return false;
  }
  int word = 0;
  std::array<std::intptr_t, 2> where{::getpid(), reinterpret_cast<std::intptr_t>(&word)};
  MPI_Sendrecv_replace(where.data(), sizeof where, MPI_BYTE, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  int copy = 0;
  const iovec here{&copy, sizeof copy};
  const iovec there{reinterpret_cast<void*>(where[1]), sizeof word};
  return true_everywhere(::process_vm_readv(static_cast<pid_t>(where[0]), &here, 1, &there, 1, 0) == sizeof word);
}

/// Makes a system call of this process fail from now on, as a container's filter does.
bool forbid(std::uint32_t call) {
  std::array<sock_filter, 4> instructions{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{instructions.size(), instructions.data()};
  return true_everywhere(::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
                         ::prctl(PR_SET_SECCOMP, static_cast<unsigned long>(SECCOMP_MODE_FILTER), &filter) == 0);
}

/// Counters in shared memory, by which the ranks follow each other without calling MPI.
class Turns {
 public:
  Turns() {
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(window_, 0, &size, &unit, &counters_);
  }

  /// Each rank in turn makes its calls, once all the others have left MPI. They call `idle` meanwhile.
  void one_by_one(const std::function<void()>& calls, const std::function<void()>& idle) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (int origin = 0; origin < world_size(); ++origin) {
      meet(idle);
      if (origin == world_rank()) calls();
    }
    meet(idle);
  }

  void meet(const std::function<void()>& idle = std::this_thread::yield) {
    const std::atomic_ref arrivals(*counters_);
    ++arrivals;
    expected_ += members_.size;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (arrivals < expected_) {
      if (std::chrono::steady_clock::now() > deadline) fail("an access depends on a target that is outside MPI");
      idle();
    }
  }

 private:
  const Participants members_{Flavour::shared};
  const Window window_{members_, sizeof(int)};
  int* counters_ = nullptr;
  int expected_ = 0;
};

/// The pauses are about as long as an origin waits for its target. So origins withdraw their accesses before, during
/// and after the target's own work on them.
void come_and_go(Random& random) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(random.magnitude(60));
  while (std::chrono::steady_clock::now() < end) {
  }
  int found = 0;
  for (int polls = random.magnitude(30); polls >= 0; --polls) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
}

void run_programs_in_turns(const std::function<void()>& idle) {
  Random shared = shared_random();
  Turns turns;
  // The origins' buffers may be on a GPU, but a window there could need its target.
  const ProgramSetting setting{.schedule = [&](const auto& calls) { turns.one_by_one(calls, idle); },
                               .window_placement = Placement{}};
  for (const Flavour flavour : unmapped_flavours) {
    const Participants members(flavour);
    for (const ProgramScale scale : {few_bytes, many_bytes}) {
      run_random_program(members, every_synchronisation(), scale, shared.split(), setting);
    }
  }
}

void run_programs_with_targets_that_come_and_go() {
  Random own = own_random();
  run_programs_in_turns([&] { come_and_go(own); });
}

class OneSidedBusyTarget : public testing::Test {
  void SetUp() override {
    if (!ranks_can_copy()) GTEST_SKIP() << "needs several ranks on one host, with process_vm_readv between them";
  }
};

TEST_F(OneSidedBusyTarget, RandomProgramsNeedNothingOfTheirTargets) { run_programs_in_turns(std::this_thread::yield); }

TEST_F(OneSidedBusyTarget, RandomProgramsRaceWithTargetsThatComeAndGo) { run_programs_with_targets_that_come_and_go(); }

/// The memory is read-only, so the kernel would refuse a store, and the access would then need its target.
TEST_F(OneSidedBusyTarget, ACompareAndSwapThatFailsStoresNothing) {
  Turns turns;
  void* zero = ::mmap(nullptr, sizeof(int), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(zero, sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  const auto swap = [&] {
    const int one = 1;
    int before = -1;
    MPI_Compare_and_swap(&one, &one, &before, MPI_INT, next_rank(), 0, window);
    MPI_Win_flush(next_rank(), window);
    expect_equal(before, 0);
  };
  turns.one_by_one(swap, std::this_thread::yield);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  ::munmap(zero, sizeof(int));
}

/// An accumulate that is lost, repeated or out of order shows in the values that are fetched.
void count_while_the_target_comes_and_goes(Turns& turns, const Participants& members, const Window& window) {
  Random own = own_random();
  const int one = 1;
  std::vector<int> fetched(5000);
  MPI_Win_lock_all(0, window);
  for (std::size_t turn = 0; turn < fetched.size() && members.rank != 0; ++turn) {
    MPI_Fetch_and_op(&one, &fetched[turn], MPI_INT, 0, window.at(0), MPI_SUM, window);
    if (own.one_in(4)) MPI_Win_flush(0, window);
  }
  MPI_Win_unlock_all(window);
  turns.meet([&] { come_and_go(own); });
  window.settle();
  if (members.rank == 0) return expect_equal(window.load<int>(), std::ssize(fetched) * (members.size - 1));
  expect(std::adjacent_find(fetched.begin(), fetched.end(), std::greater_equal()) == fetched.end());
}

TEST_F(OneSidedBusyTarget, EachAccumulateIsAppliedOnceAndInOrder) {
  Turns turns;
  for (const Flavour flavour : unmapped_flavours) {
    const Participants members(flavour);
    count_while_the_target_comes_and_goes(turns, members, Window(members, sizeof(int)));
  }
}

TEST_F(OneSidedBusyTarget, AFullRingHoldsUpNoAccess) {
  constexpr int messages = 3000;
  Turns turns;
  const Participants members(Flavour::create);
  const Window window(members, sizeof(int));
  const int target = members.next();
  std::vector<MPI_Request> sends(messages);
  MPI_Win_lock_all(0, window);
  const auto calls = [&] {
    for (MPI_Request& send : sends) MPI_Isend(nullptr, 0, MPI_INT, target, 0, members.comm, &send);
    for (int given = 1, taken = 0; given <= messages; ++given) {
      MPI_Put(&given, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window);
      MPI_Win_flush(target, window);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Rget(&taken, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window, &request);
      for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      expect_equal(taken, given);
    }
  };
  turns.one_by_one(calls, std::this_thread::yield);
  MPI_Win_unlock_all(window);
  for (int message = 0; message < messages; ++message) {
    MPI_Recv(nullptr, 0, MPI_INT, members.previous(), 0, members.comm, MPI_STATUS_IGNORE);
  }
  MPI_Waitall(messages, sends.data(), MPI_STATUSES_IGNORE);
}

/// The first element is in memory from MPI_Alloc_mem, which an origin maps, and the second in memory that it cannot.
TEST_F(OneSidedBusyTarget, AttachedMemoryOfBothKindsIsCheckedAndUpdatedInOrder) {
  Turns turns;
  const Participants members(Flavour::dynamic);
  const Window window(members, sizeof(int));
  int* allocated = nullptr;
  MPI_Alloc_mem(2 * sizeof(int), MPI_INFO_NULL, &allocated);
  std::fill_n(allocated, 2, 0);
  MPI_Win_attach(window, allocated, sizeof(int));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const int target = members.next();
  std::array<MPI_Aint, 2> places{0, window.at(target)};
  MPI_Get_address(allocated, places.data());
  MPI_Sendrecv_replace(places.data(), 1, MPI_AINT, members.previous(), 0, target, 0, members.comm, MPI_STATUS_IGNORE);
  MPI_Datatype both = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(2, 1, places.data(), MPI_INT, &both);
  MPI_Type_commit(&both);

  const auto calls = [&] {
    const std::array values{5, 6, 7};
    int fetched = 0;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
    MPI_Accumulate(values.data(), 2, MPI_INT, target, 0, 1, both, MPI_REPLACE, window);
    MPI_Fetch_and_op(&values[2], &fetched, MPI_INT, target, places[0], MPI_SUM, window);
    expect_equal({MPI_Win_flush(target, window), fetched}, {MPI_SUCCESS, 5});
    MPI_Put(values.data(), 2, MPI_INT, target, places[0], 2, MPI_INT, window);
    expect_class(MPI_Win_unlock(target, window), MPI_ERR_RMA_RANGE);
  };
  turns.one_by_one(calls, std::this_thread::yield);
  window.settle();
  expect_equal({allocated[0], allocated[1], window.load<int>()}, {12, 0, 6});
  MPI_Type_free(&both);
  MPI_Win_detach(window, allocated);
  MPI_Free_mem(allocated);
}

constexpr const char* cannot_forbid = "needs a seccomp filter, and process_vm_readv until then";

TEST(ForbiddenCopies, FromTheStartTheTargetsServeEveryAccess) {
  if (!ranks_can_copy() || !forbid(SYS_process_vm_readv) || !forbid(SYS_process_vm_writev)) {
    GTEST_SKIP() << cannot_forbid;
  }
  run_programs_with_targets_that_come_and_go();
}

/// Only writing is forbidden, so an origin finds out halfway through an accumulate, which it has to leave undone.
TEST(ForbiddenCopies, LaterTheOriginsSleepUntilTheirTargetServesThem) {
  if (!ranks_can_copy() || !forbid(SYS_process_vm_writev)) GTEST_SKIP() << cannot_forbid;
  Turns turns;
  const Participants members(Flavour::create);
  const Window window(members, sizeof(int));
  const std::vector<Process> processes = processes_of(members.comm);
  MPI_Win_lock_all(0, window);
  turns.meet();
  const int one = 1;
  if (members.rank == 0) await_asleep(processes);
  if (members.rank != 0) MPI_Accumulate(&one, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, MPI_SUM, window);
  MPI_Win_unlock_all(window);
  window.settle();
  if (members.rank == 0) expect_equal(window.load<int>(), members.size - 1);

  count_while_the_target_comes_and_goes(turns, members, Window(members, sizeof(int)));
  run_programs_with_targets_that_come_and_go();
}

}  // namespace
}  // namespace mpi_test
