// Every way to send and to receive one message.
#include <climits>

#include "point_to_point/transfer.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

std::vector<int> sizes_around_powers_of_two() {
  std::vector<int> sizes(130);
  std::iota(sizes.begin(), sizes.end(), 0);
  for (int power = 256; power <= shortened(4 << 20); power *= 2)
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  return sizes;
}

void receive_first(Transfer& transfer, Mode mode, Form send_form, Form receive_form) {
  MPI_Request receive = transfer.receive(receive_form);
  MPI_Barrier(MPI_COMM_WORLD);
  finish(transfer.send(mode, send_form));
  transfer.verify(finish(receive));
}

void send_first(Transfer& transfer, Mode mode, Form send_form, Form receive_form) {
  MPI_Request send = transfer.send(mode, send_form);
  MPI_Probe(previous_rank(), transfer.tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Request receive = transfer.receive(receive_form);
  transfer.verify(receive_form.timing == Timing::blocking ? transfer.status : finish(receive));
  finish(send);
}

TEST(PointToPointSend, EveryModeAndFormReachesAPostedReceive) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const Mode mode : modes) {
      for (const Form form : forms) {
        SCOPED_TRACE(testing::Message() << size << " bytes, mode " << static_cast<int>(mode) << ", " << form.name());
        const AttachedBuffer buffer(size);
        Transfer transfer(size, static_cast<int>(mode), random);
        receive_first(transfer, mode, form, {random.one_in(2) ? Timing::nonblocking : Timing::persistent, form.large});
      }
    }
  }
}

TEST(PointToPointSend, EveryFormOfReceiveFindsAnEarlierMessage) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const Mode mode : {Mode::standard, Mode::synchronous, Mode::buffered}) {
      for (const Form form : forms) {
        SCOPED_TRACE(testing::Message() << size << " bytes, mode " << static_cast<int>(mode) << ", " << form.name());
        const AttachedBuffer buffer(size);
        Transfer transfer(size, static_cast<int>(mode), random);
        send_first(transfer, mode, {random.one_in(2) ? Timing::nonblocking : Timing::persistent, form.large}, form);
      }
    }
  }
}

TEST(PointToPointSend, EverySizeArrivesWhetherContiguousOrNot) {
  Random shared = shared_random();
  Random random = own_random();
  for (const int size : sizes_around_powers_of_two()) {
    for (const Shape sent : {Shape::contiguous, Shape::blocks}) {
      for (const Shape received : {Shape::contiguous, Shape::blocks}) {
        SCOPED_TRACE(testing::Message() << size << " bytes");
        Transfer transfer(size, 0, sent, received, random);
        if (shared.one_in(2)) {
          receive_first(transfer, Mode::standard, {Timing::blocking}, {Timing::nonblocking});
        } else {
          send_first(transfer, Mode::standard, {Timing::nonblocking}, {Timing::blocking});
        }
      }
    }
  }
}

TEST(PointToPointSend, BlockingSendsMeetBlockingReceives) {
  if (world_size() == 1) GTEST_SKIP() << "needs two ranks";
  Random shared = shared_random();
  Random random = own_random();
  for (int round = 0; round < 200; ++round) {
    const int size = shared.magnitude(shortened(2 << 20));
    SCOPED_TRACE(testing::Message() << size << " bytes");
    Transfer transfer(size, round, random);
    if (world_rank() != 0) transfer.receive({Timing::blocking});
    transfer.send(random.one_in(4) ? Mode::synchronous : Mode::standard, {Timing::blocking});
    if (world_rank() == 0) transfer.receive({Timing::blocking});
    transfer.verify(transfer.status);
  }
}

TEST(PointToPointSend, AShortMessageLeavesTheRestOfTheBufferAlone) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const Shape shape : shapes) {
      Transfer transfer(size, 0, random);
      Memory receive_buffer = Memory::of_bytes(size + random.between(1, 5000), shape, random);
      MPI_Request send = transfer.send();
      MPI_Status status;
      MPI_Recv(BUFFER(receive_buffer), MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
      int elements = -1;
      MPI_Get_elements(&status, receive_buffer.type(), &elements);
      expect_equal(elements, size);
      receive_buffer.verify(pattern(size, previous_rank()));
      finish(send);
    }
  }
}

TEST(PointToPointSend, ASynchronousSendWaitsForItsReceive) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const Timing timing : {Timing::nonblocking, Timing::persistent}) {
      Transfer transfer(size, 0, random);
      MPI_Request send = transfer.send(Mode::synchronous, {timing});
      MPI_Probe(previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Barrier(MPI_COMM_WORLD);
      for (int attempt = 0, done = 0; attempt < 20; ++attempt) {
        MPI_Test(&send, &done, MPI_STATUS_IGNORE);
        expect(!done);
      }
      MPI_Barrier(MPI_COMM_WORLD);
      transfer.verify(finish(transfer.receive()));
      finish(send);
    }
  }
}

TEST(PointToPointSend, PersistentRequestsCarryNewDataEachTime) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const Mode mode : {Mode::standard, Mode::synchronous, Mode::buffered}) {
      constexpr int rounds = 4;
      const AttachedBuffer buffer(size, rounds);
      Transfer transfer(size, 3, random);
      MPI_Request requests[] = {MPI_REQUEST_NULL, make_send(mode, {Timing::persistent}, transfer.data, next_rank(), 3)};
      MPI_Recv_init(BUFFER(transfer.receive_buffer), MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
      for (int round = 0; round < rounds; ++round) {
        transfer.data.write(pattern(size, world_rank(), round));
        MPI_Status statuses[2];
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
        expect_status(statuses[0], previous_rank(), 3, transfer.receive_buffer.count(), transfer.receive_buffer.type());
        transfer.receive_buffer.verify(pattern(size, previous_rank(), round));
      }
      for (MPI_Request& request : requests) {
        MPI_Request_free(&request);
        expect_equal(request, MPI_REQUEST_NULL);
      }
    }
  }
}

TEST(PointToPointSend, NothingGoesToOrComesFromTheNullProcess) {
  Random random = own_random();
  Memory memory = Memory::of_bytes(100, random);
  for (const Mode mode : modes) {
    for (const Form form : forms) {
      MPI_Request request = make_send(mode, form, memory, MPI_PROC_NULL, 1);
      if (form.timing == Timing::persistent) MPI_Start(&request);
      finish(request);
    }
  }
  MPI_Status statuses[4];
  MPI_Request request;
  MPI_Recv(BUFFER(memory), MPI_PROC_NULL, 1, MPI_COMM_WORLD, &statuses[0]);
  MPI_Irecv(BUFFER(memory), MPI_PROC_NULL, 1, MPI_COMM_WORLD, &request);
  statuses[1] = finish(request);
  MPI_Recv_init(BUFFER(memory), MPI_PROC_NULL, 1, MPI_COMM_WORLD, &request);
  MPI_Start(&request);
  statuses[2] = finish(request);
  MPI_Sendrecv_replace(BUFFER(memory), MPI_PROC_NULL, 1, MPI_PROC_NULL, 1, MPI_COMM_WORLD, &statuses[3]);
  for (const MPI_Status& status : statuses) expect_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
  memory.verify();
}

TEST(PointToPointSend, TagsGoUpToTheStatedBound) {
  int* bound = nullptr;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
  expect(found && *bound >= (on_starling() ? INT_MAX : 32'767));
  Random random = own_random();
  Transfer highest(8, *bound, random);
  Transfer lower(8, *bound / 2, random);
  MPI_Request sends[] = {highest.send(), lower.send()};
  lower.verify(finish(lower.receive()));
  highest.verify(finish(highest.receive()));
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
}

TEST(PointToPointSend, AnEmptyMessageNeedsNoBuffer) {
  MPI_Status status;
  MPI_Sendrecv(nullptr, 0, MPI_DOUBLE, next_rank(), 5, nullptr, 0, MPI_INT, previous_rank(), 5, MPI_COMM_WORLD,
               &status);
  expect_status(status, previous_rank(), 5, 0, MPI_INT);
}

TEST(PointToPointSendReceive, ExchangesTwoBuffers) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const bool large : {false, true}) {
      Transfer transfer(size, 1, random);
      EITHER(large, MPI_Sendrecv, BUFFER(transfer.data), next_rank(), 1, BUFFER(transfer.receive_buffer),
             MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &transfer.status);
      transfer.verify(transfer.status);
    }
  }
}

TEST(PointToPointSendReceive, ReplacesOneBuffer) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const bool large : {false, true}) {
      Memory memory = Memory::of_bytes(size, random);
      memory.write(pattern(size, world_rank()));
      MPI_Status status;
      EITHER(large, MPI_Sendrecv_replace, BUFFER(memory), next_rank(), world_rank(), previous_rank(), MPI_ANY_TAG,
             MPI_COMM_WORLD, &status);
      expect_status(status, previous_rank(), previous_rank(), memory.count(), memory.type());
      memory.verify(pattern(size, previous_rank()));
    }
  }
}

TEST(PointToPointSendReceive, ShiftsAlongAnOpenChain) {
  const int above = next_rank() == 0 ? MPI_PROC_NULL : next_rank();
  const int below = world_rank() == 0 ? MPI_PROC_NULL : previous_rank();
  int value = world_rank();
  MPI_Status status;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, above, 0, below, 0, MPI_COMM_WORLD, &status);
  expect_equal(value, std::max(world_rank() - 1, 0));
  expect_equal(status.MPI_SOURCE, below);
}

#if MPI_VERSION >= 4
TEST(PointToPointSendReceive, NonblockingFormsOverlap) {
  Random random = own_random();
  for (const int size : typical_sizes) {
    for (const bool large : {false, true}) {
      Transfer two(size, 1, random);
      Memory one = Memory::of_bytes(size, random);
      one.write(pattern(size, world_rank(), 2));
      MPI_Request requests[2];
      EITHER(large, MPI_Isendrecv, BUFFER(two.data), next_rank(), 1, BUFFER(two.receive_buffer), previous_rank(), 1,
             MPI_COMM_WORLD, &requests[0]);
      EITHER(large, MPI_Isendrecv_replace, BUFFER(one), next_rank(), 2, previous_rank(), 2, MPI_COMM_WORLD,
             &requests[1]);
      expect_status(finish(requests[1]), previous_rank(), 2, one.count(), one.type());
      one.verify(pattern(size, previous_rank(), 2));
      two.verify(finish(requests[0]));
    }
  }
}
#endif

}  // namespace
}  // namespace mpi_test
