// Spawning and connecting while ranks die. A spawned process runs the same test as its parents.
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "support.hpp"

namespace mpi_test::spawning {
namespace {

using std::chrono::microseconds;

/// A root sets this to have its children killed, so many microseconds after they have been loaded.
constexpr const char* fuse_variable = "MPI_TEST_FUSE";

bool light_inherited_fuse() noexcept {
  const char* fuse = std::getenv(fuse_variable);
  // The children's process ids spread their deaths out.
  if (fuse) die_after(microseconds(std::strtol(fuse, nullptr, 10) + ::getpid() % 4 * 1500));
  ::unsetenv(fuse_variable);
  return fuse != nullptr;
}

bool doomed = light_inherited_fuse();

MPI_Comm parent_or_null() {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
  return parent;
}

int spawn_this_test(int count, MPI_Comm parents, MPI_Comm& both) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::string filter = std::string("--gtest_filter=") + test.test_suite_name() + '.' + test.name();
  std::array<char*, 2> arguments{filter.data()};
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  return MPI_Comm_spawn(program.c_str(), arguments.data(), count, MPI_INFO_NULL, 0, parents, &both,
                        MPI_ERRCODES_IGNORE);
}

/// Only a fault may be the cause of an error.
bool worked(int code, Where where = Where::current()) {
  MPI_Error_class(code, &code);
  expect(code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED || code == MPI_ERR_SPAWN,
         where);
  return code == MPI_SUCCESS;
}

bool true_everywhere(MPI_Comm comm, bool condition) {
  int flag = condition;
  return worked(MPIX_Comm_agree(comm, &flag)) && flag != 0;
}

/// Gives every rank MPI_COMM_NULL if any has failed. Each agreement tells one group about the other.
MPI_Comm merged(MPI_Comm both) {
  MPI_Comm whole = MPI_COMM_NULL;
  // Neither group is high, so their order is arbitrary, and at times a child is the next root.
  const bool mine = worked(MPI_Intercomm_merge(both, 0, &whole));
  const bool theirs = true_everywhere(both, mine);
  if (!true_everywhere(both, mine && theirs) && mine) MPI_Comm_free(&whole);
  MPI_Comm_free(&both);
  return whole;
}

MPI_Comm replaced(MPI_Comm broken) {
  MPI_Comm whole = MPI_COMM_NULL;
  while (whole == MPI_COMM_NULL) {
    MPI_Comm survivors = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    expect_success(MPIX_Comm_shrink(broken, &survivors));
    const int dead = size_of(broken) - size_of(survivors);
    expect(dead > 0);
    const bool mine = worked(spawn_this_test(dead, survivors, both));
    ::unsetenv(fuse_variable);
    if (true_everywhere(survivors, mine)) {
      whole = merged(both);
    } else if (mine) {
      MPI_Comm_free(&both);
    }
    MPI_Comm_free(&survivors);
  }
  MPI_Comm_free(&broken);
  return whole;
}

/// A message to every rank, and one that is long enough for a rendezvous. Whatever succeeds must be right.
bool work(MPI_Comm comm) {
  const int rank = rank_in(comm);
  const int size = size_of(comm);
  const std::vector<int> own(40'000, rank);
  std::vector<int> others(own.size(), -1);
  if (!worked(MPI_Alltoall(own.data(), 1, MPI_INT, others.data(), 1, MPI_INT, comm))) return false;
  for (int each = 0; each < size; ++each) expect_equal(others[each], each);
  const int count = static_cast<int>(own.size());
  if (!worked(MPI_Sendrecv(own.data(), count, MPI_INT, (rank + 1) % size, 0, others.data(), count, MPI_INT,
                           (rank + size - 1) % size, 0, comm, MPI_STATUS_IGNORE))) {
    return false;
  }
  expect_equal(others, std::vector<int>(count, (rank + size - 1) % size));
  return true;
}

/// One rank dies soon. Another, often the root of the spawn, may follow during the recovery, and so may the children.
void light_fuses(MPI_Comm comm, int generation) {
  Random random = shared_random().branch(generation);
  const int first = random.below(size_of(comm));
  const int root = first == 0 ? 1 : 0;
  const int second = random.pick(std::array{-1, root, root, random.below(size_of(comm))});
  const microseconds soon(random.below(1000));
  const microseconds later(random.magnitude(60'000));
  const int childrens = random.one_in(2) ? random.magnitude(30'000) : -1;
  const int rank = rank_in(comm);
  if (rank == first || rank == second) {
    doomed = true;
    die_after(rank == first ? soon : soon + later);
  }
  if (rank == root && childrens >= 0) ::setenv(fuse_variable, std::to_string(childrens).c_str(), 1);
}

TEST(Replacing, TheDeadAnyNumberOfTimes) {
  constexpr int generations = 6;
  MPI_Comm comm = parent_or_null();
  if (comm == MPI_COMM_NULL) {
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  } else if (comm = merged(comm); comm == MPI_COMM_NULL) {
    return;
  }
  const int size = size_of(comm);
  for (int generation = 0;;) {
    // This finds the generation, which a child does not know, and whether any rank has yet to die.
    std::array<int, 2> highest{generation, doomed};
    const bool good = work(comm) && worked(MPI_Allreduce(MPI_IN_PLACE, highest.data(), 2, MPI_INT, MPI_MAX, comm));
    if (!good) MPIX_Comm_revoke(comm);
    if (!true_everywhere(comm, good)) {
      comm = replaced(comm);
      expect_equal(size_of(comm), size);
    } else if (highest[1] == 0) {
      if (highest[0] == generations) break;
      generation = highest[0] + 1;
      light_fuses(comm, generation);
    }
  }
  expect_success(MPI_Comm_disconnect(&comm));
}

TEST(Spawning, FailsIfAParentIsDead) {
  expect(parent_or_null() == MPI_COMM_NULL);
  kill_rank(shared_random().below(world_size()));
  expect_class(MPI_Barrier(MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
  MPI_Comm both = MPI_COMM_NULL;
  expect_class(spawn_this_test(1, MPI_COMM_WORLD, both), MPIX_ERR_PROC_FAILED);
}

TEST(Spawning, FailsIfTheProgramNeverInitializes) {
  for (const char* program : {"true", "false", "there is no such program"}) {
    MPI_Comm both = MPI_COMM_NULL;
    expect_class(
        MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &both, MPI_ERRCODES_IGNORE),
        MPI_ERR_SPAWN);
  }
}

TEST(Spawning, AnAcceptEndsWhenAnyMemberDies) {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  expect_success(MPI_Open_port(MPI_INFO_NULL, port.data()));
  for (const int victim : {world_size() - 1, 0}) {
    MPI_Comm survivors = MPI_COMM_NULL;
    MPI_Comm both = MPI_COMM_NULL;
    expect_success(MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors));
    if (world_rank() == victim) die_after(microseconds(20'000));
    expect_class(MPI_Comm_accept(port.data(), MPI_INFO_NULL, 0, survivors, &both), MPIX_ERR_PROC_FAILED);
    MPI_Comm_free(&survivors);
  }
}

TEST(Spawning, AConnectEndsWhenItsCommunicatorIsRevoked) {
  std::array<char, MPI_MAX_PORT_NAME> port{};
  expect_success(MPI_Open_port(MPI_INFO_NULL, port.data()));
  ::setenv("STARLING_CONNECT_TIMEOUT", "0", 1);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  if (world_rank() == 1) {
    ::usleep(20'000);
    MPIX_Comm_revoke(comm);
  }
  expect_class(MPI_Comm_connect(port.data(), MPI_INFO_NULL, 0, comm, &both), MPIX_ERR_REVOKED);
  MPI_Comm_free(&comm);
}

/// The halves of the world connect again and again, until a rank dies in the middle.
TEST(Replacing, ConnectionsEndWithAnErrorOrWork) {
  Random random = shared_random();
  std::array<char, MPI_MAX_PORT_NAME> port{};
  if (world_rank() == 0) expect_success(MPI_Open_port(MPI_INFO_NULL, port.data()));
  expect_success(MPI_Bcast(port.data(), MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD));
  const bool serves = world_rank() % 2 == 0;
  MPI_Comm half = MPI_COMM_NULL;
  expect_success(MPI_Comm_split(MPI_COMM_WORLD, serves, 0, &half));
  expect(true_everywhere(MPI_COMM_WORLD, true));
  // A client that dies before it has connected leaves the server waiting for the next, so only servers die here.
  const int victim = 2 * random.below((world_size() + 1) / 2);
  if (world_rank() == victim) die_after(microseconds(random.below(20'000)));
  for (int code = MPI_SUCCESS; code == MPI_SUCCESS;) {
    MPI_Comm both = MPI_COMM_NULL;
    code = (serves ? MPI_Comm_accept : MPI_Comm_connect)(port.data(), MPI_INFO_NULL, 0, half, &both);
    MPI_Error_class(code, &code);
    expect(code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED || code == MPI_ERR_PORT);
    if (code == MPI_SUCCESS) {
      expect_equal(local_members(both).size() + remote_members(both).size(), world_size());
      MPI_Comm_free(&both);
    }
  }
  if (world_rank() == 0) MPI_Close_port(port.data());
  MPI_Comm_free(&half);
}

}  // namespace
}  // namespace mpi_test::spawning
