// Erroneous one-sided calls get the right error class, change nothing, and leave the window usable.
#include <functional>
#include <limits>

#include "one_sided/window.hpp"
#include "support/harness.hpp"

namespace mpi_test {
namespace {

constexpr int window_ints = 16;

/// Runs `test` on a window of each flavour that returns its errors, and that must still be all zeros afterwards.
void on_each_flavour(const std::function<void(const Participants&, const Window&)>& test) {
  for (const Flavour flavour : flavours) {
    SCOPED_TRACE(name_of(flavour));
    const Participants members(flavour);
    const Window window(members, window_ints * sizeof(int), {.unit = sizeof(int)});
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    test(members, window);
    members.barrier();
    expect_equal(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, members.rank, 0, window), MPI_SUCCESS);
    expect(window.read(0, window_ints * sizeof(int)) == Bytes(window_ints * sizeof(int)));
    expect_equal(MPI_Win_unlock(members.rank, window), MPI_SUCCESS);
  }
}

/// Makes each kind of call on `ints` integers. Single-element calls are made only if the target is a single element.
std::vector<std::function<int()>> calls(MPI_Win window, int target, MPI_Aint at, int ints = 1,
                                        MPI_Datatype type = MPI_INT) {
  static const std::vector<int> ones(1'000'000, 1);
  static std::vector<int> results(ones.size());
  static const int zero = 0;
  const int* in = ones.data();
  int* out = results.data();
  const int count = type == MPI_INT ? ints : 1;
  std::vector<std::function<int()>> all = {
      [=] { return MPI_Put(in, ints, MPI_INT, target, at, count, type, window); },
      [=] { return MPI_Get(out, ints, MPI_INT, target, at, count, type, window); },
      [=] { return MPI_Accumulate(in, ints, MPI_INT, target, at, count, type, MPI_SUM, window); },
      [=] {
        return MPI_Get_accumulate(in, ints, MPI_INT, out, ints, MPI_INT, target, at, count, type, MPI_SUM, window);
      }};
  if (ints > 1 || type != MPI_INT) return all;
  all.emplace_back([=] { return MPI_Fetch_and_op(in, out, MPI_INT, target, at, MPI_SUM, window); });
  all.emplace_back([=] { return MPI_Compare_and_swap(in, &zero, out, MPI_INT, target, at, window); });
  return all;
}

void expect_no_epoch(const Window& window, int target, Where where = Where::current()) {
  for (const auto& call : calls(window, target, window.at(target))) expect_class(call(), MPI_ERR_RMA_SYNC, where);
}

/// Only the target knows what is attached to a dynamic window, so there the error may wait for `complete`.
void expect_out_of_range(const Participants& members, const std::function<int()>& call,
                         const std::function<int()>& complete) {
  const int at_once = call();
  const int later = complete();
  if (at_once == MPI_SUCCESS && members.flavour == Flavour::dynamic) return expect_class(later, MPI_ERR_RMA_RANGE);
  expect_class(at_once, MPI_ERR_RMA_RANGE);
  expect_equal(later, MPI_SUCCESS);
}

TEST(OneSidedErrors, AnAccessPartlyOutsideTheWindowTouchesNothing) {
  ONLY_ON_STARLING();
  MPI_Datatype forwards;
  MPI_Datatype backwards;
  MPI_Type_vector(2, 1, window_ints, MPI_INT, &forwards);
  MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
  MPI_Type_commit(&forwards);
  MPI_Type_commit(&backwards);
  on_each_flavour([&](const Participants& members, const Window& window) {
    const int target = members.next();
    const MPI_Aint start = window.at(target);
    MPI_Win_lock_all(0, window);
    for (const auto& kinds : {calls(window, target, window.at(target, window_ints * sizeof(int))),
                              calls(window, target, std::numeric_limits<MPI_Aint>::max() - 1),
                              calls(window, target, MPI_Aint{1} << 62), calls(window, target, start - 1),
                              calls(window, target, start, window_ints + 1), calls(window, target, start, 1'000'000),
                              calls(window, target, start, 2, forwards), calls(window, target, start, 2, backwards)}) {
      for (const auto& call : kinds) expect_out_of_range(members, call, [&] { return MPI_Win_flush(target, window); });
    }
    expect_equal(MPI_Win_unlock_all(window), MPI_SUCCESS);
  });
  MPI_Type_free(&forwards);
  MPI_Type_free(&backwards);
}

TEST(OneSidedErrors, EveryKindOfEpochReportsAnAccessOutsideTheWindow) {
  ONLY_ON_STARLING();
  on_each_flavour([](const Participants& members, const Window& window) {
    const int target = members.next();
    MPI_Group origins = members.group_of({members.previous()});
    MPI_Group targets = members.group_of({target});
    for (const auto& call : calls(window, target, window.at(target), window_ints + 1)) {
      MPI_Win_fence(0, window);
      expect_out_of_range(members, call, [&] { return MPI_Win_fence(MPI_MODE_NOSUCCEED, window); });
      MPI_Win_post(origins, 0, window);
      MPI_Win_start(targets, 0, window);
      expect_out_of_range(members, call, [&] { return MPI_Win_complete(window); });
      expect_equal(MPI_Win_wait(window), MPI_SUCCESS);
      members.barrier();
      MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
      expect_out_of_range(members, call, [&] { return MPI_Win_unlock(target, window); });
      members.barrier();
    }
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
  });
}

TEST(OneSidedErrors, TheBoundsAreThoseOfTheTarget) {
  ONLY_ON_STARLING();
  for (const Flavour flavour : flavours) {
    const Participants members(flavour);
    const Window window(members, 8 * members.rank, {.unit = 1 + members.rank % 2});
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    Bytes data(8 * members.size);
    MPI_Win_lock_all(0, window);
    for (int target = 0; target < members.size; ++target) {
      const auto get = [&](int size) {
        return MPI_Get(data.data(), size, MPI_BYTE, target, window.at(target), size, MPI_BYTE, window);
      };
      const auto flush = [&] { return MPI_Win_flush(target, window); };
      expect_out_of_range(members, [&] { return get(8 * target + 1); }, flush);
      expect_equal({get(8 * target), flush()}, {MPI_SUCCESS, MPI_SUCCESS});
    }
    MPI_Win_unlock_all(window);
  }
}

TEST(OneSidedErrors, DetachedMemoryIsOutOfRange) {
  ONLY_ON_STARLING();
  const Participants members(Flavour::dynamic);
  const Window window(members, sizeof(int));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const int target = members.next();
  const auto flush = [&] { return MPI_Win_flush(target, window); };
  const auto all = calls(window, target, window.at(target));
  MPI_Win_lock_all(0, window);
  expect_equal({all[0](), flush()}, {MPI_SUCCESS, MPI_SUCCESS});
  members.barrier();
  expect_equal(MPI_Win_detach(window, window.base()), MPI_SUCCESS);
  window.store(0);
  members.barrier();
  for (const auto& call : all) expect_out_of_range(members, call, flush);
  MPI_Win_unlock_all(window);
  members.barrier();
  expect_equal(window.load<int>(), 0);
}

TEST(OneSidedErrors, AnAccessNeedsAnEpochThatCoversItsTarget) {
  ONLY_ON_STARLING();
  on_each_flavour([](const Participants& members, const Window& window) {
    const int target = members.next();
    expect_no_epoch(window, target);
    MPI_Win_fence(0, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    expect_no_epoch(window, target);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
    expect_no_epoch(window, target);
    MPI_Win_complete(window);
    MPI_Win_lock(MPI_LOCK_SHARED, members.rank, 0, window);
    if (target != members.rank) {
      expect_no_epoch(window, target);
      expect_class(MPI_Win_flush(target, window), MPI_ERR_RMA_SYNC);
      expect_class(MPI_Win_unlock(target, window), MPI_ERR_RMA_SYNC);
    }
    MPI_Win_unlock(members.rank, window);
    MPI_Win_lock_all(0, window);
    MPI_Win_unlock_all(window);
    expect_no_epoch(window, target);
    expect_no_epoch(window, members.rank);
  });
}

TEST(OneSidedErrors, AnEpochThatIsNotOpenCannotBeClosedOrFlushed) {
  ONLY_ON_STARLING();
  on_each_flavour([](const Participants& members, const Window& window) {
    int flag = 0;
    int value = 0;
    MPI_Request request;
    for (const int code :
         {MPI_Win_unlock(members.next(), window), MPI_Win_unlock_all(window), MPI_Win_complete(window),
          MPI_Win_wait(window), MPI_Win_test(window, &flag), MPI_Win_flush(members.next(), window),
          MPI_Win_flush_local(members.next(), window), MPI_Win_flush_all(window), MPI_Win_flush_local_all(window),
          MPI_Rget(&value, 1, MPI_INT, 0, window.at(0), 1, MPI_INT, window, &request)}) {
      expect_class(code, MPI_ERR_RMA_SYNC);
    }
  });
}

TEST(OneSidedErrors, EpochsDoNotNest) {
  ONLY_ON_STARLING();
  on_each_flavour([](const Participants& members, const Window& window) {
    const int target = members.next();
    const auto expect_none_opens = [&](Where where = Where::current()) {
      MPI_Win handle = window;
      for (const int code :
           {MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window), MPI_Win_lock_all(0, window),
            MPI_Win_start(MPI_GROUP_EMPTY, 0, window), MPI_Win_fence(0, window), MPI_Win_free(&handle)}) {
        expect_class(code, MPI_ERR_RMA_SYNC, where);
      }
    };
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    expect_none_opens();
    expect_class(MPI_Win_unlock_all(window), MPI_ERR_RMA_SYNC);
    expect_equal(MPI_Win_unlock(target, window), MPI_SUCCESS);

    MPI_Win_lock_all(0, window);
    expect_none_opens();
    expect_class(MPI_Win_unlock(target, window), MPI_ERR_RMA_SYNC);
    expect_equal(MPI_Win_unlock_all(window), MPI_SUCCESS);

    MPI_Win_start(MPI_GROUP_EMPTY, 0, window);
    expect_none_opens();
    expect_equal(MPI_Win_complete(window), MPI_SUCCESS);

    members.barrier();
    MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
    expect_class(MPI_Win_post(MPI_GROUP_EMPTY, 0, window), MPI_ERR_RMA_SYNC);
    expect_equal(MPI_Win_wait(window), MPI_SUCCESS);

    int value = 0;
    MPI_Win_fence(0, window);
    MPI_Get(&value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window);
    expect_class(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window), MPI_ERR_RMA_SYNC);
    expect_equal(MPI_Win_fence(0, window), MPI_SUCCESS);
  });
}

TEST(OneSidedErrors, ARefusedFetchFailsItsRequest) {
  ONLY_ON_STARLING();
  const Participants members(Flavour::dynamic);
  const Window window(members, sizeof(int));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Win_lock_all(0, window);
  for (const int ints : {2, 100'000}) {
    std::vector<int> receive_buffer(ints);
    MPI_Request request;
    MPI_Rget(receive_buffer.data(), ints, MPI_INT, members.next(), window.at(members.next()), ints, MPI_INT, window,
             &request);
    expect_class(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    expect_class(MPI_Win_flush_all(window), MPI_ERR_RMA_RANGE);
  }
  expect_equal(MPI_Win_unlock_all(window), MPI_SUCCESS);
}

TEST(OneSidedErrors, BadArgumentsOfSynchronisationAreNamed) {
  ONLY_ON_STARLING();
  on_each_flavour([](const Participants& members, const Window& window) {
    for (const int code :
         {MPI_Win_fence(MPI_MODE_NOCHECK, window), MPI_Win_post(MPI_GROUP_EMPTY, MPI_MODE_NOSUCCEED, window),
          MPI_Win_start(MPI_GROUP_EMPTY, MPI_MODE_NOPUT, window),
          MPI_Win_lock(MPI_LOCK_SHARED, 0, MPI_MODE_NOSTORE, window), MPI_Win_lock_all(-1, window)}) {
      expect_class(code, MPI_ERR_ASSERT);
    }
    expect_class(MPI_Win_lock(MPI_LOCK_SHARED + MPI_LOCK_EXCLUSIVE, 0, 0, window), MPI_ERR_LOCKTYPE);
    expect_class(MPI_Win_lock(MPI_LOCK_SHARED, members.size, 0, window), MPI_ERR_RANK);
    expect_class(MPI_Win_start(MPI_GROUP_NULL, 0, window), MPI_ERR_GROUP);
  });
}

TEST(OneSidedErrors, BadArgumentsOfAnAccessAreNamed) {
  ONLY_ON_STARLING();
  MPI_Op own;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) { fail("a user's operation ran on a window"); }, 1, &own);
  MPI_Datatype derived;
  MPI_Type_contiguous(1, MPI_INT, &derived);
  MPI_Type_commit(&derived);
  on_each_flavour([&](const Participants& members, const Window& window) {
    const int in[] = {1, 1};
    int out[2];
    const MPI_Aint at = window.at(0);
    MPI_Win_lock_all(0, window);
    for (const auto& call : calls(window, members.size, 0)) expect_class(call(), MPI_ERR_RANK);
    for (MPI_Op op : {own, MPI_OP_NULL, MPI_MINLOC}) {
      expect_class(MPI_Accumulate(in, 1, MPI_INT, 0, at, 1, MPI_INT, op, window), MPI_ERR_OP);
      expect_class(MPI_Get_accumulate(in, 1, MPI_INT, out, 1, MPI_INT, 0, at, 1, MPI_INT, op, window), MPI_ERR_OP);
      expect_class(MPI_Fetch_and_op(in, out, MPI_INT, 0, at, op, window), MPI_ERR_OP);
    }
    expect_class(MPI_Accumulate(in, 1, MPI_INT, 0, at, 1, MPI_INT, MPI_NO_OP, window), MPI_ERR_OP);
    for (const int count : {0, 1}) {
      const int expected = count == 0 ? MPI_SUCCESS : MPI_ERR_OP;
      expect_class(MPI_Accumulate(in, count, MPI_BYTE, 0, at, count, MPI_BYTE, MPI_SUM, window), expected);
      expect_class(
          MPI_Get_accumulate(in, count, MPI_BYTE, out, count, MPI_BYTE, 0, at, count, MPI_BYTE, MPI_SUM, window),
          expected);
    }
    expect_class(MPI_Put(in, -1, MPI_INT, 0, at, 1, MPI_INT, window), MPI_ERR_COUNT);
    expect_class(MPI_Put(in, 1, MPI_INT, 0, at, 1, MPI_DATATYPE_NULL, window), MPI_ERR_TYPE);
    expect_class(MPI_Accumulate(in, 1, MPI_INT, 0, at, 1, MPI_FLOAT, MPI_SUM, window), MPI_ERR_TYPE);
    expect_class(MPI_Fetch_and_op(in, out, derived, 0, at, MPI_SUM, window), MPI_ERR_TYPE);
    expect_class(MPI_Compare_and_swap(in, in, out, MPI_FLOAT, 0, at, window), MPI_ERR_TYPE);
    expect(MPI_Put(in, 2, MPI_INT, 0, at, 1, MPI_INT, window) != MPI_SUCCESS);
    expect(MPI_Get(out, 1, MPI_INT, 0, at, 2, MPI_INT, window) != MPI_SUCCESS);
    expect_equal(MPI_Win_unlock_all(window), MPI_SUCCESS);
  });
  MPI_Type_free(&derived);
  MPI_Op_free(&own);
}

TEST(OneSidedErrors, OnlyADynamicWindowAttachesAndNeverTwice) {
  ONLY_ON_STARLING();
  on_each_flavour([](const Participants& members, const Window& window) {
    char memory[32];
    if (members.flavour != Flavour::dynamic) {
      expect_class(MPI_Win_attach(window, memory, 8), MPI_ERR_RMA_FLAVOR);
      expect_class(MPI_Win_detach(window, memory), MPI_ERR_RMA_FLAVOR);
      return;
    }
    expect_class(MPI_Win_attach(window, memory, -1), MPI_ERR_SIZE);
    expect_equal(MPI_Win_attach(window, memory + 8, 8), MPI_SUCCESS);
    for (const auto& [start, size] : {std::pair{8, 8}, {0, 9}, {15, 8}, {10, 2}, {0, 32}}) {
      expect_class(MPI_Win_attach(window, memory + start, size), MPI_ERR_RMA_ATTACH);
    }
    expect(MPI_Win_detach(window, memory + 9) != MPI_SUCCESS);
    for (const int start : {0, 16}) expect_equal(MPI_Win_attach(window, memory + start, 8), MPI_SUCCESS);
    for (const int start : {0, 8, 16}) expect_equal(MPI_Win_detach(window, memory + start), MPI_SUCCESS);
  });
}

TEST(OneSidedErrors, BadArgumentsOfAConstructorAreNamed) {
  ONLY_ON_STARLING();
  const ErrorsReturn errors_return;
  MPI_Win window = MPI_WIN_NULL;
  int memory = 0;
  void* base = nullptr;
  expect_class(MPI_Win_create(&memory, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window), MPI_ERR_SIZE);
  expect_class(MPI_Win_create(&memory, 4, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &window), MPI_ERR_DISP);
  for (const auto allocate : {MPI_Win_allocate, MPI_Win_allocate_shared}) {
    expect_class(allocate(-1, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &window), MPI_ERR_SIZE);
    expect_class(allocate(4, -1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &window), MPI_ERR_DISP);
  }
  expect_class(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_NULL, &window), MPI_ERR_COMM);
  expect_class(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
  if (world_size() == 1) return;
  Random shared = shared_random();
  MPI_Comm inter = random_intercommunicator(shared);
  expect_class(MPI_Win_create_dynamic(MPI_INFO_NULL, inter, &window), MPI_ERR_COMM);
  MPI_Comm_free(&inter);
}

TEST(OneSidedErrors, AllRanksHearThatOneCannotAllocate) {
  ONLY_ON_STARLING();
  const ErrorsReturn errors_return;
  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  const MPI_Aint size = world_rank() == world_size() - 1 ? MPI_Aint{1} << 60 : 8;
  expect_class(MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window), MPI_ERR_NO_MEM);
}

TEST(OneSidedErrors, MemoryIsSharedWithinAHostOnly) {
  ONLY_ON_STARLING();
  const ErrorsReturn errors_return;
  char first[MPI_MAX_PROCESSOR_NAME] = {};
  char own[MPI_MAX_PROCESSOR_NAME] = {};
  int length = 0;
  MPI_Get_processor_name(first, &length);
  MPI_Get_processor_name(own, &length);
  MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
  int one_host = std::string_view(first) == own;
  MPI_Allreduce(MPI_IN_PLACE, &one_host, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);

  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  expect_class(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window),
               one_host ? MPI_SUCCESS : MPI_ERR_RMA_SHARED);
  if (one_host) MPI_Win_free(&window);
}

}  // namespace
}  // namespace mpi_test
