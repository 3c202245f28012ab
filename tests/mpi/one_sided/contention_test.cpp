// Atomicity, ordering, exclusion and progress when ranks contend for one location, or when one of them is busy.
#include <atomic>
#include <cstdlib>
#include <numeric>

#include "one_sided/window.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

constexpr int turns = 60;

/// Checks that each of 0, 1, 2 and so on was fetched exactly once, by some rank.
void expect_all_tickets(const Participants& members, const std::vector<int>& own) {
  const int count = static_cast<int>(own.size());
  std::vector<int> all(count * members.size);
  MPI_Allgather(own.data(), count, MPI_INT, all.data(), count, MPI_INT, members.comm);
  std::sort(all.begin(), all.end());
  std::vector<int> expected(all.size());
  std::iota(expected.begin(), expected.end(), 0);
  expect_equal(all, expected);
}

void draw_tickets_by_fetches(MPI_Info hints) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, sizeof(int), {.info = hints});
    const int one = 1;
    std::vector<int> tickets(turns);
    MPI_Win_lock_all(0, window);
    for (int turn = 0; turn < turns; ++turn) {
      if (turn % 2 == 0) {
        MPI_Fetch_and_op(&one, &tickets[turn], MPI_INT, 0, window.at(0), MPI_SUM, window);
      } else {
        MPI_Get_accumulate(&one, 1, MPI_INT, &tickets[turn], 1, MPI_INT, 0, window.at(0), 1, MPI_INT, MPI_SUM, window);
      }
      if (turn % 7 == 0) MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    expect(std::is_sorted(tickets.begin(), tickets.end()));
    expect_all_tickets(members, tickets);
  }
}

TEST(OneSidedContention, FetchesDrawEachTicketOnce) {
  for (const char* granularity : {"0", "4"}) draw_tickets_by_fetches(Granularity(granularity));
}

void draw_tickets_by_swaps(MPI_Info hints) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, sizeof(int), {.info = hints});
    std::vector<int> tickets;
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    for (int guess = 0, found = 0; std::ssize(tickets) < turns; guess = found) {
      const int next = guess + 1;
      MPI_Compare_and_swap(&next, &guess, &found, MPI_INT, 0, window.at(0), window);
      MPI_Win_flush_local(0, window);
      if (found == guess) tickets.push_back(found++);
    }
    MPI_Win_unlock(0, window);
    expect_all_tickets(members, tickets);
  }
}

TEST(OneSidedContention, CompareAndSwapDrawsEachTicketOnce) {
  for (const char* granularity : {"0", "4"}) draw_tickets_by_swaps(Granularity(granularity));
}

/// Rank 0 polls its own memory with calls that have nothing to wait for, and must serve rank 1 meanwhile.
TEST(OneSidedContention, ATargetThatPollsItselfServesOthers) {
  ONLY_ON_STARLING();
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    if (members.size < 2) continue;
    const Window window(members, 2 * sizeof(int));
    MPI_Win_lock_all(0, window);
    for (const MPI_Aint flag : {MPI_Aint{0}, MPI_Aint{sizeof(int)}}) {
      members.barrier();
      int value = 1;
      // The accumulate must not start until rank 0 has left the barrier, which would serve it.
      if (members.rank == 0) MPI_Send(nullptr, 0, MPI_INT, 1, 0, members.comm);
      if (members.rank == 1) {
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, members.comm, MPI_STATUS_IGNORE);
        MPI_Accumulate(&value, 1, MPI_INT, 0, window.at(0, flag), 1, MPI_INT, MPI_REPLACE, window);
        MPI_Win_flush(0, window);
      }
      for (value = 0; members.rank == 0 && value == 0;) {
        if (flag == 0) {
          MPI_Request request;
          MPI_Rget_accumulate(nullptr, 0, MPI_INT, &value, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, MPI_NO_OP, window,
                              &request);
          MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
          MPI_Win_flush(1, window);
          value = window.load<int>(flag);
        }
      }
    }
    MPI_Win_unlock_all(window);
  }
}

TEST(OneSidedContention, SwapsLoseNoValue) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, sizeof(int));
    std::vector<int> given(turns);
    std::vector<int> taken(turns);
    std::iota(given.begin(), given.end(), 1 + members.rank * turns);
    MPI_Win_fence(0, window);
    for (int turn = 0; turn < turns; ++turn) {
      MPI_Fetch_and_op(&given[turn], &taken[turn], MPI_INT, 0, window.at(0), MPI_REPLACE, window);
    }
    MPI_Win_fence(0, window);
    // The window's last value stands in for the greatest, so that the values count from 0 without a gap.
    int last = window.load<int>();
    MPI_Bcast(&last, 1, MPI_INT, 0, members.comm);
    std::replace(taken.begin(), taken.end(), members.size * turns, last);
    expect_all_tickets(members, taken);
  }
}

/// This fails if an implementation uses the processor's atomics for one element and a lock for many.
void expect_mutually_atomic_sums(MPI_Info hints) {
  const int length = shortened(160'000) / int{sizeof(double)};
  const std::vector<double> ones(length, 1);
  std::vector<double> fetched(length);
  MPI_Datatype evens;
  MPI_Type_vector(length / 2, 1, 2, MPI_DOUBLE, &evens);
  MPI_Type_commit(&evens);
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, length * MPI_Aint{sizeof(double)}, {.info = hints});
    constexpr int repeats = 6;
    const MPI_Aint start = window.at(0);
    MPI_Win_lock_all(0, window);
    for (int repeat = 0; repeat < repeats; ++repeat) {
      MPI_Accumulate(ones.data(), length, MPI_DOUBLE, 0, start, length, MPI_DOUBLE, MPI_SUM, window);
      MPI_Accumulate(ones.data(), length / 2, MPI_DOUBLE, 0, start, 1, evens, MPI_SUM, window);
      for (int turn = 0; turn < turns; ++turn) {
        MPI_Accumulate(ones.data(), 1, MPI_DOUBLE, 0, start, 1, MPI_DOUBLE, MPI_SUM, window);
        MPI_Fetch_and_op(ones.data(), &fetched[turn], MPI_DOUBLE, 0, start, MPI_SUM, window);
      }
      MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    window.settle();
    for (int i = 0; i < length && members.rank == 0; ++i) {
      const int each = 1 + (i % 2 == 0 ? 1 : 0) + (i == 0 ? 2 * turns : 0);
      expect(window.load<double>(i * MPI_Aint{sizeof(double)}) == each * repeats * members.size);
    }
  }
  MPI_Type_free(&evens);
}

TEST(OneSidedContention, SumsOfEveryLengthAndShapeAreMutuallyAtomic) {
  for (const char* granularity : {"0", "8", "64"}) expect_mutually_atomic_sums(Granularity(granularity));
}

TEST(OneSidedContention, AWideElementIsNeverSeenHalfWritten) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, 2 * sizeof(double));
    MPI_Win_lock_all(0, window);
    for (int turn = 0; turn < turns; ++turn) {
      const double value = turn * members.size + members.rank;
      const double given[] = {value, -value};
      double taken[] = {1, 1};
      MPI_Fetch_and_op(given, taken, MPI_C_DOUBLE_COMPLEX, 0, window.at(0), turn % 2 ? MPI_NO_OP : MPI_REPLACE, window);
      MPI_Win_flush(0, window);
      expect(taken[0] == -taken[1]);
    }
    MPI_Win_unlock_all(window);
  }
}

/// A short call may not overtake a long one, whether either reads or writes.
TEST(OneSidedContention, AccumulatesFromOneOriginKeepTheirOrder) {
  for (const Flavour flavour : flavours) {
    for (const int length : {3, 400'000}) {
      const Participants members(flavour);
      const Window window(members, length * MPI_Aint{sizeof(int)});
      const int target = members.next();
      const MPI_Aint start = window.at(target);
      const MPI_Aint last = window.at(target, (length - 1) * MPI_Aint{sizeof(int)});
      const std::vector<int> ones(length, 1);
      const int later[] = {2, 3};
      std::vector<int> all(length);
      int fetched[] = {0, 0};
      MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
      MPI_Accumulate(ones.data(), length, MPI_INT, target, start, length, MPI_INT, MPI_REPLACE, window);
      MPI_Fetch_and_op(nullptr, &fetched[0], MPI_INT, target, last, MPI_NO_OP, window);
      MPI_Accumulate(&later[0], 1, MPI_INT, target, last, 1, MPI_INT, MPI_REPLACE, window);
      MPI_Get_accumulate(nullptr, 0, MPI_INT, all.data(), length, MPI_INT, target, start, length, MPI_INT, MPI_NO_OP,
                         window);
      MPI_Fetch_and_op(&later[1], &fetched[1], MPI_INT, target, last, MPI_REPLACE, window);
      MPI_Win_unlock(target, window);
      expect_equal({fetched[0], all.back(), fetched[1]}, {1, 2, 2});
      expect_equal(std::count(all.begin(), all.end(), 1), length - 1);
      window.settle();
      expect_equal(window.load<int>((length - 1) * MPI_Aint{sizeof(int)}), 3);
    }
  }
}

/// Writers raise two counters in separate steps, and no holder of any kind of lock may see them differ.
TEST(OneSidedContention, AnExclusiveLockKeepsOutEveryOther) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, 2 * sizeof(int));
    for (int turn = 0; turn < turns; ++turn) {
      const int role = (turn + members.rank) % 3;
      role == 2 ? MPI_Win_lock_all(0, window)
                : MPI_Win_lock(role == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
      int counters[] = {-1, -2};
      for (int i = 0; i < 2; ++i) {
        const MPI_Aint offset = i * MPI_Aint{sizeof(int)};
        if (members.rank == 0) {
          counters[i] = window.load<int>(offset);
          if (role == 0) window.store(counters[i] + 1, offset);
        } else {
          MPI_Get(&counters[i], 1, MPI_INT, 0, window.at(0, offset), 1, MPI_INT, window);
          MPI_Win_flush(0, window);
          const int raised = counters[i] + 1;
          if (role == 0) MPI_Put(&raised, 1, MPI_INT, 0, window.at(0, offset), 1, MPI_INT, window);
        }
        MPI_Win_flush(0, window);
      }
      role == 2 ? MPI_Win_unlock_all(window) : MPI_Win_unlock(0, window);
      expect_equal(counters[0], counters[1]);
    }
    window.settle();
    if (members.rank == 0) expect_equal(window.load<int>(), turns / 3 * members.size);
  }
}

TEST(OneSidedContention, RanksThatPollUnderLocksDoNotStarveAWriter) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    for (const int kind : {MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE}) {
      const Window window(members, sizeof(int));
      const int news = 42;
      const int writer = members.size - 1;
      if (members.rank == writer) {
        // Each of the others says when it has begun to poll.
        for (int rank = 0; rank < writer; ++rank)
          MPI_Recv(nullptr, 0, MPI_INT, rank, 0, members.comm, MPI_STATUS_IGNORE);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Put(&news, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
      }
      int seen = 0;
      for (int polls = 0; seen == 0; ++polls) {
        if (polls == 1 && members.rank != writer) MPI_Send(nullptr, 0, MPI_INT, writer, 0, members.comm);
        MPI_Win_lock(kind, 0, 0, window);
        if (members.rank == 0) seen = window.load<int>();
        if (members.rank != 0) MPI_Get(&seen, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, window);
        MPI_Win_unlock(0, window);
      }
      expect_equal(seen, news);
    }
  }
}

TEST(OneSidedProgress, ATargetThatOnlyPollsServesOthers) {
  ONLY_ON_STARLING();
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, sizeof(int));
    const int one = 1;
    MPI_Win_lock_all(0, window);
    MPI_Accumulate(&one, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, MPI_SUM, window);
    MPI_Win_flush(0, window);
    int seen = 0;
    while (members.rank == 0 && seen < members.size) {
      MPI_Fetch_and_op(nullptr, &seen, MPI_INT, 0, window.at(0), MPI_NO_OP, window);
      MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    if (members.rank == 0) expect_equal(seen, members.size);
  }
}

TEST(OneSidedProgress, AnOriginWaitsForALatePost) {
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, sizeof(int));
    MPI_Group origin = members.group_of({members.previous()});
    MPI_Group target = members.group_of({members.next()});
    const std::vector<Process> processes = processes_of(members.comm);
    for (int turn = 1; turn <= 4; ++turn) {
      if (turn % members.size == members.rank) processes[members.previous()].await_asleep();
      expect_equal(window.load<int>(), turn - 1);
      MPI_Win_post(origin, 0, window);
      MPI_Win_start(target, 0, window);
      MPI_Put(&turn, 1, MPI_INT, members.next(), window.at(members.next()), 1, MPI_INT, window);
      MPI_Win_complete(window);
      MPI_Win_wait(window);
      expect_equal(window.load<int>(), turn);
    }
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
  }
}

/// The first rank of each host makes no MPI call until the others there say, through shared memory, that they are done.
void expect_progress_without_the_target(Flavour flavour) {
  constexpr int length = 100'000;
  const Participants sharers(Flavour::shared);
  const Window signal(sharers, sizeof(int));
  MPI_Aint size = 0;
  int unit = 0;
  int* word = nullptr;
  MPI_Win_shared_query(signal, 0, &size, &unit, &word);
  const std::atomic_ref<int> done(*word);

  const Participants host(flavour, true);
  const Window window(host, length * sizeof(int));
  if (host.rank == 0) {
    await([&] { return done == host.size - 1; }, std::string("progress on ") + name_of(flavour));
  } else {
    std::vector<int> data(length);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(data.data(), length, MPI_INT, 0, window.at(0), length, MPI_INT, window);
    MPI_Win_flush(0, window);
    for (int& value : data) ++value;
    MPI_Put(data.data(), length, MPI_INT, 0, window.at(0), length, MPI_INT, window);
    MPI_Win_unlock(0, window);
    const int one = 1;
    MPI_Win_lock_all(0, window);
    MPI_Fetch_and_op(&one, data.data(), MPI_INT, 0, window.at(0), MPI_SUM, window);
    MPI_Win_unlock_all(window);
    ++done;
  }
  window.settle();
  if (host.rank != 0) return;
  expect_equal(window.load<int>(), 2 * (host.size - 1));
  expect_equal(window.load<int>((length - 1) * sizeof(int)), host.size - 1);
}

TEST(OneSidedProgress, MappedMemoryNeedsNothingOfItsTarget) {
  ONLY_ON_STARLING();
  const char* transport = std::getenv("STARLING_TRANSPORT");
  if (transport && std::string_view(transport) != "auto") GTEST_SKIP() << "needs shared memory";
  expect_progress_without_the_target(Flavour::allocate);
  expect_progress_without_the_target(Flavour::shared);
}

TEST(OneSidedProgress, TheProgressThreadServesAnyWindow) {
  ONLY_ON_STARLING();
  const char* thread = std::getenv("STARLING_PROGRESS_THREAD");
  if (!thread || std::string_view(thread) != "1") GTEST_SKIP() << "needs the progress thread";
  for (const Flavour flavour : flavours) expect_progress_without_the_target(flavour);
}

/// Between two ranks a fence asks for no confirmation, and relies on its barrier to follow the accesses. There are many
/// epochs because a communicator's barriers could move to shared memory from the sixteenth on.
TEST(OneSidedContention, EveryFenceCompletesTheAccessesBeforeIt) {
  constexpr int epochs = 20;
  constexpr int puts = 2000;  // More than a ring holds, so that some are still queued at the origin.
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, puts * sizeof(int));
    int stale = 0;
    for (int epoch = 1; epoch <= epochs; ++epoch) {
      MPI_Win_fence(0, window);
      for (int put = 0; put < puts; ++put) {
        MPI_Put(&epoch, 1, MPI_INT, members.next(), window.at(members.next(), put * MPI_Aint{sizeof(int)}), 1, MPI_INT,
                window);
      }
      MPI_Win_fence(0, window);
      if (window.load<int>((puts - 1) * sizeof(int)) != epoch) ++stale;
    }
    expect_equal(stale, 0);
  }
}

}  // namespace
}  // namespace mpi_test
