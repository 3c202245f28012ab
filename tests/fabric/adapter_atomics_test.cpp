// Accumulates that cxi's adapter carries out. The stand-in aborts if a CPU updates one of their elements meanwhile.
#include <array>

#include "computing_target.hpp"
#include "one_sided/random_program.hpp"

namespace mpi_test {
namespace {

std::int64_t atomics() { return fabric_stand_in::counters().atomics; }

TEST(AdapterAtomics, KeepTheirOrderAndNeedNothingOfTheTarget) {
  const Granularity hint("8");
  for (const Flavour flavour : registered_flavours) {
    const Participants members(flavour);
    const Window window(members, sizeof(long), {.info = hint});
    while_target_computes(members, [&] {
      const std::array<MPI_Op, 7> operations{MPI_REPLACE, MPI_SUM, MPI_PROD, MPI_NO_OP, MPI_MIN, MPI_BXOR, MPI_MAX};
      const std::array<long, 7> operands{5, 2, -3, 0, -40, 1, -100};
      std::array<long, 8> fetched{};
      MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
      for (std::size_t step = 0; step < operations.size(); ++step) {
        MPI_Fetch_and_op(&operands[step], &fetched[step], MPI_LONG, target, 0, operations[step], window);
      }
      const long expected = -39;
      MPI_Compare_and_swap(operands.data(), &expected, &fetched.back(), MPI_LONG, target, 0, window);
      MPI_Win_unlock_all(window);
      expect(fetched == std::array<long, 8>{0, 5, 7, -21, -21, -40, -39, -39});
    });
    if (members.rank == target) expect_equal(window.load<long>(), 5);
  }
}

/// The target and its host's other ranks take part. Products are loops of compare-and-swaps.
TEST(AdapterAtomics, AreUsedByEveryOriginOrByNone) {
  constexpr int turns = 200;
  for (const bool hinted : {true, false}) {
    const Granularity hint(hinted ? "4" : "0");
    for (const Flavour flavour : registered_flavours) {
      const Participants members(flavour);
      const Window window(members, 2 * sizeof(unsigned), {.unit = sizeof(unsigned), .info = hint});
      window.store(1U, sizeof(unsigned));
      const unsigned three = 3;
      const std::int64_t before = atomics();
      MPI_Win_fence(0, window);
      for (int turn = 0; turn < 2 * turns; ++turn) {
        MPI_Accumulate(&three, 1, MPI_UNSIGNED, target, turn % 2, 1, MPI_UNSIGNED, turn % 2 == 0 ? MPI_SUM : MPI_PROD,
                       window);
      }
      MPI_Win_fence(0, window);
      expect(hinted ? atomics() - before >= 2 * turns : atomics() == before);
      if (members.rank != target) continue;
      unsigned power = 1;
      for (int turn = 0; turn < turns * members.size; ++turn) power *= three;
      expect_equal(window.load<unsigned>(), three * turns * members.size);
      expect_equal(window.load<unsigned>(sizeof(unsigned)), power);
    }
  }
}

TEST(AdapterAtomics, LeaveElementsThatAreNotAlignedToTheCpu) {
  const Granularity hint("8");
  const Participants members(Flavour::allocate);
  const Window window(members, 64, {.info = hint});
  const std::array<MPI_Aint, 3> places{0, 13, 24};
  MPI_Datatype scattered = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(3, 2, places.data(), MPI_INT, &scattered);
  MPI_Type_commit(&scattered);
  // The operand stops short of the last element, which is only fetched.
  const std::vector<int> operand{1, 2, 3, 4, 5};
  std::vector<int> fetched(6, -1);
  const std::int64_t before = atomics();
  MPI_Win_fence(0, window);
  MPI_Get_accumulate(operand.data(), 5, MPI_INT, fetched.data(), 6, MPI_INT, target, 0, 1, scattered, MPI_SUM, window);
  MPI_Win_fence(0, window);
  expect_equal(atomics() - before, 4);
  MPI_Allreduce(MPI_IN_PLACE, fetched.data(), 6, MPI_INT, MPI_MAX, members.comm);
  for (int element = 0; element < 6; ++element) {
    const int step = element < 5 ? operand[element] : 0;
    expect_equal(fetched[element], step * (members.size - 1));
    if (members.rank == target)
      expect_equal(window.load<int>(places[element / 2] + element % 2 * 4), step * members.size);
  }
  MPI_Type_free(&scattered);
}

TEST(AdapterAtomics, ThatFailRaiseAnError) {
  const Granularity hint("8");
  const Participants members(Flavour::allocate);
  const Window window(members, sizeof(int), {.info = hint});
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Win_lock_all(0, window);
  fabric_stand_in::inject_faults(fabric_stand_in::Fault::failed_completion, 1);
  const int at_once = MPI_Accumulate(&members.size, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
  const int later = MPI_Win_unlock_all(window);
  expect_class(at_once != MPI_SUCCESS ? at_once : later, MPI_ERR_OTHER);
  members.barrier();
  expect_equal(window.load<int>(), 0);
}

TEST(AdapterAtomics, FollowTheModelInRandomPrograms) {
  const Granularity hint("8");
  Random shared = shared_random();
  for (const Flavour flavour : registered_flavours) {
    const Participants members(flavour);
    run_random_program(members, every_synchronisation(),
                       {.rounds = 20, .patches = 8, .least_bytes = 0, .most_bytes = 200}, shared.split(),
                       {.hints = hint});
  }
  expect(atomics() > 0);
}

}  // namespace
}  // namespace mpi_test
