// A call of the driver fails at a seeded place. No rank may hang, or be told of success with wrong data. Each error
// names the call, and afterwards the same operation works.
#include <string>
#include <utility>

#include "collective/call.hpp"
#include "placed.hpp"
#include "point_to_point/transfer.hpp"
#include "stand_in.hpp"

namespace mpi_test {
namespace {

using cuda_driver::Repeat;
using cuda_driver::Result;

struct FailurePoint {
  const char* function;
  Result result;
  int latest_call;
  /// A stream that can never be waited for would do its work at some later time, which no real driver does.
  bool may_persist = true;
};

constexpr FailurePoint failure_points[] = {
    {"cuMemcpyAsync", Result::unknown, 1},
    {"cuMemcpyAsync", Result::unknown, 5},
    {"cuStreamSynchronize", Result::launch_failed, 1, false},
    {"cuStreamSynchronize", Result::launch_failed, 5, false},
    {"cuCtxPushCurrent", Result::invalid_context, 8, false},
    {"cuLaunchKernel", Result::launch_failed, 2},
    {"cuCtxGetId", Result::unknown, 2},
    // The results of these are kept, so they are mostly called after a reset.
    {"cuModuleLoadData", Result::invalid_ptx, 1},
    {"cuStreamCreate", Result::out_of_memory, 2},
    {"cuMemHostAlloc", Result::out_of_memory, 2},
    {"cuMemAlloc", Result::out_of_memory, 2},
    {"cuIpcGetMemHandle", Result::not_supported, 1},
    {"cuIpcOpenMemHandle", Result::map_failed, 1},
};

/// The sentences of the errors that have been raised at this rank.
std::vector<std::string> raised_errors;

void record_error(MPI_Comm* /*comm*/, int* code, ...) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(*code, text, &length);
  raised_errors.emplace_back(text);
}

class GpuStandInFailure : public testing::Test {
 protected:
  GpuStandInFailure() {
    MPI_Errhandler recorder;
    MPI_Comm_create_errhandler(record_error, &recorder);
    for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, recorder);
    MPI_Errhandler_free(&recorder);
  }

  /// Repeats `round`, whose buffers must not outlive it, and checks that a fair share of the failures were errors.
  void for_rounds(int rounds, const auto& round) {
    for (int number = 0; number < rounds; ++number) {
      SCOPED_TRACE(testing::Message() << "round " << number);
      point_ = shared.pick(failure_points);
      if (shared.one_in(3)) {
        for (int gpu = 0; gpu < gpu_count(); ++gpu) reset_gpu(gpu);
      }
      round(number);
      if (!raised_errors.empty()) fail("with nothing wrong, " + raised_errors[0]);
    }
    expect(rounds_with_errors_ >= rounds / 10);
  }

  /// Runs `operation` while the driver is set to fail at some ranks. Returns whether it raised no error at this rank.
  bool succeeds_despite_failure(const auto& operation) {
    const int nth = own.between(1, point_.latest_call);
    const bool here = shared.below(world_size()) == world_rank() || own.one_in(5);
    const Repeat repeat = point_.may_persist && own.one_in(3) ? Repeat::from_then_on : Repeat::once;
    SCOPED_TRACE(testing::Message() << point_.function << ", call " << (here ? nth : 0));
    const CallCounter counter(point_.function);
    if (here) stand_in().fail_call(point_.function, nth, point_.result, repeat);
    operation();
    stand_in().fail_call(point_.function, 1, Result::success, Repeat::once);

    const std::vector<std::string> errors = std::exchange(raised_errors, {});
    for (const std::string& error : errors) {
      // The shared-memory segment passes on only the fact of a failure.
      const bool in_segment = error.find("at another rank of this call") != std::string::npos;
      if (!in_segment && error.find(point_.function) == std::string::npos) fail("the call is not named in: " + error);
    }
    const int ranks_struck = sum_over_ranks(here && counter.calls() >= nth);
    if (ranks_struck == 0 && !errors.empty()) fail("the driver has not failed, but " + errors[0]);
    rounds_with_errors_ += sum_over_ranks(!errors.empty()) > 0;
    return errors.empty();
  }

  int random_size() { return shared.pick(message_sizes) / (shared.one_in(2) ? 1 : 2); }

  /// A byte in each element is slow on the stand-in, and the other tests have it.
  Shape random_shape() { return own.one_in(2) ? Shape::contiguous : Shape::blocks; }

  Random shared = shared_random();
  Random own = own_random();

 private:
  ErrorsReturn restores_handlers_;
  FailurePoint point_{};
  int rounds_with_errors_ = 0;
};

/// A receive that has failed may leave anything in its buffer, but not in the gaps or around it.
void verify_receive(int code, Memory& receive_buffer, const Bytes& message) {
  receive_buffer.verify(code == MPI_SUCCESS ? message : receive_buffer.read());
}

TEST_F(GpuStandInFailure, InASendOrAReceive) {
  for_rounds(100, [&](int round) {
    Transfer transfer(random_size(), round, random_shape(), random_shape(), own);
    const AttachedBuffer buffer(transfer.size, 2);
    const Mode mode = shared.pick(std::vector{Mode::standard, Mode::synchronous, Mode::buffered});
    const bool receives_first = shared.one_in(2);
    const Timing timing = receives_first && own.one_in(2) ? Timing::blocking : Timing::nonblocking;
    int code = MPI_SUCCESS;
    const auto exchange = [&] {
      MPI_Request receive = receives_first ? transfer.receive() : MPI_REQUEST_NULL;
      MPI_Request send = transfer.send(mode, {timing});
      if (!receives_first) {
        MPI_Probe(previous_rank(), round, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        receive = transfer.receive();
      }
      code = MPI_Wait(&receive, MPI_STATUS_IGNORE);
      finish(send);
    };
    succeeds_despite_failure(exchange);
    verify_receive(code, transfer.receive_buffer, pattern(transfer.size, previous_rank(), round));
    exchange();
    transfer.verify();
  });
}

TEST_F(GpuStandInFailure, InASendReceiveThatReplaces) {
  for_rounds(50, [&](int round) {
    const int size = random_size();
    Memory memory = Memory::of_bytes(size, random_shape(), own);
    int code = MPI_SUCCESS;
    const auto exchange = [&] {
      code =
          MPI_Sendrecv_replace(BUFFER(memory), next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    };
    memory.write(pattern(size, world_rank(), round));
    succeeds_despite_failure(exchange);
    verify_receive(code, memory, pattern(size, previous_rank(), round));
    memory.write(pattern(size, world_rank(), -round));
    exchange();
    memory.verify(pattern(size, previous_rank(), -round));
  });
}

TEST_F(GpuStandInFailure, InAPersistentOrAPartitionedTransfer) {
  for_rounds(60, [&](int round) {
    constexpr int sends = 4;
    const int size = random_size() / 20 * 20;
    const bool partitioned = shared.one_in(2);
    Memory data(Layout::plain(MPI_BYTE), size);
    // The partitions that are sent end within these elements.
    Memory receive_buffer(
        own.one_in(2) ? Layout::contiguous(MPI_BYTE, size / 5) : Layout::gapped(MPI_BYTE, size / 5, own), 5);
    MPI_Request send;
    MPI_Request receive;
    if (partitioned) {
      MPI_Psend_init(data.address(), sends, size / sends, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, MPI_INFO_NULL,
                     &send);
      MPI_Precv_init(receive_buffer.address(), 5, 1, receive_buffer.type(), previous_rank(), 0, MPI_COMM_WORLD,
                     MPI_INFO_NULL, &receive);
    } else {
      MPI_Send_init(BUFFER(data), next_rank(), 0, MPI_COMM_WORLD, &send);
      MPI_Recv_init(BUFFER(receive_buffer), previous_rank(), 0, MPI_COMM_WORLD, &receive);
    }
    int code = MPI_SUCCESS;
    const auto exchange = [&] {
      MPI_Start(&receive);
      MPI_Start(&send);
      if (partitioned) MPI_Pready_range(0, sends - 1, send);
      code = MPI_Wait(&receive, MPI_STATUS_IGNORE);
      MPI_Wait(&send, MPI_STATUS_IGNORE);
    };
    data.write(pattern(size, world_rank(), round));
    succeeds_despite_failure(exchange);
    verify_receive(code, receive_buffer, pattern(size, previous_rank(), round));
    data.write(pattern(size, world_rank(), -round));
    exchange();
    receive_buffer.verify(pattern(size, previous_rank(), -round));
    MPI_Request_free(&send);
    MPI_Request_free(&receive);
  });
}

TEST_F(GpuStandInFailure, InPacking) {
  for_rounds(40, [&](int /*round*/) {
    const int size = random_size();
    Memory data = Memory::of_bytes(size, random_shape(), own);
    Memory packed(Layout::plain(MPI_PACKED), size);
    int position = 0;
    const bool packs =
        succeeds_despite_failure([&] { MPI_Pack(BUFFER(data), packed.address(), size, &position, MPI_COMM_WORLD); });
    expect_equal(position, packs ? size : 0);
    packed.verify(packs ? data.read() : packed.read());
  });
}

// The communicators are used for long enough to get their shared-memory segments, and to leave them for long data.
TEST_F(GpuStandInFailure, InACollective) {
  std::vector<Roster> rosters{Roster(MPI_COMM_WORLD)};
  for_rounds(160, [&](int round) {
    if (round % 80 == 0) {
      rosters.emplace_back(MPI_COMM_WORLD);
      MPI_Comm_dup(MPI_COMM_WORLD, &rosters.back().comm);
      if (world_size() > 1) rosters.emplace_back(random_intercommunicator(shared));
    }
    const auto call = any_call(shared.pick(rosters), shared.pick(std::vector{3000, 100'000, 900'000}), shared);
    SCOPED_TRACE(call->description);
    const Form form{shared.one_in(2) ? Timing::blocking : Timing::nonblocking};
    call->fill(0);
    if (succeeds_despite_failure([&] { finish(call->make(form)); })) call->verify(0);
    call->fill(1);
    finish(call->make(form));
    call->verify(1);
  });
  for (std::size_t i = 1; i < rosters.size(); ++i) MPI_Comm_free(&rosters[i].comm);
}

// The root of a broadcast does not wait, so it can fail in one call while the others have yet to finish the last.
TEST_F(GpuStandInFailure, SpoilsNoEarlierCollective) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  for (int call = 0; call < 20; ++call) MPI_Barrier(comm);
  Array values(std::vector{world_rank()}, on_device);
  MPI_Request requests[2];
  if (world_rank() != 0) MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int early = world_rank();
  MPI_Ibcast(&early, 1, MPI_INT, 0, comm, &requests[0]);
  if (world_rank() == 0) stand_in().fail_call("cuMemcpyAsync", 1, Result::unknown, Repeat::once);
  MPI_Ibcast(values.data(), 1, MPI_INT, 0, comm, &requests[1]);
  for (int rank = 1; world_rank() == 0 && rank < world_size(); ++rank) {
    MPI_Send(nullptr, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
  }
  expect_equal(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
  expect_equal(early, 0);
  const int code = MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  stand_in().fail_call("cuMemcpyAsync", 1, Result::success, Repeat::once);
  raised_errors.clear();
  // A rank that is alone copies nothing.
  expect_class(code, world_size() == 1 ? MPI_SUCCESS : MPI_ERR_OTHER);
  MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace mpi_test
