// Tests that long nonblocking independent accesses go on while the program is outside MPI. Each rank has a file of its
// own, and the tests check the order of events by holding its system calls up.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "io/held_transfers.hpp"
#include "io/scratch_file.hpp"

namespace mpi_test {
namespace {

constexpr int long_size = 300'000;

bool is_complete(MPI_Request request) {
  int complete = 0;
  MPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE);
  return complete != 0;
}

bool has_io_thread() {
  return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/task"), [](const auto& task) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    return name == "starling-io";
  });
}

class FileOverlap : public testing::Test {
 protected:
  void SetUp() override {
    ONLY_ON_STARLING();
    MPI_File_open(MPI_COMM_SELF, name.c_str(), MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
  }

  void TearDown() override {
    if (file != MPI_FILE_NULL) MPI_File_close(&file);
    std::filesystem::remove(name);
  }

  [[nodiscard]] Bytes contents() const {
    Bytes bytes(std::filesystem::file_size(name));
    std::ifstream(name).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    return bytes;
  }

  [[nodiscard]] MPI_Request start_long_write() const {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_File_iwrite(file, data.data(), long_size, MPI_BYTE, &request);
    return request;
  }

  const std::string name = unused_name_for_rank();
  const Bytes data = pattern(long_size, world_rank());
  MPI_File file = MPI_FILE_NULL;
};

TEST_F(FileOverlap, AShortAccessIsCompleteAtOnce) {
  MPI_Request request;
  const int before = finished_transfers();
  MPI_File_iwrite(file, data.data(), 1000, MPI_BYTE, &request);
  expect_equal(finished_transfers(), before + 1);
  expect(!has_io_thread() && is_complete(request));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(FileOverlap, AWriteReturnsAtOnceAndGoesOnOutsideMpi) {
  const HeldTransfers held;
  MPI_Request request = start_long_write();
  expect_equal(position_of(file), long_size);
  held.await_arrival();
  expect(has_io_thread() && held.blocked(SIGINT) && held.blocked(SIGALRM));
  MPI_Cancel(&request);
  MPI_Barrier(MPI_COMM_WORLD);
  expect(!is_complete(request) && contents().empty());

  held.release();
  await([&] { return contents() == data && !has_io_thread(); }, "the data to reach the file, and the thread to end");
  MPI_Status status;
  MPI_Wait(&request, &status);
  expect_equal(count_in(status, MPI_BYTE), long_size);
  int cancelled = 1;
  MPI_Test_cancelled(&status, &cancelled);
  expect(!cancelled);
}

TEST_F(FileOverlap, AReadOutlivesItsDatatypeAndItsView) {
  MPI_File_write(file, data.data(), long_size, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_Datatype spaced;
  MPI_Type_vector(long_size + 10, 1, 2, MPI_BYTE, &spaced);
  MPI_Type_commit(&spaced);
  Bytes back(2 * (long_size + 10));
  const HeldTransfers held;
  MPI_Request request;
  MPI_File_iread_shared(file, back.data(), 1, spaced, &request);
  MPI_Type_free(&spaced);
  expect_equal(shared_position_of(file), long_size + 10);
  MPI_File_set_view(file, 100, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
  expect(!is_complete(request));

  held.await_arrival();
  held.release();
  await([&] { return !has_io_thread(); }, "the read to end");
  MPI_Status status;
  MPI_Wait(&request, &status);
  expect_equal(count_in(status, MPI_BYTE), long_size);
  Bytes expected(back.size());
  for (int at = 0; at < long_size; ++at) expected[2 * at] = data[at];
  expect(back == expected);
}

TEST_F(FileOverlap, AccessesKeepTheirOrder) {
  for (const int atomic : {0, 1}) {
    MPI_File_set_atomicity(file, atomic);
    MPI_File_seek(file, 0, MPI_SEEK_SET);
    const HeldTransfers held;
    char seen[4] = "";
    MPI_Request requests[3] = {start_long_write()};
    MPI_File_iwrite_at(file, 10, "abc", 3, MPI_CHAR, &requests[1]);
    MPI_File_iread_at(file, 10, seen, 3, MPI_CHAR, &requests[2]);
    held.release_on_sleep();
    MPI_File_write_at(file, 11, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    expect_equal(seen, std::string_view("abc"));
    Bytes expected = data;
    std::ranges::copy(std::string_view("axc"), &expected[10]);
    expect(contents() == expected);
  }
}

TEST_F(FileOverlap, LaterCallsWaitForAWriteWhoseRequestWasFreed) {
  MPI_Offset size = 0;
  const std::function<void()> calls[] = {
      [&] { MPI_File_sync(file); },
      [&] { MPI_File_get_size(file, &size); },
      [&] { MPI_File_seek(file, 0, MPI_SEEK_END); },
      [&] { MPI_File_seek_shared(file, 0, MPI_SEEK_END); },
      [&] { MPI_File_preallocate(file, 1); },
      [&] { MPI_File_set_atomicity(file, 1); },
      [&] { MPI_File_read_at_all(file, 0, nullptr, 0, MPI_BYTE, MPI_STATUS_IGNORE); },
      [&] { MPI_File_close(&file); }};
  for (int writes = 0; const auto& call : calls) {
    const HeldTransfers held;
    MPI_Request request = start_long_write();
    MPI_Request_free(&request);
    held.release_on_sleep();
    call();
    expect_equal(std::filesystem::file_size(name), ++writes * long_size);
  }
  expect_equal(size, 2 * long_size);
}

TEST_F(FileOverlap, FinalizationWaitsForAWriteToAFileThatIsStillOpen) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  const HeldTransfers held;
  MPI_Request request = start_long_write();
  MPI_Request_free(&request);
  held.release_on_sleep();
  MPI_Session_finalize(&session);
  expect(contents() == data);
}

int copy_outside_io_thread(void* to, const void* from, int count) {
  char thread[16] = "";
  ::pthread_getname_np(::pthread_self(), thread, sizeof thread);
  expect(thread != std::string_view("starling-io"));
  std::memcpy(to, from, count);
  return MPI_SUCCESS;
}

TEST_F(FileOverlap, AUsersConversionDoesNotRunOnTheIoThread) {
  const auto read = [](void* memory, MPI_Datatype, int count, void* in_file, MPI_Offset, void*) {
    return copy_outside_io_thread(memory, in_file, count);
  };
  const auto write = [](void* memory, MPI_Datatype, int count, void* in_file, MPI_Offset, void*) {
    return copy_outside_io_thread(in_file, memory, count);
  };
  const auto extent = [](MPI_Datatype, MPI_Aint* size, void*) -> int {
    *size = 1;
    return MPI_SUCCESS;
  };
  MPI_Register_datarep("copied", read, write, extent, nullptr);
  MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "copied", MPI_INFO_NULL);
  Bytes back(long_size);
  MPI_Request requests[2];
  const HeldTransfers held;
  MPI_File_iwrite_at(file, 0, data.data(), long_size, MPI_CHAR, &requests[0]);
  MPI_File_iread_at(file, 0, back.data(), long_size, MPI_CHAR, &requests[1]);
  held.release_on_sleep();
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  expect(back == data);
}

TEST_F(FileOverlap, AFailedWriteIsReportedByItsRequestAndByTheNextClose) {
  for (const bool freed : {false, true}) {
    MPI_File full;
    expect_class(MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &full), MPI_SUCCESS);
    MPI_Request request;
    expect_class(MPI_File_iread(full, Bytes(long_size).data(), long_size, MPI_BYTE, &request), MPI_ERR_ACCESS);
    expect_class(MPI_File_iwrite(full, data.data(), long_size, MPI_BYTE, &request), MPI_SUCCESS);
    if (freed) {
      MPI_Request_free(&request);
    } else {
      expect_class(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
    }
    expect_class(MPI_File_close(&full), MPI_ERR_NO_SPACE);
  }
}

TEST_F(FileOverlap, AForkDoesNotWaitForAWriteOrDisturbIt) {
  const HeldTransfers held;
  MPI_Request request = start_long_write();
  held.await_arrival();
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  int status = -1;
  ::waitpid(child, &status, 0);
  expect(status == 0 && contents().empty());
  held.release();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(contents() == data);
}

// The detector would end the job after half a second.
TEST_F(FileOverlap, WaitingForTheDiskIsNoDeadlock) {
  if (world_rank() == 0) {
    const HeldTransfers held;
    MPI_Request request = start_long_write();
    held.release_after(std::chrono::milliseconds(1500));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(contents() == data);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

TEST_F(FileOverlap, AtomicWritesOfAllRanksAndThreadsAreNotInterleaved) {
  constexpr int rows = 30;
  const ScratchFile shared;
  MPI_Datatype filetype;
  MPI_Type_vector(rows, long_size / rows, long_size / rows + 1, MPI_BYTE, &filetype);
  MPI_Type_commit(&filetype);
  MPI_File_set_view(shared, 0, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
  MPI_Type_free(&filetype);
  MPI_File_set_atomicity(shared, 1);
  const auto work = [&](int worker) {
    for (int turn = 0; turn < 20; ++turn) {
      const Bytes own(long_size, 20 * worker + turn + 1);
      Bytes back(long_size);
      MPI_Request requests[2];
      MPI_File_iwrite_at(shared, 0, own.data(), long_size, MPI_BYTE, &requests[0]);
      MPI_File_iread_at(shared, 0, back.data(), long_size, MPI_BYTE, &requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
      expect(back[0] != 0 && back == Bytes(long_size, back[0]));
    }
  };
  int level = 0;
  MPI_Query_thread(&level);
  std::jthread other;
  if (level == MPI_THREAD_MULTIPLE) other = std::jthread(work, 2 * world_rank() + 1);
  work(2 * world_rank());
}

using FileDeadlock = FileOverlap;

// The test passes if mpiexec ends the job with a report of this receive.
TEST_F(FileDeadlock, IsStillProvedAfterAWrite) {
  std::filesystem::remove(name);
  MPI_Request request = start_long_write();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Recv(nullptr, 0, MPI_BYTE, previous_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  fail("a message came that nobody sent");
}

}  // namespace
}  // namespace mpi_test
