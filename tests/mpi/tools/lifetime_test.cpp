// MPI_T around the life of MPI, and Starling's settings as control variables. Every code is returned.
#include <gtest/gtest.h>

#include <cstdlib>

#include "support/checks.hpp"

namespace mpi_test {
namespace {

MPI_T_cvar_handle open_control(const char* name) {
  int index = -1, count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  expect_equal(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
  expect_equal(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &count), MPI_SUCCESS);
  return handle;
}

TEST(ToolLifetime, SettingsCanBeWrittenUntilTheyAreRead) {
  int number = 0;
  expect_equal(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
  expect_class(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  MPI_T_init_thread(MPI_THREAD_MULTIPLE, &number);
  expect_equal(number, MPI_THREAD_MULTIPLE);
  MPI_T_finalize();

  ::setenv("STARLING_LONG_MESSAGES", "direct", 1);
  MPI_T_cvar_handle path = open_control("STARLING_LONG_MESSAGES");
  MPI_T_cvar_read(path, &number);
  expect_equal(number, 2);
  const int ring = 1, unknown = 3;
  expect_equal(MPI_T_cvar_write(path, &unknown), MPI_T_ERR_INVALID);
  expect_equal(MPI_T_cvar_write(path, &ring), MPI_SUCCESS);
  MPI_T_cvar_handle universe = open_control("STARLING_UNIVERSE_SIZE");
  expect_equal(MPI_T_cvar_write(universe, "many"), MPI_T_ERR_INVALID);
  expect_equal(MPI_T_cvar_write(universe, "77"), MPI_SUCCESS);
  expect_equal(MPI_T_cvar_write(open_control("STARLING_CC"), "clang"), MPI_T_ERR_CVAR_SET_NEVER);

  MPI_Init(nullptr, nullptr);
  int* size = nullptr;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, static_cast<void*>(&size), &number);
  expect_equal(*size, 77);
  expect_equal(MPI_T_cvar_write(path, &ring), MPI_T_ERR_CVAR_SET_NOT_NOW);
  MPI_Finalize();

  char text[1024];
  MPI_T_cvar_read(universe, text);
  expect_equal(std::string_view(text), "77");
  MPI_T_cvar_read(path, &number);
  expect_equal(number, ring);
  MPI_T_cvar_handle_free(&path);
  expect(path == MPI_T_CVAR_HANDLE_NULL);
  expect_equal(MPI_T_finalize(), MPI_SUCCESS);

  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  expect_equal(MPI_T_cvar_read(universe, text), MPI_T_ERR_INVALID_HANDLE);
  expect_equal(MPI_T_finalize(), MPI_SUCCESS);
}

}  // namespace
}  // namespace mpi_test
