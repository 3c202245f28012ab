// Agreement, shrinking, the constructors and finalising, when ranks die. These need at least four ranks.
#include <array>
#include <chrono>

#include "recovery_support.hpp"

namespace mpi_test {
namespace {

int random_victim() { return shared_random().below(world_size()); }

/// Kills up to half of the ranks, each at a random moment of the next few milliseconds.
void schedule_random_deaths() {
  Random random = shared_random();
  std::vector<int> victims(random.between(1, world_size() / 2));
  for (int& victim : victims) victim = random.one_in(2) ? random.below(2) : random.below(world_size());
  int flag = 0;
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);  // The first death may come before the last rank has returned.
  if (std::ranges::count(victims, world_rank()) > 0) die_after(std::chrono::microseconds(own_random().below(4000)));
}

void expect_same_at_survivors(int value) {
  for (const int own : {value, ~value}) {
    int flag = own;
    const int code = MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    expect(code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED);
    expect_equal(flag, own);
  }
}

TEST(Recovery, AnAgreementFailsEverywhereUntilAllHaveAcknowledged) {
  const int victim = random_victim();
  const int laggard = (victim + 1) % world_size();
  kill_rank(victim);
  const std::vector<int> survivors = world_ranks_where([&](int rank) { return rank != victim; });
  const auto agree = [&] {
    int flag = ~(1 << world_rank());
    const int code = MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
    expect_equal(flag, flag_of(survivors));
    return code;
  };
  expect_equal(agree(), MPIX_ERR_PROC_FAILED);
  expect_equal(failed_in(MPI_COMM_WORLD), {victim});
  int count = -1;
  expect_success(MPIX_Comm_ack_failed(MPI_COMM_WORLD, world_rank() == laggard ? 0 : 9, &count));
  expect_equal(count, world_rank() == laggard ? 0 : 1);
  expect_equal(agree(), MPIX_ERR_PROC_FAILED);
  expect_success(MPIX_Comm_failure_ack(MPI_COMM_WORLD));
  MPI_Group acknowledged;
  expect_success(MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &acknowledged));
  expect_equal(group_members(acknowledged), {victim});
  MPI_Group_free(&acknowledged);
  expect_success(agree());
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

TEST(Recovery, ChildrenMatchAfterRanksHaveMadeDifferentNumbersOfThem) {
  const int victim = random_victim();
  kill_rank(victim);
  for (int i = 0; i < world_rank(); ++i) {
    MPI_Comm extra = duplicate_of(MPI_COMM_WORLD);
    MPI_Comm_free(&extra);
  }
  MPI_Comm survivors = shrunk(MPI_COMM_WORLD);
  expect_equal(local_members(survivors), world_ranks_where([&](int rank) { return rank != victim; }));
  expect_sum_works(survivors);
  MPI_Comm copy = duplicate_of(MPI_COMM_WORLD);
  MPI_Comm again = shrunk(copy);
  expect_sum_works(again);
  for (MPI_Comm* comm : {&survivors, &again}) MPI_Comm_free(comm);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_disconnect(&copy);
}

TEST(Recovery, AnIntercommunicatorIsShrunkAndMerged) {
  MPI_Comm inter = between_halves();
  const int victim = random_victim();
  kill_rank(victim);
  MPI_Comm made;
  // A merge needs only the remote group's values, so it may succeed in the victim's own group.
  if (const int code = MPI_Intercomm_merge(inter, 0, &made); code == MPI_SUCCESS && world_rank() % 2 == victim % 2) {
    expect_success(MPI_Comm_free(&made));
  } else {
    expect_equal(code, MPIX_ERR_PROC_FAILED);
  }
  expect_equal(MPI_Comm_split(inter, 0, 0, &made), MPIX_ERR_PROC_FAILED);
  const std::vector<int> remote =
      world_ranks_where([&](int rank) { return rank != victim && rank % 2 != world_rank() % 2; });
  int flag = ~(1 << world_rank());
  MPI_Request request;
  expect_success(MPIX_Comm_iagree(inter, &flag, &request));
  expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_equal(flag, flag_of(remote));
  expect_equal(failed_in(inter), {victim});
  MPI_Comm survivors = shrunk(inter);
  expect_equal(remote_members(survivors), remote);
  expect_success(MPI_Intercomm_merge(survivors, 0, &made));
  expect_sum_works(made);
  for (MPI_Comm* comm : {&inter, &survivors, &made}) expect_success(MPI_Comm_free(comm));
}

TEST(Recovery, NothingIsLeftOfAnIntercommunicatorWithoutARemoteGroup) {
  MPI_Comm inter = between_halves();
  for (int victim = 1; victim < world_size(); victim += 2) kill_rank(victim);
  expect_equal(shrunk(inter), MPI_COMM_NULL);
  MPI_Comm made;
  MPI_Request request;
  expect_success(MPIX_Comm_ishrink(inter, &made, &request));
  expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_success(MPI_Comm_free(&inter));
}

TEST(Recovery, BothGroupsLearnOfADeathInOne) {
  MPI_Comm half = own_half();
  MPI_Group own;
  MPI_Group other;
  MPI_Group everybody;
  MPI_Comm_group(half, &own);
  MPI_Comm_group(MPI_COMM_WORLD, &everybody);
  MPI_Group_difference(everybody, own, &other);
  kill_rank(random_victim());
  int flag = 0;
  expect_equal(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED);
  MPI_Comm made;
  expect_equal(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world_rank() % 2, 0, &made), MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Intercomm_create_from_groups(own, 0, other, 0, "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made),
               MPIX_ERR_PROC_FAILED);
  for (MPI_Group* group : {&own, &other, &everybody}) MPI_Group_free(group);
  MPI_Comm_free(&half);
}

/// profile_test.py runs this too.
TEST(Recovery, TwoRanksDieAndTheWorldIsRevoked) {
  int flag = 0;
  kill_rank(0);
  kill_rank(3);
  expect_equal(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  if (world_rank() == 1) MPIX_Comm_revoke(MPI_COMM_WORLD);
}

TEST(RecoveryRandom, SurvivorsAgreeOnEveryOutcome) {
  schedule_random_deaths();
  unsigned history = 0;
  for (int round = 0, since_death = 0; since_death < 50; ++round) {
    std::array<int, 2> flags{~(1 << world_rank()), ~(1 << world_rank())};
    MPI_Request request;
    expect_success(MPIX_Comm_iagree(MPI_COMM_WORLD, flags.data(), &request));
    const std::array codes{MPIX_Comm_agree(MPI_COMM_WORLD, &flags[1]), MPI_Wait(&request, MPI_STATUS_IGNORE)};
    const int dead = ~flag_of(failed_in(MPI_COMM_WORLD));
    for (const int flag : flags) expect_equal(flag & ~dead, flag_of(local_members(MPI_COMM_WORLD)) & ~dead);
    for (const int value : {flags[0], flags[1], codes[0], codes[1]}) history = history * 31 + value;
    if (round % 3 == 0) expect_success(MPIX_Comm_failure_ack(MPI_COMM_WORLD));
    if (since_death > 0 || codes[0] != MPI_SUCCESS || flags[1] != flag_of(local_members(MPI_COMM_WORLD))) ++since_death;
  }
  expect_same_at_survivors(static_cast<int>(history));
}

/// Makes and frees a communicator of some kind. Every rank makes the same choice.
int construct_something(MPI_Comm comm, Random random) {
  const int rank = rank_in(comm);
  int size = size_of(comm);
  std::array<MPI_Comm, 3> made{MPI_COMM_NULL, MPI_COMM_NULL, MPI_COMM_NULL};
  MPI_Group group;
  MPI_Comm_group(comm, &group);
  const int code = [&] {
    switch (random.below(size > 1 ? 8 : 6)) {
      case 0:
        return MPI_Comm_dup(comm, made.data());
      case 1:
        return MPI_Comm_create_group(comm, group, 0, made.data());
      case 2:
        return MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_RETURN, made.data());
      case 3:
        return MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, made.data());
      case 4:
        return MPI_Cart_create(comm, 1, &size, std::array{1}.data(), 1, made.data());
      case 5:
        return MPI_Dist_graph_create(comm, 1, &rank, std::array{1}.data(), std::array{0}.data(), MPI_UNWEIGHTED,
                                     MPI_INFO_NULL, 0, made.data());
      default:
        if (const int error = MPI_Comm_split(comm, rank % 2, 0, made.data())) return error;
        if (const int error = MPI_Intercomm_create(made[0], 0, comm, 1 - rank % 2, 0, &made[1])) return error;
        return random.one_in(2) ? MPI_Intercomm_merge(made[1], 0, &made[2]) : MPI_Comm_split(made[1], 0, 0, &made[2]);
    }
  }();
  MPI_Group_free(&group);
  for (MPI_Comm& each : made) {
    if (each == MPI_COMM_NULL) continue;
    if (code != MPI_SUCCESS) expect_success(MPIX_Comm_revoke(each));
    expect_success(MPI_Comm_free(&each));
  }
  return code;
}

TEST(RecoveryRandom, ConstructorsEndWhoeverDies) {
  MPI_Comm comm = duplicate_of(MPI_COMM_WORLD);
  schedule_random_deaths();
  for (int round = 0, since_death = 0; since_death < 20; ++round) {
    const int code = construct_something(comm, shared_random().branch(round));
    expect(code == MPI_SUCCESS || code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED);
    if (code != MPI_SUCCESS) expect_success(MPIX_Comm_revoke(comm));
    int succeeded = code == MPI_SUCCESS;
    if (MPIX_Comm_agree(comm, &succeeded) != MPI_SUCCESS || succeeded == 0) {
      MPI_Comm survivors = shrunk(comm);
      expect_success(MPI_Comm_free(&comm));
      comm = survivors;
    }
    if (size_of(comm) < world_size()) ++since_death;
  }
  expect_same_at_survivors(flag_of(local_members(comm)));
  expect_success(MPI_Comm_free(&comm));
}

TEST(RecoveryRandom, RanksDieWhileFinalising) {
  schedule_random_deaths();
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  if (own_random().one_in(3)) MPIX_Comm_revoke(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace mpi_test
