// The tests of `Session` follow one another in one job, and the last passes through the world model. Each of
// `SessionJob` is a job of its own.
#include <gtest/gtest.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "support/await.hpp"
#include "support/checks.hpp"
#include "support/info.hpp"

namespace mpi_test {
namespace {

/// A session, and a communicator of one of its process sets.
struct SessionComm {
  explicit SessionComm(const char* tag = "test", const char* set = "mpi://WORLD") {
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, set, &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }
  SessionComm(const SessionComm&) = delete;
  ~SessionComm() {
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    expect_equal(session, MPI_SESSION_NULL);
  }

  /// Sends `count` integers from each rank to the next.
  void pass_round(int count) const {
    std::vector<int> data(count, rank);
    const int previous = (rank + size - 1) % size;
    MPI_Sendrecv_replace(data.data(), count, MPI_INT, (rank + 1) % size, 0, previous, 0, comm, MPI_STATUS_IGNORE);
    expect(data == std::vector(count, previous));
  }

  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
};

int sum_over(MPI_Comm comm, int own) {
  int sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
  return sum;
}

MPI_Group range_of(MPI_Group group, int first, int end) {
  std::vector<int> ranks(end - first);
  std::iota(ranks.begin(), ranks.end(), first);
  MPI_Group part;
  MPI_Group_incl(group, end - first, ranks.data(), &part);
  return part;
}

std::string take_value(MPI_Info info, const char* key) {
  std::string value = info_value(info, key);
  MPI_Info_free(&info);
  return value;
}

TEST(Session, ListsAndDescribesItsProcessSets) {
  const SessionComm members;
  int count = 0;
  MPI_Session_get_num_psets(members.session, MPI_INFO_NULL, &count);
  expect_equal(count, 2);
  for (int n = 0; n < count; ++n) {
    int length = 0;
    MPI_Session_get_nth_pset(members.session, MPI_INFO_NULL, n, &length, nullptr);
    std::vector<char> name(length);
    MPI_Session_get_nth_pset(members.session, MPI_INFO_NULL, n, &length, name.data());
    expect_equal(std::string(name.data()), n == 0 ? "mpi://WORLD" : "mpi://SELF");
    MPI_Info info;
    MPI_Session_get_pset_info(members.session, name.data(), &info);
    expect_equal(take_value(info, "mpi_size"), n == 0 ? std::getenv("MPI_TEST_RANKS") : "1");
  }
  expect_equal(SessionComm("self", "mpi://self").size, 1);
#if MPI_VERSION >= 5
  expect_equal(MPI_Session_fromint(MPI_Session_toint(members.session)), members.session);
#endif
  int initialized = 1;
  MPI_Initialized(&initialized);
  expect_equal(initialized, 0);
}

TEST(Session, TellsOfItsThreadsAndMemory) {
  const SessionComm members;
  MPI_Info info;
  MPI_Session_get_info(members.session, &info);
  expect_equal(info_value(info, "thread_level"), "MPI_THREAD_MULTIPLE");
  expect_equal(take_value(info, "mpi_memory_alloc_kinds"), "mpi,system");
  for (const std::string kinds : {"rocm", "system,mpi:alloc_mem"}) {
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", kinds.c_str());
    MPI_Comm_set_info(members.comm, info);
    MPI_Info_free(&info);
    MPI_Comm_get_info(members.comm, &info);
    expect_equal(info_value(info, "mpi_memory_alloc_kinds"), "mpi,system");
    expect_equal(take_value(info, "mpi_assert_memory_alloc_kinds"), kinds == "rocm" ? no_value : kinds);
  }
}

TEST(Session, BeginsAgainAndAgainWithRanksOutOfStep) {
  for (int round = 0; round < 40; ++round) {
    const SessionComm members;
    for (int message = 0; message < (round % 8 == 0 ? 200 : 1); ++message) members.pass_round(4);
    members.pass_round(round % 4 == 0 ? 100'000 : 1000);
    // The delay only varies the order in which the ranks end the session. Every order must work.
    if (round % members.size == members.rank) std::this_thread::sleep_for(std::chrono::milliseconds(3));
  }
}

TEST(Session, KeepsCreditAcrossTheTimesThatASenderIsAway) {
  constexpr int messages = 3000;  // Enough for the receiver to owe credit.
  for (int round = 0; round < 2; ++round) {
    const SessionComm members;
    std::vector<int> data(1000, round);
    for (int message = 0; message < messages && members.size > 1 && members.rank < 2; ++message) {
      if (members.rank == 0) MPI_Send(data.data(), 1000, MPI_INT, 1, message, members.comm);
      if (members.rank == 0) continue;
      // Waiting for the last one lets the sender finish before any is received.
      if (message == 0 && members.size < 4) MPI_Probe(0, messages - 1, members.comm, MPI_STATUS_IGNORE);
      data[999] = -1;
      MPI_Recv(data.data(), 1000, MPI_INT, 0, message, members.comm, MPI_STATUS_IGNORE);
      expect_equal(data[999], round);
    }
  }
}

TEST(Session, DeliversASendWhoseRequestWasFreed) {
  std::vector<int> data(300'000);
  const SessionComm outer("outer");  // Keeps MPI running. The buffer is freed right after the inner session ends.
  const std::vector<int> sevens(data.size(), 7);
  const SessionComm members;
  const std::vector<Process> processes = processes_of(members.comm);
  if (members.size > 1 && members.rank == 0) {
    MPI_Request request;
    MPI_Isend(sevens.data(), static_cast<int>(data.size()), MPI_INT, 1, 0, members.comm, &request);
    MPI_Request_free(&request);
  } else if (members.rank == 1) {
    processes[0].await_asleep();
    MPI_Recv(data.data(), static_cast<int>(data.size()), MPI_INT, 0, 0, members.comm, MPI_STATUS_IGNORE);
    expect(data == std::vector(data.size(), 7));
  }
}

TEST(Session, CompletesAReceiveWhoseRequestWasFreed) {
  const std::vector<int> sevens(300'000, 7);
  const int count = static_cast<int>(sevens.size());
  std::vector<int> receive_buffer(count);
  {
    const SessionComm members;
    const std::vector<Process> processes = processes_of(members.comm);
    MPI_Request request;
    MPI_Irecv(receive_buffer.data(), count, MPI_INT, (members.rank + 1) % members.size, 0, members.comm, &request);
    MPI_Request_free(&request);
    if (members.rank == 0) await_asleep(processes);
    MPI_Isend(sevens.data(), count, MPI_INT, (members.rank + members.size - 1) % members.size, 0, members.comm,
              &request);
    MPI_Request_free(&request);
  }
  expect(receive_buffer == sevens);
}

TEST(Session, DisconnectingDropsAFreedReceiveThatNothingMatches) {
  int receive_buffer = -1;
  const SessionComm members;
  MPI_Comm comm;
  MPI_Request request;
  MPI_Comm_dup(members.comm, &comm);
  MPI_Irecv(&receive_buffer, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
  MPI_Request_free(&request);
  MPI_Comm_disconnect(&comm);
  expect_equal(receive_buffer, -1);
}

TEST(Session, ThreadsEachHaveTheirOwn) {
  const auto work = [](const char* tag) {
    for (int round = 0; round < 10; ++round) {
      const SessionComm members(tag);
      expect_equal(sum_over(members.comm, *tag), *tag * members.size);
    }
  };
  std::thread other(work, "a");
  work("b");
  other.join();
}

TEST(Session, JoinsTwoGroups) {
  const SessionComm members;
  const int half = members.size / 2;
  const bool low = members.rank < half;
  std::array groups{range_of(members.group, 0, half), range_of(members.group, half, members.size)};
  MPI_Comm inter;
  MPI_Intercomm_create_from_groups(groups[!low], low ? half - 1 : 0, groups[low], low ? 0 : half - 1, "halves",
                                   MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
  if (half == 0) {
    expect_equal(inter, MPI_COMM_NULL);
  } else {
    expect_equal(sum_over(inter, 1), low ? members.size - half : half);
    MPI_Comm_free(&inter);
  }
  for (MPI_Group& group : groups) MPI_Group_free(&group);
}

#if MPI_VERSION >= 5
TEST(Session, ItsBufferServesOnlyItsOwnCommunicators) {
  const SessionComm members("self", "mpi://SELF");
  const SessionComm other("self", "mpi://SELF");
  MPI_Comm derived;
  MPI_Comm_split(members.comm, 0, 0, &derived);
  MPI_Comm_set_errhandler(other.comm, MPI_ERRORS_RETURN);
  std::vector<char> space(1000);
  for (const bool large : {false, true}) {
    large ? MPI_Session_attach_buffer_c(members.session, space.data(), 1000)
          : MPI_Session_attach_buffer(members.session, space.data(), 1000);
    int value = 5;
    expect_class(MPI_Bsend(&value, 1, MPI_INT, 0, 0, other.comm), MPI_ERR_BUFFER);
    MPI_Bsend(&value, 1, MPI_INT, 0, 0, derived);
    value = 0;
    MPI_Recv(&value, 1, MPI_INT, 0, 0, derived, MPI_STATUS_IGNORE);
    void* address = nullptr;
    int size = 0;
    MPI_Count large_size = 0;
    large ? MPI_Session_detach_buffer_c(members.session, static_cast<void*>(&address), &large_size)
          : MPI_Session_detach_buffer(members.session, static_cast<void*>(&address), &size);
    expect_equal(address, space.data());
    expect_equal({value, static_cast<int>(size + large_size)}, {5, 1000});
  }
  MPI_Comm_free(&derived);
}
#endif

#if MPI_VERSION >= 5
TEST(Session, AFlushWaitsForItsMessages) {
  const SessionComm members("self", "mpi://SELF");
  MPI_Session_attach_buffer(members.session, MPI_BUFFER_AUTOMATIC, 0);
  constexpr int count = 500'000;
  std::vector<int> data(count, 3);
  std::vector<int> receive_buffer(count);
  MPI_Bsend(data.data(), count, MPI_INT, 0, 0, members.comm);
  std::array<MPI_Request, 2> requests{};
  MPI_Session_iflush_buffer(members.session, &requests[0]);
  int done = 1;
  MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  expect_equal(done, 0);
  MPI_Irecv(receive_buffer.data(), count, MPI_INT, 0, 0, members.comm, &requests[1]);
  MPI_Session_flush_buffer(members.session);
  MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
  expect(done == 1 && receive_buffer == data);
}
#endif

std::vector<int> heard;
MPI_Session subject;

void record_error(MPI_Session* session, int* code, ...) {
  subject = *session;
  MPI_Error_class(*code, &heard.emplace_back());
}

TEST(Session, ErrorsGoToItsHandlerEvenBeforeItExists) {
  MPI_Errhandler handler;
  MPI_Session_create_errhandler(record_error, &handler);
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "many");
  MPI_Session session;
  expect_class(MPI_Session_init(info, handler, &session), MPI_ERR_INFO_VALUE);
  expect_equal(subject, MPI_SESSION_NULL);
  MPI_Info_free(&info);

  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Group group;
  expect_class(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG);
  MPI_Session_set_errhandler(session, handler);
  MPI_Errhandler current;
  MPI_Session_get_errhandler(session, &current);
  expect_equal(current, handler);
  int length = 0;
  MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, nullptr);
  MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
  expect_equal(subject, session);
  expect_equal(heard, {MPI_ERR_INFO_VALUE, MPI_ERR_ARG, MPI_ERR_OTHER});
  expect_class(MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, nullptr), MPI_ERR_ARG);
  MPI_Session_finalize(&session);
  MPI_Errhandler_free(&current);
  MPI_Errhandler_free(&handler);
}

TEST(Session, OverlapsTheWorldModelAndOutlivesIt) {
  {
    const SessionComm before;
    MPI_Init(nullptr, nullptr);
    SessionComm("during").pass_round(10);
    expect_equal(sum_over(MPI_COMM_WORLD, 1), before.size);
    MPI_Finalize();
    before.pass_round(50'000);
  }
  const SessionComm after;
  after.pass_round(10);
  MPI_Comm_set_errhandler(after.comm, MPI_ERRORS_RETURN);
  expect_class(MPI_Send(nullptr, 0, MPI_INT, after.size, 0, after.comm), MPI_ERR_RANK);
}

TEST(SessionJob, OnlySomeRanksStartOne) {
  const char* rank = std::getenv("STARLING_RANK");
  if (!rank || *rank >= '2') return;
  const SessionComm self("self", "mpi://SELF");
  MPI_Group everyone;
  MPI_Group_from_session_pset(self.session, "mpi://WORLD", &everyone);
  MPI_Group pair = range_of(everyone, 0, 2);
  MPI_Comm comm;
  MPI_Comm_create_from_group(pair, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  expect_equal(sum_over(comm, 1), 2);
  MPI_Comm_free(&comm);
  MPI_Group_free(&pair);
  MPI_Group_free(&everyone);
}

TEST(SessionJob, IsLeftOpen) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  SessionComm().pass_round(1);
}

TEST(SessionJob, TakesMpiexecsOptions) {
  int size = 0;
  expect_class(MPI_Comm_size(MPI_COMM_WORLD, &size), MPI_ERR_OTHER);
  MPI_Init(nullptr, nullptr);
  expect_class(MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD), MPI_ERR_RANK);
  expect_equal(info_value(MPI_INFO_ENV, "mpi_initial_errhandler"), "mpi_errors_return");
  MPI_Info info;
  MPI_Comm_get_info(MPI_COMM_WORLD, &info);
  expect_equal(take_value(info, "mpi_memory_alloc_kinds"), "mpi,system,mpi:alloc_mem");
  for (const auto& [key, expected] : {std::pair<int, int>(MPI_UNIVERSE_SIZE, 9), {MPI_APPNUM, 4}}) {
    int* value = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, static_cast<void*>(&value), &found);
    expect(found && *value == expected);
  }
  MPI_Finalize();
}

}  // namespace
}  // namespace mpi_test
