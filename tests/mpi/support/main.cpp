// Runs the tests on every rank in step. With MPI_TEST_THREADS set, the thread level is MPI_THREAD_MULTIPLE.
//
// Rank 0 names each test as it starts, so that a crash or a hang can be placed, and each test that is skipped. Those
// lines are in GoogleTest's format, which tests/skips/report.py reads. Nothing else is printed but the first failure.
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

#include "support/harness.hpp"
#include "support/storage.hpp"

namespace mpi_test {
namespace {

class Reporter final : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    test_ = std::string(test.test_suite_name()) + "." + test.name();
    seed_placements(shared_random().branch(-1));
    if (world_rank() == 0) std::fprintf(stderr, "[ RUN      ] %s\n", test_.c_str());
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.skipped() && world_rank() == 0) {
      std::fprintf(stderr, "%s:%d: Skipped\n%s\n[  SKIPPED ] %s\n", result.file_name(), result.line_number(),
                   result.message(), test_.c_str());
    }
    if (!result.failed()) return;
    std::fprintf(stderr, "FAILED on rank %d of %d: %s, MPI_TEST_SEED=%" PRIu64 "\n%s:%d: %s\n", world_rank(),
                 world_size(), test_.c_str(), seed(), result.file_name() ? result.file_name() : "?",
                 result.line_number(), result.message());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  /// The second barrier keeps the next test's messages from this test's probe.
  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    MPI_Barrier(MPI_COMM_WORLD);
    int left_over = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &left_over, MPI_STATUS_IGNORE);
    if (left_over) fail("a message was never received");
    MPI_Barrier(MPI_COMM_WORLD);
  }

  std::string test_;
};

void fail_on_error(MPI_Comm* /*comm*/, int* code, ...) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(*code, text, &length);
  fail(std::string("an MPI call failed: ") + text);
}

}  // namespace
}  // namespace mpi_test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, std::getenv("MPI_TEST_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(mpi_test::fail_on_error, &handler);
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);

  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  delete tests.listeners().Release(tests.listeners().default_result_printer());
  tests.listeners().Append(new mpi_test::Reporter);
  const int result = RUN_ALL_TESTS();

  MPI_Finalize();
  if (tests.test_to_run_count() > 0) return result;
  std::fputs("no test matches the filter\n", stderr);
  return EXIT_FAILURE;
}
