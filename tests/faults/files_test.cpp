// Files whose ranks are killed by timers. Every value that a call reports as a success is checked.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "survivors.hpp"

namespace mpi_test::files {
namespace {

/// Each rank has this many runs of one element, interleaved with the other ranks', which calls for two-phase I/O.
constexpr int runs = 2000;

/// A folder for the test's files, including the hidden ones that a failure may leave.
class Folder {
 public:
  Folder() {
    int id = ::getpid();
    expect_success(MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD));
    path_ = "faults-" + std::to_string(id);
    if (world_rank() == 0) std::filesystem::create_directory(path_);
    expect_success(MPI_Barrier(MPI_COMM_WORLD));
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string file() const { return path_ / "data"; }

  void remove(const Survivors& survivors) const {
    survivors.meet();
    if (survivors.rank() == 0) std::filesystem::remove_all(path_);
  }

 private:
  std::filesystem::path path_;
};

int open_file(const Survivors& survivors, const Folder& folder, MPI_File& file, int more_modes = 0) {
  return MPI_File_open(survivors.comm(), folder.file().c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR | more_modes,
                       MPI_INFO_NULL, &file);
}

void close_and_shrink(Survivors& survivors, MPI_File& file, bool closes_first) {
  if (closes_first) expect(met_failure(MPI_File_close(&file)));
  survivors.shrink();
  if (!closes_first) expect(met_failure(MPI_File_close(&file)));
  expect(file == MPI_FILE_NULL);
  survivors.meet();
}

void interleave(const Survivors& survivors, MPI_File file) {
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, survivors.size() * MPI_Aint{sizeof(int)}, &spaced);
  MPI_Type_commit(&spaced);
  expect_success(
      MPI_File_set_view(file, survivors.rank() * MPI_Offset{sizeof(int)}, MPI_INT, spaced, "native", MPI_INFO_NULL));
  MPI_Type_free(&spaced);
}

int write_collectively(MPI_File file, const std::vector<int>& data, int form) {
  if (form == 0) return MPI_File_write_at_all(file, 0, data.data(), runs, MPI_INT, MPI_STATUS_IGNORE);
  if (form == 1) {
    expect_success(MPI_File_write_at_all_begin(file, 0, data.data(), runs, MPI_INT));
    return MPI_File_write_at_all_end(file, data.data(), MPI_STATUS_IGNORE);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  expect_success(MPI_File_iwrite_at_all(file, 0, data.data(), runs, MPI_INT, &request));
  return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST(Files, CollectiveAccessFailsAndIndependentAccessGoesOn) {
  Random shared = shared_random();
  Survivors survivors;
  const Folder folder;
  for (int form = 0; form < 3; ++form) {
    MPI_File file = MPI_FILE_NULL;
    expect_success(open_file(survivors, folder, file, MPI_MODE_DELETE_ON_CLOSE));
    interleave(survivors, file);
    survivors.choose_victim(shared);
    std::vector<int> data;
    std::vector<int> result(runs);
    for (int step = 0;; ++step) {
      data.assign(runs, step * survivors.size() + survivors.rank());
      if (met_failure(write_collectively(file, data, form))) break;
      if (met_failure(MPI_File_read_at_all(file, 0, result.data(), runs, MPI_INT, MPI_STATUS_IGNORE))) break;
      expect_equal(result, data);
    }
    const std::vector<int> untouched(runs, -1);
    std::ranges::fill(result, -1);
    expect(met_failure(write_collectively(file, data, form)));
    expect(met_failure(MPI_File_sync(file)));
    survivors.meet();
    expect_equal(result, untouched);

    expect_success(MPI_File_write_at(file, runs, data.data(), runs, MPI_INT, MPI_STATUS_IGNORE));
    expect_success(MPI_File_read_at(file, runs, result.data(), runs, MPI_INT, MPI_STATUS_IGNORE));
    expect_equal(result, data);
    close_and_shrink(survivors, file, shared.split().branch(survivors.rank()).one_in(2));
    expect(!std::filesystem::exists(folder.file()));
  }
  folder.remove(survivors);
}

/// The first rank has the pointer's memory, and either dies or closes the file while the others still write.
TEST(Files, NoWriteAtTheSharedPointerOverwritesAnother) {
  Random shared = shared_random();
  Survivors survivors;
  const Folder folder;
  for (int round = 0; round < 2; ++round) {
    MPI_File file = MPI_FILE_NULL;
    expect_success(open_file(survivors, folder, file));
    expect_success(MPI_File_set_size(file, 0));
    const int rank = survivors.rank();
    survivors.choose_victim(shared);
    int written = 0;
    const auto write_alone = [&] {
      expect_success(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
      ++written;
    };
    for (; !met_failure(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE)); ++written) write_alone();
    if (rank == 0) expect(met_failure(MPI_File_close(&file)));
    survivors.shrink();
    if (rank != 0) {
      for (int turn = 0; turn < 50; ++turn) write_alone();
      expect(met_failure(MPI_File_seek_shared(file, 0, MPI_SEEK_SET)));
      expect(met_failure(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE)));
      expect(met_failure(MPI_File_close(&file)));
    }

    expect_success(open_file(survivors, folder, file));
    std::vector<int> contents(std::filesystem::file_size(folder.file()) / sizeof(int));
    expect_success(
        MPI_File_read_at(file, 0, contents.data(), static_cast<int>(contents.size()), MPI_INT, MPI_STATUS_IGNORE));
    // The ordered write that failed may have been done. Holes read as zeros, and so as the first rank's.
    const auto found = std::ranges::count(contents, rank);
    expect(found >= written && (found <= written + 1 || rank == 0));
    expect_success(MPI_File_close(&file));
  }
  folder.remove(survivors);
}

TEST(Files, OpeningAndClosingEndWhereverARankDies) {
  Random shared = shared_random();
  Survivors survivors;
  const Folder folder;
  for (int round = 0; round < 3; ++round) {
    survivors.choose_victim(shared);
    for (MPI_File file = MPI_FILE_NULL; !met_failure(open_file(survivors, folder, file));) {
      met_failure(MPI_File_set_atomicity(file, 1));
      met_failure(MPI_File_close(&file));
      expect(file == MPI_FILE_NULL);
    }
    survivors.shrink();
  }
  folder.remove(survivors);
}

/// The victim writes alone, and so most likely dies with the lock. Only a lock file can outlive it.
TEST(Files, AtomicAccessDoesNotWaitForEverForTheLockOfADeadRank) {
  Random shared = shared_random();
  Survivors survivors;
  const Folder folder;
  MPI_File file = MPI_FILE_NULL;
  expect_success(open_file(survivors, folder, file));
  expect_success(MPI_File_set_atomicity(file, 1));
  const std::vector<int> data(100 * runs, survivors.rank());
  const int count = static_cast<int>(data.size());
  const auto write = [&] { return MPI_File_write_at(file, 0, data.data(), count, MPI_INT, MPI_STATUS_IGNORE); };
  for (const int victim = survivors.choose_victim(shared); victim == survivors.rank();) expect_success(write());
  survivors.shrink();

  const auto is_lock = [](const auto& entry) { return entry.path().filename().string().starts_with(".starling-lock"); };
  const bool lock_is_left = std::ranges::any_of(std::filesystem::directory_iterator(folder.path()), is_lock);
  survivors.meet();
  expect_equal(met_failure(write()), lock_is_left);
  expect(met_failure(MPI_File_close(&file)));
  folder.remove(survivors);
}

TEST(Files, ARevocationEndsTheirOpeningButDoesNotAffectThemLater) {
  const Survivors survivors;
  const Folder folder;
  MPI_File file = MPI_FILE_NULL;
  expect_success(open_file(survivors, folder, file));
  MPI_File other = MPI_FILE_NULL;
  survivors.rank() == 0 ? expect_success(MPIX_Comm_revoke(survivors.comm()))
                        : expect_class(open_file(survivors, folder, other), MPIX_ERR_REVOKED);
  interleave(survivors, file);
  expect_success(write_collectively(file, std::vector<int>(runs), 0));
  expect_success(MPI_File_close(&file));
  folder.remove(survivors);
}

}  // namespace
}  // namespace mpi_test::files
