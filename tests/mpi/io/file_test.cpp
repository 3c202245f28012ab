// Opening, closing, sizes, hints and views.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "io/scratch_file.hpp"
#include "support/info.hpp"

namespace mpi_test {
namespace {

MPI_Offset size_of_file(MPI_File file) {
  MPI_Offset size = -1;
  MPI_File_get_size(file, &size);
  return size;
}

TEST(File, ThePrefixOfAFileSystemIsNoPartOfItsName) {
  const std::string name = unused_name();
  MPI_File file;
  const int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
  expect_class(MPI_File_open(MPI_COMM_WORLD, ("ufs:" + name).c_str(), mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_close(&file);
  if (world_rank() != 0) return;
  expect(std::filesystem::exists(name));
  expect_class(MPI_File_delete(("./nfs:" + name).c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
  expect_class(MPI_File_delete(("NFS:" + name).c_str(), MPI_INFO_NULL), MPI_SUCCESS);
  expect(!std::filesystem::exists(name));
}

TEST(File, ANameThatExistsWithItsPrefixIsLiteral) {
  const std::string bare = unused_name();
  const std::string literal = "nfs:" + bare;
  MPI_File file;
  for (const std::string& name : {bare, "./" + literal}) {
    MPI_File_open(MPI_COMM_WORLD, name.c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_close(&file);
  }
  expect_class(MPI_File_open(MPI_COMM_WORLD, literal.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_File_write_at(file, world_rank(), "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  if (world_rank() != 0) return;
  expect(std::filesystem::file_size(literal) > 0 && std::filesystem::file_size(bare) == 0);
  expect_class(MPI_File_delete(literal.c_str(), MPI_INFO_NULL), MPI_SUCCESS);
  expect(!std::filesystem::exists(literal) && std::filesystem::remove(bare));
}

TEST(File, OutlivesItsCommunicatorAndKeepsAColonInItsName) {
  const std::string name = "12:" + unused_name();
  const int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_UNIQUE_OPEN;
  MPI_Comm reversed;
  MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &reversed);
  const std::vector<int> members = local_members(reversed);
  MPI_File file;
  expect_class(MPI_File_open(reversed, name.c_str(), mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
  MPI_Comm_free(&reversed);

  MPI_Group group;
  MPI_File_get_group(file, &group);
  expect_equal(group_members(group), members);
  MPI_Group_free(&group);
  int reported_mode = 0;
  MPI_File_get_amode(file, &reported_mode);
  expect_equal(reported_mode, mode);
#if MPI_VERSION >= 5
  expect(MPI_File_fromint(MPI_File_toint(file)) == file);
#endif

  const int rank = world_rank();
  MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
  expect_class(MPI_File_sync(file), MPI_SUCCESS);
  std::vector<int> written(world_size());
  MPI_File_read_at_all(file, 0, written.data(), world_size(), MPI_INT, MPI_STATUS_IGNORE);
  expect_equal(written, members);

  expect_class(MPI_File_close(&file), MPI_SUCCESS);
  expect(file == MPI_FILE_NULL && exists(name));
  if (rank == 0) MPI_File_delete(name.c_str(), MPI_INFO_NULL);
  expect(!exists(name));
}

TEST(File, LeavesNothingBehindEvenAfterAChangeOfDirectory) {
  const std::string folder = unused_name();
  if (world_rank() == 0) ::mkdir(folder.c_str(), 0700);
  expect(exists(folder) && ::chdir(folder.c_str()) == 0);
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "log", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file);
  expect(::chdir("..") == 0);
  expect_class(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_SUCCESS);
  expect_equal(shared_position_of(file), world_size());
  expect_class(MPI_File_close(&file), MPI_SUCCESS);
  if (world_rank() == 0) expect(::rmdir(folder.c_str()) == 0);
}

TEST(File, ChangesSizeAndKeepsItsData) {
  Bytes contents = pattern(100, 0);
  const ScratchFile file(contents);
  for (const int size : {0, 10, 300}) {
    MPI_File_preallocate(file, size);
    expect_equal(size_of_file(file), std::max(size, 100));
  }
  MPI_File_set_size(file, 40);
  expect_equal(size_of_file(file), 40);
  MPI_File_set_size(file, 60);
  contents.resize(40);
  contents.resize(60);
  file.expect_contents(contents);
}

TEST(File, AppendingStartsBothPointersAtTheEnd) {
  const ScratchFile file(Bytes(17), MPI_MODE_WRONLY | MPI_MODE_APPEND);
  expect_equal(position_of(file), 17);
  expect_equal(shared_position_of(file), 17);
  MPI_File_seek(file, -7, MPI_SEEK_CUR);
  MPI_File_seek_shared(file, -5, MPI_SEEK_CUR);
  expect_equal(position_of(file), 10);
  expect_equal(shared_position_of(file), 12);
  MPI_File_seek_shared(file, -1, MPI_SEEK_END);
  expect_equal(shared_position_of(file), 16);

  if (world_rank() == 0) MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  Bytes contents(17);
  contents[10] = 'x';
  file.expect_contents(contents);
}

TEST(File, ReportsTheHintsThatItUses) {
  ONLY_ON_STARLING();
  const std::string name = unused_name_for_rank();
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "cb_buffer_size", world_rank() == 0 ? "4096" : "512");
  MPI_Info_set(info, "file_perm", "0400");
  MPI_Info_set(info, "colour", "blue");
  MPI_File file;
  MPI_File_open(MPI_COMM_SELF, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, info, &file);
  struct stat status{};
  ::stat(name.c_str(), &status);
  expect_equal(status.st_mode & 0777, 0400);
  MPI_File_close(&file);

  const ScratchFile scratch({}, MPI_MODE_RDWR, info);
  MPI_Info_set(info, "cb_buffer_size", "lots");
  MPI_Info_set(info, "cb_nodes", "1");
  MPI_Info_set(info, "collective_buffering", "false");
  MPI_File_set_info(scratch, info);
  MPI_Info_free(&info);
  MPI_File_get_info(scratch, &info);
  expect_equal(info_value(info, "cb_buffer_size"), "4096");
  expect_equal(info_value(info, "cb_nodes"), "1");
  expect_equal(info_value(info, "collective_buffering"), "false");
  expect_equal(info_value(info, "filename"), scratch.name());
  expect_equal(info_value(info, "mpi_memory_alloc_kinds"), "mpi,system");
  expect_equal(info_value(info, "colour"), no_value);
  MPI_Info_free(&info);
}

TEST(FileView, IsReturnedAfterItsDatatypesAreFreed) {
  const ScratchFile file;
  MPI_Datatype filetype = round_robin_filetype(MPI_INT, 4);
  MPI_File_set_view(file, 12, MPI_INT, filetype, "external32", MPI_INFO_NULL);
  MPI_Type_free(&filetype);

  MPI_Offset displacement = 0;
  MPI_Datatype etype;
  char representation[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
  expect(displacement == 12 && etype == MPI_INT);
  expect_equal(std::string(representation), "external32");
  MPI_File_set_view(file, 0, etype, filetype, "native", MPI_INFO_NULL);
  MPI_Type_free(&filetype);
  MPI_File_get_byte_offset(file, 2, &displacement);
  expect_equal(displacement, 4 * (2 * world_size() + world_rank()));
}

TEST(FileView, TakesTheStandardRepresentationsInAnyLetterCase) {
  ONLY_ON_STARLING();
  const ScratchFile file;
  for (const auto& [given, name] :
       {std::pair{"NATIVE", "native"}, {"Internal", "internal"}, {"EXTERNAL32", "external32"}}) {
    MPI_File_set_view(file, 4 * world_rank(), MPI_INT, MPI_INT, world_rank() == 1 ? name : given, MPI_INFO_NULL);
    MPI_Offset displacement = 0;
    MPI_Datatype etype, filetype;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    expect_equal(std::string(representation), name);
  }
  const int number = 0x07080909;
  MPI_File_write_all(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE);
  Bytes expected;
  for (int rank = 0; rank < world_size(); ++rank) expected.insert(expected.end(), {7, 8, 9, 9});
  file.expect_contents(expected);
}

TEST(FileView, CostsNothingForItsElementsOrItsHoles) {
  ONLY_ON_STARLING();
  constexpr MPI_Aint gap = MPI_Aint{1} << 32;
  MPI_Datatype pair, spaced, huge;
  MPI_Type_vector(2, 1, world_size(), MPI_INT, &pair);
  MPI_Type_create_resized(pair, 0, gap, &spaced);
  MPI_Type_contiguous(1 << 29, spaced, &huge);
  MPI_Type_commit(&huge);
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "cb_buffer_size", "8");
  const ScratchFile file({}, MPI_MODE_RDWR, info);
  MPI_Info_free(&info);
  MPI_File_set_view(file, 4 * world_rank(), MPI_INT, huge, "native", MPI_INFO_NULL);
  for (MPI_Datatype* type : {&pair, &spaced, &huge}) MPI_Type_free(type);

  const std::vector<int> data = own_random().permutation(6);
  std::vector<int> back(6);
  MPI_File_write_all(file, data.data(), 6, MPI_INT, MPI_STATUS_IGNORE);
  expect_equal(size_of_file(file), 2 * gap + 8 * world_size());
  MPI_File_read_at_all(file, 0, back.data(), 6, MPI_INT, MPI_STATUS_IGNORE);
  expect_equal(back, data);
}

TEST(FileView, MayOverlapItselfForReadingOrBeEmpty) {
  const ScratchFile file({1, 2, 3, 4, 5}, MPI_MODE_RDONLY);
  const int starts[] = {0, 1};
  MPI_Datatype filetype;
  MPI_Type_create_indexed_block(world_rank() == 1 ? 0 : 2, 2, starts, MPI_BYTE, &filetype);
  MPI_Type_commit(&filetype);
  MPI_File_set_view(file, 0, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
  MPI_Type_free(&filetype);
  Bytes data(8);
  MPI_Status status;
  MPI_File_read_all(file, data.data(), 8, MPI_BYTE, &status);
  expect(data == (world_rank() == 1 ? Bytes(8) : Bytes{1, 2, 2, 3, 4, 5, 5, 0}));
  expect_equal(count_in(status, MPI_BYTE), world_rank() == 1 ? 0 : 7);
}

TEST(FileView, OfASequentialFileStartsAtTheSharedPointer) {
  const ScratchFile file({}, MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
  if (world_rank() == world_size() - 1) MPI_File_write_shared(file, "abc", 3, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_SHORT, MPI_SHORT, "external32", MPI_INFO_NULL);
  const auto rank = static_cast<short>(world_rank());
  MPI_File_write_ordered(file, &rank, 1, MPI_SHORT, MPI_STATUS_IGNORE);
  Bytes expected{'a', 'b', 'c'};
  for (int each = 0; each < world_size(); ++each)
    expected.insert(expected.end(), {0, static_cast<unsigned char>(each)});
  file.expect_contents(expected);
}

}  // namespace
}  // namespace mpi_test
