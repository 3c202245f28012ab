// The calls of ULFM when nobody dies. These run with and without --with-ft.
#include <array>
#include <string>

#include "recovery_support.hpp"

namespace mpi_test {
namespace {

std::string text_of(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  expect_success(MPI_Error_string(code, text.data(), &length));
  return text.data();
}

TEST(RecoveryCalls, NobodyHasFailed) {
  MPI_Group group;
  expect_success(MPIX_Comm_get_failed(MPI_COMM_WORLD, &group));
  expect_equal(group, MPI_GROUP_EMPTY);
  expect_success(MPI_Group_free(&group));
  expect_success(MPIX_Comm_failure_ack(MPI_COMM_WORLD));
  expect_success(MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &group));
  expect_equal(group, MPI_GROUP_EMPTY);
  int count = -1;
  expect_success(MPIX_Comm_ack_failed(MPI_COMM_WORLD, 5, &count));
  expect_equal(count, 0);
  expect_class(MPIX_Comm_ack_failed(MPI_COMM_WORLD, -1, &count), MPI_ERR_ARG);
  expect_class(MPIX_Comm_agree(MPI_COMM_WORLD, nullptr), MPI_ERR_ARG);
  expect_class(MPIX_Comm_revoke(MPI_COMM_NULL), MPI_ERR_COMM);
}

TEST(RecoveryCalls, TheAttributeSaysWhetherFailuresAreTolerated) {
  int* value = nullptr;
  int found = 0;
  expect_success(MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, &value, &found));
  expect(found == 1);
  expect_equal(*value, std::getenv("MPI_TEST_INTOLERANT") ? 0 : 1);
}

TEST(RecoveryCalls, SeveralAgreementsAreOutstanding) {
  constexpr int count = 10;
  std::array<int, count> flags{};
  std::array<MPI_Request, count> requests{};
  for (int i = 0; i < count; ++i) {
    flags[i] = world_rank() == i % world_size() ? i : -1;
    expect_success(MPIX_Comm_iagree(MPI_COMM_WORLD, &flags[i], &requests[i]));
    expect_equal(flags[i], world_rank() == i % world_size() ? i : -1);
  }
  int flag = ~(1 << world_rank());
  expect_success(MPIX_Comm_agree(MPI_COMM_WORLD, &flag));
  expect_equal(flag, flag_of(local_members(MPI_COMM_WORLD)));
  expect_success(MPI_Waitall(count, requests.data(), MPI_STATUSES_IGNORE));
  for (int i = 0; i < count; ++i) expect_equal(flags[i], i);
}

TEST(RecoveryCalls, EachGroupGetsTheOthersFlag) {
  if (world_size() == 1) return;
  MPI_Comm inter = between_halves();
  int flag = ~(1 << world_rank());
  expect_success(MPIX_Comm_agree(inter, &flag));
  expect_equal(flag, flag_of(remote_members(inter)));
  if (world_rank() == 1) expect_success(MPIX_Comm_revoke(inter));
  await_revocation(inter);
  MPI_Comm same = shrunk(inter);
  expect_equal(remote_members(same), remote_members(inter));
  expect_success(MPI_Barrier(same));
  expect_success(MPI_Comm_disconnect(&inter));
  expect_success(MPI_Comm_disconnect(&same));
}

TEST(RecoveryCalls, ARevokedCommunicatorCanOnlyBeAgreedOnAndShrunk) {
  MPI_Comm comm = duplicate_of(MPI_COMM_WORLD);
  if (world_rank() == world_size() - 1) expect_success(MPIX_Comm_revoke(comm));
  int flag = 6;
  expect_success(MPIX_Comm_agree(comm, &flag));
  expect(flag == 6 && is_revoked(comm) && !is_revoked(MPI_COMM_WORLD));
  MPI_Comm made;
  MPI_Group group;
  MPI_Request request;
  MPI_Comm_group(comm, &group);
  expect_equal(MPI_Comm_create(comm, group, &made), MPIX_ERR_REVOKED);
  expect_equal(MPI_Comm_create_group(comm, group, 0, &made), MPIX_ERR_REVOKED);
  expect_equal(MPI_Comm_split(comm, 0, 0, &made), MPIX_ERR_REVOKED);
  expect_success(MPI_Comm_idup(comm, &made, &request));
  expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  expect_equal(MPI_Comm_dup(comm, &made), MPIX_ERR_REVOKED);
  expect_equal(made, MPI_COMM_NULL);
  expect_class(MPIX_ERR_REVOKED, MPIX_ERR_REVOKED);
  expect(text_of(MPIX_ERR_REVOKED).starts_with("MPIX_ERR_REVOKED, most recently in MPI_Comm_dup: "));
  expect(text_of(MPIX_ERR_PROC_FAILED_PENDING).starts_with("MPIX_ERR_PROC_FAILED_PENDING: "));
  expect_success(MPIX_Comm_ishrink(comm, &made, &request));
  expect_success(MPI_Comm_free(&comm));
  expect_success(MPI_Wait(&request, MPI_STATUS_IGNORE));
  expect_equal(local_members(made), local_members(MPI_COMM_WORLD));
  expect_sum_works(made);
  MPI_Comm_free(&made);
  MPI_Group_free(&group);
}

TEST(RecoveryCalls, ARevocationPassesRanksThatHaveFreedTheCommunicatorOrNotMadeIt) {
  const int last = world_size() - 1;
  const int waiter = std::min(3, last);  // With 8 ranks, this is no neighbour of rank 0.
  const bool early = world_rank() == 0 || world_rank() == waiter || world_rank() % 2 == 0;
  MPI_Comm parent = duplicate_of(MPI_COMM_WORLD);
  MPI_Comm comm = early ? duplicate_of(parent) : MPI_COMM_NULL;
  if (early && world_rank() != 0 && world_rank() != waiter) MPI_Comm_free(&comm);
  expect_success(MPI_Barrier(MPI_COMM_WORLD));
  if (world_rank() == 0) expect_success(MPIX_Comm_revoke(comm));
  if (world_rank() == waiter) await_revocation(comm);
  if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
  expect_success(MPI_Barrier(MPI_COMM_WORLD));
  if (!early) {
    comm = duplicate_of(parent);
    await_revocation(comm);
    MPI_Comm_free(&comm);
  }
  MPI_Comm_free(&parent);
}

TEST(RecoveryCalls, ARevocationEndsTheConstructorsThatWaitForItsRank) {
  if (world_size() < 4) return;
  MPI_Comm made;
  const auto without_rank_zero = [](MPI_Comm comm, auto construct) {
    expect_success(MPI_Barrier(MPI_COMM_WORLD));
    expect_equal(world_rank() == 0 ? MPIX_Comm_revoke(comm) : construct(comm),
                 world_rank() == 0 ? 0 : MPIX_ERR_REVOKED);
    MPI_Comm_free(&comm);
  };
  MPI_Group everybody;
  MPI_Comm_group(MPI_COMM_WORLD, &everybody);
  without_rank_zero(duplicate_of(MPI_COMM_WORLD),
                    [&](MPI_Comm comm) { return MPI_Comm_create_group(comm, everybody, 0, &made); });
  MPI_Group_free(&everybody);
  without_rank_zero(between_halves(), [&](MPI_Comm inter) { return MPI_Comm_split(inter, 0, 0, &made); });

  // The leaders are ranks 0 and 1. In turn, the communicator between them and one of the groups' is revoked.
  MPI_Comm half = own_half();
  MPI_Comm bridge = duplicate_of(MPI_COMM_WORLD);
  const auto join_halves = [&](MPI_Comm peer) {
    return MPI_Intercomm_create(half, 0, peer, 1 - world_rank() % 2, 0, &made);
  };
  if (world_rank() == 0) expect_success(MPIX_Comm_revoke(bridge));
  expect_equal(join_halves(bridge), MPIX_ERR_REVOKED);
  if (world_rank() == 0) expect_success(MPIX_Comm_revoke(half));
  expect_equal(join_halves(MPI_COMM_WORLD), MPIX_ERR_REVOKED);
  MPI_Comm_free(&bridge);
  MPI_Comm_free(&half);
  made = between_halves();  // The leaders have left no message behind.
  expect_success(MPI_Barrier(made));
  MPI_Comm_free(&made);
}

/// This must be the last test of its job.
TEST(RecoveryCalls, TheWorldIsRevokedWhileOthersFinalise) {
  expect_success(MPIX_Comm_agree(MPI_COMM_WORLD, std::array{0}.data()));
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  if (world_rank() == shared_random().below(world_size())) MPIX_Comm_revoke(MPI_COMM_WORLD);
}

}  // namespace
}  // namespace mpi_test
