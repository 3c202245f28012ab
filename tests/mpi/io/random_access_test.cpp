#include "io/random_access.hpp"

#include <cstring>

#include "io/scratch_file.hpp"

namespace mpi_test {
namespace {

TEST(FileAccess, RandomViewsAgreeWithAnArrayOfBytes) {
  Random random = shared_random();
  for (const Positioning positioning : {Positioning::offset, Positioning::individual, Positioning::shared}) {
    for (const FileForm form : {FileForm::blocking, FileForm::nonblocking, FileForm::collective, FileForm::split,
                                FileForm::nonblocking_collective}) {
      if (positioning == Positioning::shared && form == FileForm::nonblocking_collective) continue;
      for (int trial = 0; trial < 12; ++trial) run_file_trial({positioning, form, trial % 2 == 1}, random.split());
    }
  }
}

TEST(FileAccess, ScatteredDataOfSeveralMegabytes) {
  constexpr int row = 100;
  constexpr int size = 25'000 * row;
  MPI_Datatype block;
  MPI_Type_contiguous(row, MPI_BYTE, &block);
  MPI_Datatype filetype = round_robin_filetype(block, row);
  Random random = own_random();
  for (const FileForm form : {FileForm::blocking, FileForm::nonblocking, FileForm::collective}) {
    const ScratchFile file;
    MPI_File_set_view(file, 0, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    const Bytes data = pattern(size, world_rank());
    Memory source = Memory::of_bytes(size, Shape::blocks, random);
    source.write(data);
    write_by({Positioning::offset, form, false}, file, 0, source);

    const Bytes contents = file.contents();
    expect_equal(contents.size(), size * world_size());
    for (int at = 0; at < size; at += row) {
      expect(std::memcmp(&contents[at * world_size() + world_rank() * row], &data[at], row) == 0);
    }
    Memory target = Memory::of_bytes(size + 1'500'000, Shape::blocks, random);
    expect_equal(count_in(read_by({Positioning::offset, form, false}, file, 0, target), MPI_BYTE), size);
    target.verify(data);
  }
  MPI_Type_free(&filetype);
  MPI_Type_free(&block);
}

}  // namespace
}  // namespace mpi_test
