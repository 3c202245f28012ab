// Files with buffers on a GPU, where the random accesses do not reach: conversions in several slices, and hints.
#include <cstddef>

#include "hints.hpp"
#include "io/scratch_file.hpp"
#include "mpi/placed.hpp"
#include "support/info.hpp"

namespace mpi_test {
namespace {

// A representation in which an int is its two low bytes. The functions take the datatype to be an int and a gap.
int write_low_bytes(void* memory, MPI_Datatype /*type*/, int count, void* file, MPI_Offset position, void* /*state*/) {
  for (int i = 0; i < count; ++i) {
    static_cast<short*>(file)[i] = static_cast<short>(static_cast<int*>(memory)[2 * (position + i)]);
  }
  return MPI_SUCCESS;
}

int read_low_bytes(void* memory, MPI_Datatype /*type*/, int count, void* file, MPI_Offset position, void* /*state*/) {
  for (int i = 0; i < count; ++i) static_cast<int*>(memory)[2 * (position + i)] = static_cast<short*>(file)[i];
  return MPI_SUCCESS;
}

int extent_of_low_bytes(MPI_Datatype /*type*/, MPI_Aint* extent, void* /*state*/) {
  *extent = sizeof(short);
  return MPI_SUCCESS;
}

TEST(GpuFile, AUsersFunctionsGetHostMemoryInTheDatatypesLayout) {
  constexpr int count = 140'000;
  MPI_Register_datarep("low bytes", read_low_bytes, write_low_bytes, extent_of_low_bytes, nullptr);
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  std::vector<int> values(2 * count, -7);
  std::vector<short> in_file(count);
  for (int i = 0; i < count; ++i) values[2 * i] = in_file[i] = static_cast<short>(i % 30'011);

  const ScratchFile file;
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "low bytes", MPI_INFO_NULL);
  Array<int> data(values, on_device);
  MPI_File_write_at_all(file, 0, data.data(), world_rank() == 0 ? count : 0, spaced, MPI_STATUS_IGNORE);
  const auto* bytes = reinterpret_cast<const unsigned char*>(in_file.data());
  file.expect_contents({bytes, bytes + count * sizeof(short)});

  values.resize(2 * count + 20, -7);
  Array<int> result(std::vector<int>(values.size(), -7), on_device);
  MPI_Status status;
  MPI_File_read_at(file, 0, result.data(), count + 10, spaced, &status);
  expect_equal(count_in(status, spaced), count);
  expect(result.get() == values);
  MPI_Type_free(&spaced);
}

TEST(GpuFile, External32MayEndWithinAnElementOfABufferThatRunsBackwards) {
  const ScratchFile file({0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 1, 3});
  MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
  MPI_Datatype backwards;
  MPI_Type_create_resized(MPI_2INT, 0, -3 * MPI_Aint{sizeof(int)}, &backwards);
  MPI_Type_commit(&backwards);
  Array<int> result(std::vector<int>(8, 9), on_device);
  MPI_File_read_at_all(file, 0, result.data() + 6, 3, backwards, MPI_STATUS_IGNORE);
  expect_equal(result.get(), {9, 9, 9, 259, 9, 9, 1, 2});
  MPI_Type_free(&backwards);
}

std::string hint_of(MPI_File file, const char* key) {
  MPI_Info info;
  MPI_File_get_info(file, &info);
  std::string value = info_value(info, key);
  MPI_Info_free(&info);
  return value;
}

TEST(GpuFile, HasTheMemoryKindsOfItsSessionAndTakesEachRanksAssertion) {
  const char* const assertion = "mpi_assert_memory_alloc_kinds";
  gpu_count();
  const ScratchFile of_world;
  expect_equal(hint_of(of_world, "mpi_memory_alloc_kinds"), "mpi,system,cuda");
  expect_equal(hint_of(of_world, assertion), no_value);

  const SessionWorld session({{"mpi_memory_alloc_kinds", "cuda:device"}, {assertion, "cuda:device"}});
  MPI_File file;
  expect_class(MPI_File_open(session.comm, of_world.name().c_str(), MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
               MPI_SUCCESS);
  expect_equal(hint_of(file, "mpi_memory_alloc_kinds"), "mpi,system,cuda:device,cuda");
  expect_equal(hint_of(file, assertion), "cuda:device");
  const char* own = world_rank() == 0 ? "system" : "cuda";
  MPI_File_set_info(file, Hints({{assertion, own}}));
  expect_equal(hint_of(file, assertion), own);
  MPI_File_close(&file);
}

}  // namespace
}  // namespace mpi_test
