// Kinds of datatype that the random generator never produces.
#include "support/harness.hpp"
#include "support/memory.hpp"

namespace mpi_test {
namespace {

void expect_extent(MPI_Datatype type, MPI_Aint lower, MPI_Aint extent, Where where = Where::current()) {
  MPI_Aint actual[2];
  MPI_Type_get_extent(type, &actual[0], &actual[1]);
  expect_equal(actual[0], lower, where);
  expect_equal(actual[1], extent, where);
}

TEST(DatatypeCorner, InterleavedColumnsTransposeAMatrix) {
  constexpr int rows = 150;
  constexpr int columns = 170;
  std::vector<int> values(rows * columns);
  Array transposed(values);
  std::iota(values.begin(), values.end(), world_rank());
  Array matrix(values);
  MPI_Datatype column;
  MPI_Datatype narrow;
  MPI_Type_vector(columns, 1, rows, MPI_INT, &column);
  MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
  MPI_Type_commit(&narrow);
  MPI_Sendrecv(matrix.data(), rows * columns, MPI_INT, next_rank(), 0, transposed.data(), rows, narrow, previous_rank(),
               0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  values = transposed.get();
  for (int i = 0; i < rows * columns; ++i) {
    expect_equal(values[i % columns * rows + i / columns], i + previous_rank());
  }
  MPI_Type_free(&narrow);
  MPI_Type_free(&column);
}

TEST(DatatypeCorner, AbsoluteAddressesStartFromTheBottom) {
  static int far_away = 0;
  far_away = world_rank();
  std::vector<double> on_the_heap(3, world_rank() + 0.5);
  const int lengths[] = {3, 1};
  const MPI_Datatype members[] = {MPI_DOUBLE, MPI_INT};
  MPI_Aint addresses[2];
  MPI_Get_address(on_the_heap.data(), &addresses[0]);
  MPI_Get_address(&far_away, &addresses[1]);
  MPI_Datatype type;
  MPI_Type_create_struct(2, lengths, addresses, members, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  expect(far_away == previous_rank() && on_the_heap == std::vector(3, previous_rank() + 0.5));
  MPI_Bcast(MPI_BOTTOM, 1, type, 0, MPI_COMM_WORLD);
  expect_equal(far_away, world_size() - 1);
  MPI_Type_free(&type);

  MPI_Aint last = 0;
  MPI_Get_address(&on_the_heap[2], &last);
  expect_equal(MPI_Aint_diff(last, addresses[0]), 2 * sizeof(double));
  expect_equal(MPI_Aint_add(addresses[0], 2 * sizeof(double)), last);
}

TEST(DatatypeCorner, TypesWithNoElementsCarryNothing) {
  MPI_Datatype types[4];
  const int none[] = {0, 0};
  const int places[] = {3, 7};
  MPI_Type_contiguous(0, MPI_INT, &types[0]);
  MPI_Type_vector(0, 2, 3, MPI_INT, &types[1]);
  MPI_Type_indexed(2, none, places, MPI_INT, &types[2]);
  MPI_Type_create_struct(0, nullptr, nullptr, nullptr, &types[3]);
  for (MPI_Datatype type : types) {
    expect_extent(type, 0, 0);
    Memory memory(Layout(type, {}, 0), 1000);
    MPI_Status status;
    MPI_Sendrecv_replace(BUFFER(memory), next_rank(), 0, previous_rank(), 0, MPI_COMM_WORLD, &status);
    expect_status(status, previous_rank(), 0, 0, type);
    memory.verify();
  }
}

TEST(DatatypeCorner, ExplicitBoundsStickThroughAStruct) {
  ONLY_ON_STARLING();
  MPI_Datatype members[] = {MPI_DATATYPE_NULL, MPI_DOUBLE};
  MPI_Type_create_resized(MPI_INT, -3, 9, &members[0]);
  const int lengths[] = {2, 1};
  const MPI_Aint offsets[] = {0, 64};
  MPI_Datatype type;
  MPI_Type_create_struct(2, lengths, offsets, members, &type);
  expect_extent(type, -3, 18);
  MPI_Type_free(&type);
  MPI_Type_free(&members[0]);
}

TEST(DatatypeCorner, SizesPastAnIntAreUndefinedOnlyAsInts) {
  constexpr MPI_Count gibibyte = 1 << 30;
  MPI_Datatype part;
  MPI_Datatype whole;
  MPI_Type_contiguous(gibibyte, MPI_INT, &part);
  MPI_Type_vector(3, 1, 2, part, &whole);
  MPI_Type_commit(&whole);
  int small = 0;
  MPI_Type_size(whole, &small);
  expect_equal(small, MPI_UNDEFINED);
  expect_extent(whole, 0, 20 * gibibyte);
#if MPI_VERSION >= 4
  MPI_Count size = 0;
  MPI_Type_size_c(whole, &size);
  expect_equal(size, 12 * gibibyte);
  MPI_Pack_size_c(1, whole, MPI_COMM_WORLD, &size);
  expect(size >= 12 * gibibyte);
#endif
  MPI_Type_free(&whole);
  MPI_Type_free(&part);
}

}  // namespace
}  // namespace mpi_test
