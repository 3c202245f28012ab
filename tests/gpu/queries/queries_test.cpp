// The queries of GPU support and the memory allocation kinds. Each test starts in a process that has loaded no driver.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <mpi-ext.h>

#include <array>
#include <filesystem>
#include <string>

#include "cuda_driver.hpp"
#include "support/checks.hpp"
#include "support/info.hpp"

namespace mpi_test {
namespace {

constexpr const char* kinds_key = "mpi_memory_alloc_kinds";
constexpr const char* assertion_key = "mpi_assert_memory_alloc_kinds";

struct OneHint {
  OneHint(const char* key, const char* value) {
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
  }
  OneHint(const OneHint&) = delete;
  ~OneHint() { MPI_Info_free(&info); }

  MPI_Info info = MPI_INFO_NULL;
};

template <typename Handle>
std::string hint_of(int (*get_info)(Handle, MPI_Info*), Handle object, const char* key) {
  MPI_Info info;
  get_info(object, &info);
  std::string value = info_value(info, key);
  MPI_Info_free(&info);
  return value;
}

std::string hint_of(MPI_Comm comm, const char* key) { return hint_of(MPI_Comm_get_info, comm, key); }

/// A session, and a communicator of it.
struct SelfSession {
  explicit SelfSession(MPI_Info hints) {
    MPI_Session_init(hints, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group group;
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "queries", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
  }
  SelfSession(const SelfSession&) = delete;
  ~SelfSession() {
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
  }

  void expect_hint(const char* key, std::string_view value, Where where = Where::current()) const {
    expect_equal(hint_of(MPI_Session_get_info, session, key), value, where);
    expect_equal(hint_of(comm, key), value, where);
  }

  MPI_Session session = MPI_SESSION_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
};

bool driver_is_loaded() { return ::dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr; }

int answer_for(int type) {
  int supported = -1;
  expect_equal(MPIX_GPU_query_support(type, &supported), MPI_SUCCESS);
  return supported;
}

/// Whether Starling asks the driver about the host buffers of a message.
bool asks_driver(MPI_Comm comm) {
  const auto calls = [] { return cuda_driver::driver().call_count(nullptr); };
  const std::int64_t before = calls();
  const int sent = 7;
  int received = 0;
  MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
  expect_equal(received, sent);
  return calls() != before;
}

TEST(Queries, AnswerBeforeInitWithoutStartingTheDriver) {
  static_assert(MPIX_CUDA_AWARE_SUPPORT == 1 && MPIX_ROCM_AWARE_SUPPORT == 0);
  static_assert(OMPI_HAVE_MPI_EXT_CUDA == 1 && OMPI_HAVE_MPI_EXT_ROCM == 1);
  expect_equal({MPIX_Query_rocm_support(), MPIX_Query_hip_support(), MPIX_Query_ze_support(),
                answer_for(MPIX_GPU_SUPPORT_HIP), answer_for(MPIX_GPU_SUPPORT_ZE)},
               {0, 0, 0, 0, 0});
  expect(!driver_is_loaded());
  expect_equal({MPIX_Query_cuda_support(), answer_for(MPIX_GPU_SUPPORT_CUDA)}, {1, 1});
  expect_equal(cuda_driver::driver().call_count("cuInit"), 0);
}

TEST(Queries, LeaveDeviceBuffersWorking) {
  expect_equal(MPIX_Query_cuda_support(), 1);
  MPI_Init(nullptr, nullptr);
  const cuda_driver::Driver& cuda = cuda_driver::driver();
  cuda.use_gpu(0);
  cuda_driver::DevicePointer address = 0;
  cuda.mem_alloc(&address, sizeof(int));
  void* device = reinterpret_cast<void*>(address);
  const int sent = 7;
  int received = 0;
  MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, device, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  MPI_Sendrecv(device, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  expect_equal(received, sent);
  MPI_Finalize();
}

TEST(Queries, RefuseBadArguments) {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int supported = -1;
  for (const int type : {-1, 3}) expect_class(MPIX_GPU_query_support(type, &supported), MPI_ERR_ARG);
  expect_equal(supported, -1);
  expect_class(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, nullptr), MPI_ERR_ARG);
  MPI_Finalize();
}

TEST(MemoryKinds, IncludeCudaOnceTheProgramHasLoadedTheDriver) {
  MPI_Init(nullptr, nullptr);
  {
    const SelfSession self(OneHint(kinds_key, "rocm,cuda:other,cuda:,cudas").info);
    self.expect_hint(kinds_key, "mpi,system");
    expect_equal(hint_of(MPI_COMM_WORLD, kinds_key), "mpi,system");
    expect(!driver_is_loaded());
    expect(cuda_driver::driver().is_loaded());
    self.expect_hint(kinds_key, "mpi,system,cuda");
    expect_equal(hint_of(MPI_COMM_WORLD, kinds_key), "mpi,system,cuda");
  }
  MPI_Finalize();
}

TEST(MemoryKinds, IncludeEachThatASessionAsksForOnce) {
  const SelfSession self(OneHint(kinds_key, "cuda:device,system, cuda ,rocm:host,,cuda:host,cuda:device").info);
  self.expect_hint(kinds_key, "mpi,system,cuda:device,cuda,cuda:host");
  expect_equal(cuda_driver::driver().call_count("cuInit"), 0);
}

TEST(MemoryKinds, ComeFromMpiexecUnlessASessionAsksForOthers) {
  MPI_Init(nullptr, nullptr);
  expect_equal(info_value(MPI_INFO_ENV, kinds_key), "rocm,cuda:managed");
  expect_equal(hint_of(MPI_COMM_WORLD, kinds_key), "mpi,system,cuda:managed,cuda");
  SelfSession(MPI_INFO_NULL).expect_hint(kinds_key, "mpi,system,cuda:managed,cuda");
  SelfSession(OneHint(kinds_key, "mpi:alloc_mem").info).expect_hint(kinds_key, "mpi,system,mpi:alloc_mem,cuda");
  MPI_Finalize();
}

TEST(MemoryKinds, AreAskedForAndAssertedInASpawn) {
  MPI_Init(nullptr, nullptr);
  MPI_Comm other;
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    const OneHint hints(kinds_key, "cuda:device");
    MPI_Info_set(hints.info, assertion_key, "system");
    std::string filter = "--gtest_filter=MemoryKinds.AreAskedForAndAssertedInASpawn";
    std::array<char*, 2> arguments{filter.data(), nullptr};
    MPI_Comm_spawn(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments.data(), 1, hints.info, 0,
                   MPI_COMM_SELF, &other, MPI_ERRCODES_IGNORE);
    expect_equal(hint_of(other, assertion_key), "system");
  } else {
    expect_equal(hint_of(MPI_COMM_WORLD, kinds_key), "mpi,system,cuda:device,cuda");
  }
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
}

TEST(AssertedKinds, SpareTheDriverIfTheyAreAllTheHosts) {
  MPI_Init(nullptr, nullptr);
  cuda_driver::driver().use_gpu(0);
  struct Case {
    const char* kinds;
    bool kept;
    bool asks;
  };
  for (const auto& [kinds, kept, asks] :
       {Case{"system", true, false}, Case{"", true, false}, Case{"mpi:alloc_mem, cuda:host ", true, false},
        Case{"system,cuda", true, true}, Case{"cuda:device", true, true}, Case{"cuda:managed", true, true},
        Case{"system,rocm:host", false, true}, Case{"mpi:other", false, true}}) {
    SCOPED_TRACE(kinds);
    MPI_Comm comm;
    MPI_Comm_dup_with_info(MPI_COMM_SELF, OneHint(assertion_key, kinds).info, &comm);
    expect_equal(hint_of(comm, assertion_key), kept ? kinds : no_value);
    expect_equal(asks_driver(comm), asks);

    MPI_Comm child;
    MPI_Comm_dup(comm, &child);
    expect_equal(hint_of(child, assertion_key), no_value);
    expect(asks_driver(child));
    MPI_Comm_free(&child);
    MPI_Comm_free(&comm);
  }
  MPI_Finalize();
}

TEST(AssertedKinds, PassFromASessionToItsCommunicators) {
  cuda_driver::driver().use_gpu(0);
  const SelfSession self(OneHint(assertion_key, "system").info);
  self.expect_hint(assertion_key, "system");
  expect(!asks_driver(self.comm));
  MPI_Comm child;
  MPI_Comm_split(self.comm, 0, 0, &child);
  expect(!asks_driver(child));
  MPI_Comm_set_info(child, OneHint(assertion_key, "system,cuda:device").info);
  expect(asks_driver(child) && !asks_driver(self.comm));
  MPI_Comm_free(&child);
  expect(asks_driver(SelfSession(MPI_INFO_NULL).comm));
}

TEST(AssertedKinds, AreNoLongerReliedOnAfterAListThatIsIgnored) {
  cuda_driver::driver().use_gpu(0);
  const SelfSession self(OneHint(assertion_key, "system").info);
  MPI_Comm_set_info(self.comm, OneHint(assertion_key, "system,cuda,rocm").info);
  self.expect_hint(assertion_key, "system");
  expect(asks_driver(self.comm));
}

TEST(IncompleteDriver, IsNotSupported) {
  expect_equal({MPIX_Query_cuda_support(), answer_for(MPIX_GPU_SUPPORT_CUDA)}, {0, 0});
  expect(driver_is_loaded());
  const OneHint hints(kinds_key, "cuda,cuda:device");
  MPI_Info_set(hints.info, assertion_key, "cuda");
  const SelfSession self(hints.info);
  self.expect_hint(kinds_key, "mpi,system");
  self.expect_hint(assertion_key, no_value);
  int number = 7;
  MPI_Sendrecv_replace(&number, 1, MPI_INT, 0, 0, 0, 0, self.comm, MPI_STATUS_IGNORE);
  expect_equal(number, 7);
}

}  // namespace
}  // namespace mpi_test
