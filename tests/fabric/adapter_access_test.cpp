// Puts and gets that the adapters carry out, and the cases in which they must not.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <limits>

#include "computing_target.hpp"

namespace mpi_test {
namespace {

using fabric_stand_in::Fault;

std::int64_t transfers() { return fabric_stand_in::counters().writes + fabric_stand_in::counters().reads; }

/// `rows` runs of `length` bytes, `gap` bytes apart.
struct Rows {
  Rows(int its_rows, int its_length, int its_gap) : rows(its_rows), length(its_length), gap(its_gap) {
    MPI_Type_vector(rows, length, length + gap, MPI_BYTE, &type);
    MPI_Type_commit(&type);
  }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  ~Rows() { MPI_Type_free(&type); }

  [[nodiscard]] int extent() const { return rows * (length + gap); }
  [[nodiscard]] int place_of(int byte) const { return byte + byte / length * gap; }

  int rows;
  int length;
  int gap;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

constexpr int window_size = 900'000;

/// Every rank follows the program on its model of the target's memory, and only one that has a window makes the calls.
void put_and_get_at_random(Random random, Bytes& model, const Window* window) {
  for (int step = 0; step < 40; ++step) {
    const int rows = random.one_in(2) ? 1 : random.between(2, 16);
    const int length = 1 + random.magnitude(window_size / 2 / rows);
    const Rows there(rows, length, random.below(3) * 100);
    const Rows here = random.one_in(3) && length < 20'000 ? Rows(length, rows, 1) : Rows(1, rows * length, 0);
    const int offset = random.below(window_size - there.extent());
    const bool puts = random.one_in(2);
    Bytes buffer = random.bytes(here.extent());
    Bytes expected = buffer;
    for (int byte = 0; byte < rows * length; ++byte) {
      auto& own = expected[here.place_of(byte)];
      auto& remote = model[offset + there.place_of(byte)];
      (puts ? remote : own) = puts ? own : remote;
    }
    const bool by_request = random.one_in(2);
    if (!window) continue;

    MPI_Request request = MPI_REQUEST_NULL;
    puts ? MPI_Rput(buffer.data(), 1, here.type, target, offset, 1, there.type, *window, &request)
         : MPI_Rget(buffer.data(), 1, here.type, target, offset, 1, there.type, *window, &request);
    by_request ? MPI_Wait(&request, MPI_STATUS_IGNORE) : MPI_Win_flush_local(target, *window);
    expect(buffer == expected);
    std::ranges::fill(buffer, 0x55);
    MPI_Win_flush(target, *window);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
}

TEST(AdapterAccess, NeedsNothingOfATargetThatIsLockedOrUnchecked) {
  Random shared = shared_random();
  for (const Flavour flavour : registered_flavours) {
    const Participants members(flavour);
    const Window window(members, window_size);
    Bytes model(window_size);
    for (const bool unchecked : {true, false}) {
      const Random program = shared.split();
      if (members.rank == origin && !unchecked) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
      while_target_computes(members, [&] {
        if (unchecked) MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
        put_and_get_at_random(program, model, &window);
        if (unchecked) MPI_Win_unlock_all(window);
      });
      if (members.rank == origin && !unchecked) MPI_Win_unlock(target, window);
      if (members.rank != target) continue;
      put_and_get_at_random(program, model, nullptr);
      expect(window.read(0, window_size) == model);
    }
  }
}

TEST(AdapterAccess, MayBeManyMoreThanCanBePosted) {
  constexpr int count = 1000;
  const Participants members(Flavour::allocate);
  const std::array<Window, 2> windows{Window(members, count), Window(members, count)};
  const Bytes data = pattern(count, origin);
  while_target_computes(members, [&] {
    std::array<Bytes, 2> fetched{Bytes(count), Bytes(count)};
    for (const Window& window : windows) MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    for (int at = 0; at < 2 * count; ++at)
      MPI_Put(&data[at / 2], 1, MPI_BYTE, target, at / 2, 1, MPI_BYTE, windows[at % 2]);
    for (const Window& window : windows) MPI_Win_flush_all(window);
    for (int at = 0; at < 2 * count; ++at) {
      MPI_Get(&fetched[at % 2][at / 2], 1, MPI_BYTE, target, at / 2, 1, MPI_BYTE, windows[at % 2]);
    }
    for (const Window& window : windows) MPI_Win_unlock_all(window);
    expect(fetched[0] == data && fetched[1] == data);
  });
}

TEST(AdapterAccess, WaitsForALockThatIsTakenLazily) {
  const Participants members(Flavour::allocate);
  const Window window(members, sizeof(int));
  if (members.rank == target) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
  members.barrier();
  const int value = 7;
  if (members.rank == origin) {
    MPI_Win_lock_all(0, window);
    MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, window);
  }
  for (int turn = 0; turn < 5; ++turn) members.barrier();
  if (members.rank == target) {
    expect_equal(window.load<int>(), 0);
    MPI_Win_unlock(target, window);
  }
  if (members.rank == origin) MPI_Win_flush(target, window);
  while_target_computes(members, [&] {
    int fetched = 0;
    MPI_Get(&fetched, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_flush(target, window);
    expect_equal(fetched, value);
  });
  if (members.rank == origin) MPI_Win_unlock_all(window);
}

/// The target is slow to handle the accumulate's frame, which a get through its adapter could then overtake.
TEST(AdapterAccess, FollowsTheFramesOfTheEpochBefore) {
  const Participants members(Flavour::allocate);
  const Window window(members, sizeof(int));
  const int one = 1;
  MPI_Win_fence(0, window);
  for (int round = 1; round <= 10; ++round) {
    if (members.rank == origin) MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
    if (members.rank == target) fabric_stand_in::delay_completions(2000);
    MPI_Win_fence(0, window);
    int fetched = round;
    if (members.rank == origin) MPI_Get(&fetched, 1, MPI_INT, target, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    expect_equal(fetched, round);
  }
}

TEST(AdapterCosts, AWindowIsPinnedUntilItIsFreedAndShortPutsPinNothing) {
  const Participants members(Flavour::create);
  {
    const Window makes_the_staging_buffers(members, 1);
  }
  const fabric_stand_in::Counters before = fabric_stand_in::counters();
  {
    const Window window(members, window_size);
    const Bytes data = pattern(100, origin);
    MPI_Win_fence(0, window);
    for (int at = 0; at < 100; ++at) MPI_Put(&data[at], 1, MPI_BYTE, members.next(), at, 1, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    expect(window.read(0, 100) == data);
    expect_equal(fabric_stand_in::counters().writes - before.writes, 100);
    expect_equal(fabric_stand_in::counters().registrations - before.registrations, 1);
    expect_equal(fabric_stand_in::counters().pinned_bytes - before.pinned_bytes, window_size);
  }
  expect_equal(fabric_stand_in::counters().pinned_bytes, before.pinned_bytes);
}

/// Puts to the next rank and gets the data back. Returns the number of writes and reads that this took.
std::int64_t transfers_for_round_trip(Flavour flavour, int size, const Rows& there) {
  const Participants members(flavour);
  const Window window(members, size);
  const int length = there.rows * there.length;
  const Bytes data = pattern(length, members.rank);
  Bytes fetched(length);
  const std::int64_t before = transfers();
  MPI_Win_fence(0, window);
  MPI_Put(data.data(), length, MPI_BYTE, members.next(), window.at(members.next()), 1, there.type, window);
  MPI_Win_fence(0, window);
  MPI_Get(fetched.data(), length, MPI_BYTE, members.next(), window.at(members.next()), 1, there.type, window);
  MPI_Win_fence(0, window);
  expect(fetched == data);
  return transfers() - before;
}

TEST(AdapterCosts, ManyShortRunsAndDynamicWindowsTakeFrames) {
  expect_equal(transfers_for_round_trip(Flavour::allocate, window_size, {16, 8, 8}), 2 * 16);
  expect_equal(transfers_for_round_trip(Flavour::allocate, window_size, {17, 8, 8}), 0);
  expect_equal(transfers_for_round_trip(Flavour::allocate, window_size, {100, 512, 8}), 2 * 100);
  expect_equal(transfers_for_round_trip(Flavour::allocate, window_size, {1, 500'000, 0}), 2);
  expect_equal(transfers_for_round_trip(Flavour::dynamic, window_size, {1, 8, 0}), 0);
}

TEST(WithoutAnAdapter, AccessesAreFrames) {
  expect_equal(transfers_for_round_trip(Flavour::allocate, 8, {1, 8, 0}), 0);
}

/// The stand-in's limit leaves 400 KiB beside Starling's own buffers.
TEST(AdapterUnderALimit, WhatCannotBePinnedIsCopied) {
  expect_equal(transfers_for_round_trip(Flavour::allocate, window_size, {1, 8, 0}), 0);
  constexpr int pieces = 40;
  constexpr int size = pieces * 8192;
  expect_equal(transfers_for_round_trip(Flavour::allocate, size, {1, size, 0}), 2 * pieces);
}

TEST(AdapterFaults, FailTheFlushAndAPendingRequestAndLeaveTheWindowUsable) {
  const Participants members(Flavour::allocate);
  const Window window(members, window_size);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  Bytes data = pattern(window_size, origin);
  while_target_computes(members, [&] {
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    for (const Fault fault : {Fault::refusal, Fault::failed_completion}) {
      for (const int size : {8, window_size}) {
        fabric_stand_in::inject_faults(fault, 2);
        MPI_Put(data.data(), size, MPI_BYTE, target, 0, size, MPI_BYTE, window);
        const int code = MPI_Win_flush(target, window);
        expect_class(code, MPI_ERR_OTHER);
        std::string text(MPI_MAX_ERROR_STRING, ' ');
        int length = 0;
        MPI_Error_string(code, text.data(), &length);
        expect(text.find("could not write to the window of rank") != std::string::npos);

        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Rget(data.data(), size, MPI_BYTE, target, 0, size, MPI_BYTE, window, &request);
        expect_class(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_OTHER);
        expect_class(MPI_Win_flush(target, window), MPI_ERR_OTHER);
      }
    }
    fabric_stand_in::inject_faults(Fault::full_queue, 50);
    MPI_Put(data.data(), window_size, MPI_BYTE, target, 0, window_size, MPI_BYTE, window);
    expect_equal(MPI_Win_unlock_all(window), MPI_SUCCESS);
  });
  if (members.rank == target) expect(window.read(0, window_size) == pattern(window_size, origin));
}

TEST(AdapterFaults, FailTheTargetsFenceToo) {
  const Participants members(Flavour::allocate);
  const Window window(members, sizeof(int));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Win_fence(0, window);
  if (members.rank == origin) {
    fabric_stand_in::inject_faults(Fault::failed_completion, 1);
    MPI_Put(&members.size, 1, MPI_INT, target, 0, 1, MPI_INT, window);
  }
  expect_class(MPI_Win_fence(0, window), members.rank <= target ? MPI_ERR_OTHER : MPI_SUCCESS);
}

/// Every rank is blocked and no frame is in flight, for longer than mpiexec takes to prove a deadlock.
TEST(SlowAdapter, IsNoDeadlock) {
  const Participants members(Flavour::allocate);
  const Window window(members, sizeof(int));
  MPI_Win_fence(0, window);
  if (members.rank == origin) {
    static auto* const inject = fabric_stand_in::find<void(Fault, int)>("stand_in_inject_faults");
    inject(Fault::full_queue, std::numeric_limits<int>::max());
    ::signal(SIGALRM, [](int /*signal*/) { inject(Fault::full_queue, 0); });
    ::alarm(3);
    MPI_Put(&members.size, 1, MPI_INT, target, 0, 1, MPI_INT, window);
  }
  MPI_Win_fence(0, window);
  if (members.rank == target) expect_equal(window.load<int>(), members.size);
}

}  // namespace
}  // namespace mpi_test
