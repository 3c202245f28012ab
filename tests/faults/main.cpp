// Runs one test on every rank. Errors on MPI_COMM_WORLD and MPI_COMM_SELF are returned, and a failed check ends the
// job. With MPI_TEST_THREADS set, the thread level is MPI_THREAD_MULTIPLE.
#include <cstdio>
#include <cstdlib>

#include "support.hpp"

namespace mpi_test {
namespace {

class Reporter final : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::fprintf(stderr, "rank %d: %s:%d: %s\n", world_rank(), result.file_name() ? result.file_name() : "?",
                 result.line_number(), result.message());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
};

}  // namespace
}  // namespace mpi_test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(list_tests)) return RUN_ALL_TESTS();
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new mpi_test::Reporter);

  int provided = 0;
  MPI_Init_thread(&argc, &argv, std::getenv("MPI_TEST_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const int result = RUN_ALL_TESTS();
  if (MPI_Finalize() != MPI_SUCCESS) return EXIT_FAILURE;
  std::puts("a survivor has finalised");
  return result;
}
