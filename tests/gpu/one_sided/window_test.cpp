// Windows over the memory of GPUs, where the random programs do not reach: queries, hints, dynamic windows of several
// kinds of memory, and origins that change between host and device buffers.
#include "one_sided/window.hpp"

#include <algorithm>
#include <numeric>

#include "hints.hpp"
#include "mpi/placed.hpp"
#include "support/info.hpp"

namespace mpi_test {
namespace {

constexpr MemoryKind gpu_kinds[] = {MemoryKind::device, MemoryKind::managed, MemoryKind::pool};

std::vector<int> counting_from(int first, int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST(GpuWindow, HasItsAddressAsAnAttributeButSharesNothingWithTheCpu) {
  const Participants members(Flavour::create, true);
  for (const MemoryKind kind : gpu_kinds) {
    const Window window(members, 64, {.placement = Placement{kind}});
    void* base = nullptr;
    int found = 0;
    MPI_Win_get_attr(window, MPI_WIN_BASE, static_cast<void*>(&base), &found);
    expect_equal(base, window.base());
    for (const int rank : {members.rank, members.next(), int{MPI_PROC_NULL}}) {
      MPI_Aint size = -1;
      int unit = 0;
      MPI_Win_shared_query(window, rank, &size, &unit, static_cast<void*>(&base));
      expect(size == 0 && base == nullptr);
    }
  }
}

/// One datatype goes back and forth between a target's attachments.
TEST(GpuWindow, ADynamicOneMixesKindsOfMemoryInOneAccess) {
  for (const int half : {3, 5000}) {
    const std::vector<int> zeros(2 * half);
    Array<int> parts[] = {{zeros, on_device}, {zeros, on_host}, {zeros, {MemoryKind::pool}}};
    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Aint own[6];
    for (int part = 0; part < 3; ++part) {
      MPI_Win_attach(window, parts[part].data(), 2 * half * MPI_Aint{sizeof(int)});
      MPI_Get_address(parts[part].data(), &own[part]);
      MPI_Get_address(parts[part].data() + half, &own[3 + part]);
    }
    for (const int distance : {0, 1}) {
      const int target = (world_rank() + distance) % world_size();
      const int origin = (world_rank() + world_size() - distance) % world_size();
      MPI_Aint places[6];
      MPI_Sendrecv(own, 6, MPI_AINT, origin, 0, places, 6, MPI_AINT, target, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Datatype all;
      MPI_Type_create_hindexed_block(6, half, places, MPI_INT, &all);
      MPI_Type_commit(&all);
      const int count = 6 * half;
      Array<int> data(counting_from(world_rank(), count), on_device);
      Array<int> fetched(std::vector<int>(count), on_device);
      const std::vector<int> ones(count, 1);
      std::vector<int> last(count);

      MPI_Win_fence(0, window);
      MPI_Put(data.data(), count, MPI_INT, target, 0, 1, all, window);
      MPI_Win_fence(0, window);
      // The accumulate on the host's part alone must not overtake the one before it.
      MPI_Get_accumulate(ones.data(), count, MPI_INT, fetched.data(), count, MPI_INT, target, 0, 1, all, MPI_SUM,
                         window);
      int seen = 0;
      MPI_Fetch_and_op(nullptr, &seen, MPI_INT, target, places[1], MPI_NO_OP, window);
      MPI_Win_fence(0, window);
      MPI_Get(last.data(), count, MPI_INT, target, 0, 1, all, window);
      MPI_Win_fence(MPI_MODE_NOSUCCEED, window);

      expect_equal(fetched.get(), counting_from(world_rank(), count));
      expect_equal(seen, world_rank() + half + 1);
      expect_equal(last, counting_from(world_rank() + 1, count));
      for (int block = 0; block < 6; ++block) {
        expect_equal(parts[block % 3].get(block / 3 * half, half), counting_from(origin + 1 + block * half, half));
      }
      MPI_Type_free(&all);
    }
    MPI_Win_free(&window);
  }
}

/// The origins have no GPU memory in the window, so their accesses with host buffers are frames. Those with device
/// buffers could use a mapping, while the frames are still under way.
TEST(GpuWindow, AccumulatesStayOrderedAndAtomicAsAnOriginChangesItsKindOfBuffer) {
  constexpr int length = 40'000;
  constexpr int turns = 24;
  for (const Flavour flavour : {Flavour::create, Flavour::dynamic}) {
    const Participants members(flavour);
    const Window window(members, length * sizeof(int), {.placement = members.rank == 0 ? on_device : on_host});
    const std::vector<int> ones(length, 1);
    const std::vector<int> none(turns, -1);
    Array<int> operands[] = {{ones, on_host}, {ones, on_device}};
    Array<int> results[] = {{none, on_host}, {none, on_device}};
    const auto side_of = [](int turn) { return turn / 3 % 2; };
    const MPI_Aint counter = window.at(0, (length - 1) * sizeof(int));

    MPI_Win_lock_all(0, window);
    for (int turn = 0; turn < turns; ++turn) {
      const int side = side_of(turn);
      MPI_Accumulate(operands[side].data(), length, MPI_INT, 0, window.at(0), length, MPI_INT, MPI_SUM, window);
      MPI_Fetch_and_op(operands[side].data(), results[side].data() + turn, MPI_INT, 0, counter, MPI_SUM, window);
      if (turn % 10 == 9) MPI_Win_flush(0, window);
    }
    MPI_Win_unlock_all(window);
    window.settle();

    for (int turn = 0, before = -1; turn < turns; ++turn) {
      const int ticket = results[side_of(turn)].get(turn, 1)[0];
      expect(ticket >= before + 2);
      before = ticket;
    }
    if (members.rank != 0) continue;
    expect_equal(window.load<int>(), turns * members.size);
    expect_equal(window.load<int>((length - 1) * sizeof(int)), 2 * turns * members.size);
  }
}

TEST(GpuWindow, OneDeviceBufferMayBeBothOperandAndResult) {
  const Participants members(Flavour::create);
  for (const Placement placement : {on_host, on_device}) {
    const Window window(members, 8 * sizeof(int), {.placement = placement});
    for (int round = 0; round < 2; ++round) {
      Array<int> both(counting_from(1, 8), on_device);
      MPI_Win_fence(0, window);
      MPI_Get_accumulate(both.data(), 8, MPI_INT, both.data(), 8, MPI_INT, members.next(), 0, 8, MPI_INT, MPI_SUM,
                         window);
      MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
      expect_equal(both.get(), round == 0 ? std::vector<int>(8) : counting_from(1, 8));
      expect_equal(window.load<int>(7 * sizeof(int)), 8 * (round + 1));
    }
  }
}

std::string hint_of(MPI_Win window, const char* key) {
  MPI_Info info;
  MPI_Win_get_info(window, &info);
  std::string value = info_value(info, key);
  MPI_Info_free(&info);
  return value;
}

TEST(GpuWindow, HasTheMemoryKindsOfItsSessionAndTakesItsOwnAssertion) {
  const char* const assertion = "mpi_assert_memory_alloc_kinds";
  gpu_count();
  const Participants members(Flavour::create);
  const Window of_world(members, 0);
  expect_equal(hint_of(of_world, "mpi_memory_alloc_kinds"), "mpi,system,cuda");
  expect_equal(hint_of(of_world, assertion), no_value);

  const SessionWorld session({{"mpi_memory_alloc_kinds", "cuda:device"}, {assertion, "cuda:device"}});
  MPI_Win window;
  MPI_Win_create_dynamic(MPI_INFO_NULL, session.comm, &window);
  expect_equal(hint_of(window, "mpi_memory_alloc_kinds"), "mpi,system,cuda:device,cuda");
  expect_equal(hint_of(window, assertion), "cuda:device");
  for (const char* kinds : {"system", "no such kind"}) {
    MPI_Win_set_info(window, Hints({{assertion, kinds}}));
    expect_equal(hint_of(window, assertion), "system");
  }
  MPI_Win_free(&window);
}

}  // namespace
}  // namespace mpi_test
