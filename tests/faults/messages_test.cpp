// What a death or a revocation does to sends, receives, probes and collectives. The last rank is the one that dies.
#include <mpi-ext.h>

#include <algorithm>
#include <array>
#include <utility>

#include "support.hpp"

namespace mpi_test {
namespace {

constexpr int long_message = 1 << 20;

int last_rank() { return world_size() - 1; }

void await_death_of_last_rank() {
  constexpr int unused_tag = 31000;
  expect_equal(MPI_Recv(nullptr, 0, MPI_BYTE, last_rank(), unused_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
               MPIX_ERR_PROC_FAILED);
}

void acknowledge_one_failure() {
  int acknowledged = 0;
  expect_success(MPIX_Comm_ack_failed(MPI_COMM_WORLD, world_size(), &acknowledged));
  expect_equal(acknowledged, 1);
}

MPI_Comm duplicate_of_world() {
  MPI_Comm comm = MPI_COMM_NULL;
  expect_success(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  return comm;
}

/// Rank 0 revokes the communicator once every other rank has reached this call.
void revoke_when_all_are_ready(MPI_Comm comm) {
  expect_success(MPI_Barrier(MPI_COMM_WORLD));
  if (world_rank() == 0) expect_success(MPIX_Comm_revoke(comm));
}

TEST(Messages, PendingTransfersWithTheDeadFail) {
  Bytes data(long_message);
  Bytes room(long_message);
  std::array<MPI_Request, 4> requests{};
  if (world_rank() != last_rank()) {
    expect_success(MPI_Irecv(room.data(), long_message, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD, requests.data()));
    expect_success(MPI_Isend(data.data(), long_message, MPI_BYTE, last_rank(), 2, MPI_COMM_WORLD, &requests[1]));
    expect_success(MPI_Issend(data.data(), 1, MPI_BYTE, last_rank(), 3, MPI_COMM_WORLD, &requests[2]));
    expect_success(MPI_Issend(nullptr, 0, MPI_BYTE, last_rank(), 4, MPI_COMM_WORLD, &requests[3]));
  }
  kill_rank(last_rank());
  for (MPI_Request& request : requests) {
    expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    expect(request == MPI_REQUEST_NULL);
  }
}

TEST(Messages, StartingCallsDoNotRaise) {
  kill_rank(last_rank());
  await_death_of_last_rank();
  char byte = 0;
  std::array<MPI_Request, 3> requests{};
  expect_success(MPI_Irecv(&byte, 1, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD, requests.data()));
  expect_success(MPI_Isend(&byte, 1, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD, &requests[1]));
  expect_success(MPI_Send_init(&byte, 1, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD, &requests[2]));
  expect_success(MPI_Start(&requests[2]));
  for (MPI_Request& request : requests) expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_success(MPI_Request_free(&requests[2]));
  int found = 0;
  expect_equal(MPI_Iprobe(last_rank(), 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Probe(last_rank(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
}

TEST(Messages, WhatTheDeadHadSentIsWholeOrAnError) {
  if (world_rank() == last_rank()) {
    const Bytes data = pattern(long_message, last_rank());
    for (int rank = 0; rank < last_rank(); ++rank) {
      MPI_Request request = MPI_REQUEST_NULL;
      expect_success(MPI_Isend(data.data(), long_message, MPI_BYTE, rank, 1, MPI_COMM_WORLD, &request));
      expect_success(MPI_Send(data.data(), 8, MPI_BYTE, rank, 2, MPI_COMM_WORLD));
    }
    kill_rank(last_rank());
  }
  expect_success(MPI_Probe(last_rank(), 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  kill_rank(last_rank());
  await_death_of_last_rank();
  Bytes room(long_message);
  expect_equal(MPI_Recv(room.data(), long_message, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
               MPIX_ERR_PROC_FAILED);
  expect_success(MPI_Recv(room.data(), 8, MPI_BYTE, last_rank(), 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  expect(std::equal(room.begin(), room.begin() + 8, pattern(long_message, last_rank()).begin()));
}

TEST(Messages, AFloodToTheDeadEnds) {
  kill_rank(last_rank());
  const Bytes data(1000);
  int code = MPI_SUCCESS;
  while (code == MPI_SUCCESS) code = MPI_Send(data.data(), 1000, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD);
  expect_equal(code, MPIX_ERR_PROC_FAILED);
}

TEST(Messages, SurvivorsStillTalk) {
  kill_rank(last_rank());
  await_death_of_last_rank();
  const int next = (world_rank() + 1) % last_rank();
  const int previous = (world_rank() + last_rank() - 1) % last_rank();
  for (const int size : {0, 8, 5000, long_message}) {
    Bytes data = pattern(size, world_rank());
    expect_success(
        MPI_Sendrecv_replace(data.data(), size, MPI_BYTE, next, 1, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    expect(data == pattern(size, previous));
  }
}

TEST(Messages, WaitallReturnsAtAFaultInALaterRequest) {
  std::array<MPI_Request, 2> requests{};
  std::array<MPI_Status, 2> statuses{};
  expect_success(MPI_Irecv(nullptr, 0, MPI_BYTE, world_rank(), 1, MPI_COMM_WORLD, requests.data()));
  expect_success(MPI_Irecv(nullptr, 0, MPI_BYTE, last_rank(), 2, MPI_COMM_WORLD, &requests[1]));
  kill_rank(last_rank());
  expect_class(MPI_Waitall(2, requests.data(), statuses.data()), MPI_ERR_IN_STATUS);
  expect_class(statuses[0].MPI_ERROR, MPI_ERR_PENDING);
  expect_equal(statuses[1].MPI_ERROR, MPIX_ERR_PROC_FAILED);
  expect_success(MPI_Send(nullptr, 0, MPI_BYTE, world_rank(), 1, MPI_COMM_WORLD));
  expect_success(MPI_Wait(requests.data(), MPI_STATUS_IGNORE));
}

TEST(Messages, PartitionedTransfersFail) {
  Bytes data(long_message);
  Bytes room(long_message);
  std::array<MPI_Request, 2> requests{};
  expect_success(MPI_Psend_init(data.data(), 2, long_message / 2, MPI_BYTE, last_rank(), 1, MPI_COMM_WORLD,
                                MPI_INFO_NULL, requests.data()));
  expect_success(MPI_Precv_init(room.data(), 2, long_message / 2, MPI_BYTE, last_rank(), 2, MPI_COMM_WORLD,
                                MPI_INFO_NULL, &requests[1]));
  expect_success(MPI_Startall(2, requests.data()));
  expect_success(MPI_Pready(0, requests[0]));
  kill_rank(last_rank());
  expect_equal(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_success(MPI_Pready(1, requests[0]));
  expect_equal(MPI_Wait(requests.data(), MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  for (MPI_Request& request : requests) expect_success(MPI_Request_free(&request));
}

TEST(Wildcards, BlockingCallsFailUntilTheDeathIsAcknowledged) {
  kill_rank(last_rank());
  int found = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  expect_equal(MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
               MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Sendrecv(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 1, nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 1,
                            MPI_COMM_WORLD, MPI_STATUS_IGNORE),
               MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Probe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Mprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  expect_equal(MPI_Improbe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, &message, MPI_STATUS_IGNORE),
               MPIX_ERR_PROC_FAILED);
  acknowledge_one_failure();
  expect_success(MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
  expect(!found);
}

TEST(Wildcards, AnInterruptedRequestStaysActive) {
  int value = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  expect_success(MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request));
  kill_rank(last_rank());
  MPI_Status status;
  int number = -1;
  int index = -1;
  expect_equal(MPI_Wait(&request, &status), MPIX_ERR_PROC_FAILED_PENDING);
  expect_equal(MPI_Test(&request, &number, &status), MPIX_ERR_PROC_FAILED_PENDING);
  expect_equal(MPI_Waitany(1, &request, &index, &status), MPIX_ERR_PROC_FAILED_PENDING);
  expect_equal(index, 0);
  const auto expect_in_status = [&](int code) {
    expect_class(code, MPI_ERR_IN_STATUS);
    expect_equal(std::exchange(status.MPI_ERROR, MPI_SUCCESS), MPIX_ERR_PROC_FAILED_PENDING);
  };
  expect_in_status(MPI_Waitall(1, &request, &status));
  expect_in_status(MPI_Testall(1, &request, &number, &status));
  expect_in_status(MPI_Waitsome(1, &request, &number, &index, &status));

  acknowledge_one_failure();
  expect_success(MPI_Test(&request, &number, &status));
  expect(!number);
  const int sent = 7;
  expect_success(MPI_Send(&sent, 1, MPI_INT, world_rank(), 1, MPI_COMM_WORLD));
  expect_success(MPI_Wait(&request, &status));
  expect_equal(value, sent);
}

TEST(Wildcards, ADeathElsewhereIsNoInterruption) {
  MPI_Comm living = MPI_COMM_NULL;
  expect_success(MPI_Comm_split(MPI_COMM_WORLD, world_rank() == last_rank(), 0, &living));
  kill_rank(last_rank());
  await_death_of_last_rank();
  if (world_rank() != 0) expect_success(MPI_Ssend(nullptr, 0, MPI_BYTE, 0, 1, living));
  for (int rank = 1; world_rank() == 0 && rank < last_rank(); ++rank) {
    expect_success(MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 1, living, MPI_STATUS_IGNORE));
  }
  for (int call = 0; call < 40; ++call) expect_success(MPI_Barrier(living));
  expect_success(MPI_Comm_free(&living));
}

TEST(Revocation, ReachesARankThatOnlyRepeatsACallThatFails) {
  const std::array<int (*)(MPI_Comm), 4> calls{
      [](MPI_Comm comm) { return MPI_Barrier(comm); },
      [](MPI_Comm comm) { return MPI_Ssend(nullptr, 0, MPI_BYTE, last_rank(), 0, comm); },
      [](MPI_Comm comm) { return MPI_Recv(nullptr, 0, MPI_BYTE, last_rank(), 0, comm, MPI_STATUS_IGNORE); },
      [](MPI_Comm comm) { return MPI_Probe(MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE); }};
  kill_rank(last_rank());
  await_death_of_last_rank();
  for (const auto call : calls) {
    MPI_Comm comm = duplicate_of_world();
    // Rank 1 makes no other call between this message and the revocation that it causes.
    if (world_rank() == 1) expect_success(MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
    if (world_rank() == 0) {
      expect_success(MPI_Recv(nullptr, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      expect_success(MPIX_Comm_revoke(comm));
    }
    int code = MPIX_ERR_PROC_FAILED;
    while (code == MPIX_ERR_PROC_FAILED) code = call(comm);
    expect_equal(code, MPIX_ERR_REVOKED);
    expect_success(MPI_Comm_free(&comm));
  }
}

TEST(Revocation, EndsWhatIsPending) {
  MPI_Comm comm = duplicate_of_world();
  Bytes data(long_message);
  std::array<MPI_Request, 5> requests{};
  expect_success(MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 1, comm, requests.data()));
  expect_success(MPI_Isend(data.data(), long_message, MPI_BYTE, next_rank(), 2, comm, &requests[1]));
  expect_success(MPI_Issend(data.data(), 1, MPI_BYTE, next_rank(), 3, comm, &requests[2]));
  expect_success(MPI_Precv_init(nullptr, 1, 0, MPI_BYTE, next_rank(), 4, comm, MPI_INFO_NULL, &requests[3]));
  expect_success(MPI_Start(&requests[3]));
  if (world_rank() != 0) expect_success(MPI_Ibarrier(comm, &requests[4]));
  revoke_when_all_are_ready(comm);
  if (world_rank() == 0) expect_success(MPI_Ibarrier(comm, &requests[4]));
  for (MPI_Request& request : requests) expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  expect_success(MPI_Request_free(&requests[3]));
  expect_success(MPI_Comm_free(&comm));
}

TEST(Revocation, RefusesWhatFollows) {
  MPI_Comm comm = duplicate_of_world();
  expect_success(MPI_Send(nullptr, 0, MPI_BYTE, next_rank(), 2, comm));
  revoke_when_all_are_ready(comm);
  expect_equal(MPI_Probe(MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  for (const int partner : {previous_rank(), int{MPI_PROC_NULL}}) {
    expect_equal(MPI_Send(nullptr, 0, MPI_BYTE, partner, 2, comm), MPIX_ERR_REVOKED);
    expect_equal(MPI_Bsend(nullptr, 0, MPI_BYTE, partner, 2, comm), MPIX_ERR_REVOKED);
    expect_equal(MPI_Recv(nullptr, 0, MPI_BYTE, partner, 2, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    std::array<MPI_Request, 2> requests{};
    expect_success(MPI_Isend(nullptr, 0, MPI_BYTE, partner, 2, comm, requests.data()));
    expect_success(MPI_Irecv(nullptr, 0, MPI_BYTE, partner, 2, comm, &requests[1]));
    for (MPI_Request& request : requests) expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  }
  expect_equal(MPI_Barrier(comm), MPIX_ERR_REVOKED);
  expect_equal(MPI_Bcast(nullptr, 0, MPI_BYTE, 0, comm), MPIX_ERR_REVOKED);
  expect_success(MPI_Comm_free(&comm));
  expect_success(MPI_Barrier(MPI_COMM_WORLD));
}

TEST(Revocation, EndsACollectiveInTheSegment) {
  MPI_Comm comm = duplicate_of_world();
  for (int call = 0; call < 40; ++call) expect_success(MPI_Barrier(comm));
  std::array<MPI_Request, 3> requests{};
  if (world_rank() == 0) requests.fill(MPI_REQUEST_NULL);
  for (MPI_Request& request : requests) {
    if (world_rank() != 0) expect_success(MPI_Ibarrier(comm, &request));
  }
  revoke_when_all_are_ready(comm);
  for (MPI_Request& request : requests) {
    if (world_rank() != 0) expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
  }
  expect_success(MPI_Comm_free(&comm));
}

/// The sixteenth call sets up the shared-memory collective segment.
void expect_barrier_to_fail_after(int calls) {
  for (int call = 0; call < calls; ++call) expect_success(MPI_Barrier(MPI_COMM_WORLD));
  kill_rank(last_rank());
  for (int call = 0; call < 3; ++call) expect_equal(MPI_Barrier(MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
}

TEST(Collectives, ABarrierOfMessagesFailsEverywhere) { expect_barrier_to_fail_after(0); }
TEST(Collectives, ABarrierThatSetsUpTheSegmentFailsEverywhere) { expect_barrier_to_fail_after(15); }
TEST(Collectives, ABarrierInTheSegmentFailsEverywhere) { expect_barrier_to_fail_after(40); }

TEST(Collectives, RanksThatGoDifferentWaysAreNoMismatch) {
  kill_rank(last_rank());
  int value = 0;
  if (world_rank() == 0) {
    await_death_of_last_rank();
    expect_equal(MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
  } else {
    expect_equal(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
  }
}

TEST(Collectives, APersistentOneFailsAtEveryStart) {
  MPI_Request request = MPI_REQUEST_NULL;
  Bytes data(long_message);
  expect_success(MPI_Allreduce_init(MPI_IN_PLACE, data.data(), long_message, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD,
                                    MPI_INFO_NULL, &request));
  kill_rank(last_rank());
  for (int start = 0; start < 3; ++start) {
    expect_success(MPI_Start(&request));
    expect_equal(MPI_Wait(&request, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
  }
  expect_success(MPI_Request_free(&request));
}

}  // namespace
}  // namespace mpi_test
