// A call of the stand-in driver that fails at a seeded place, for tests of windows and files.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "mpi/stand_in.hpp"
#include "support/harness.hpp"

namespace mpi_test {

/// All ranks make one of these together. While it lives, one of the driver's functions fails at one rank or more.
class InjectedFailure {
 public:
  InjectedFailure(Random& shared, Random& own) {
    // A stream that can never be waited for would do its work at some later time, which no real driver does.
    constexpr std::pair<const char*, bool> functions[] = {
        {"cuMemcpyAsync", true},  {"cuMemcpyAsync", true}, {"cuStreamSynchronize", false}, {"cuCtxPushCurrent", false},
        {"cuLaunchKernel", true}, {"cuMemAlloc", true},    {"cuIpcOpenMemHandle", true}};
    const auto [function, may_persist] = shared.pick(functions);
    function_ = function;
    if (shared.below(world_size()) != world_rank() && !own.one_in(3)) return;
    const bool persists = may_persist && own.one_in(3);
    stand_in().fail_call(function, own.one_in(2) ? 1 : own.between(2, 6), cuda_driver::Result::launch_failed,
                         persists ? cuda_driver::Repeat::from_then_on : cuda_driver::Repeat::once);
  }
  InjectedFailure(const InjectedFailure&) = delete;
  InjectedFailure& operator=(const InjectedFailure&) = delete;
  ~InjectedFailure() { stand_in().fail_call(function_, 1, cuda_driver::Result::success, cuda_driver::Repeat::once); }

  /// An error handler for any kind of object.
  template <typename Handle>
  static void record(Handle* /*object*/, int* code, ...) {
    char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    MPI_Error_string(*code, text, &length);
    recorded.emplace_back(text);
  }

  /// Whether `record` has been called since the last call of this function. Each error must name the driver's call.
  [[nodiscard]] bool was_raised() const {
    for (const std::string& sentence : recorded) {
      if (sentence.find(function_) == std::string::npos) fail(std::string(function_) + " failed, but " + sentence);
    }
    return !std::exchange(recorded, {}).empty();
  }

  static void expect_none_raised() {
    if (!recorded.empty()) fail("with nothing wrong, " + recorded[0]);
  }

 private:
  static inline std::vector<std::string> recorded;
  const char* function_;
};

}  // namespace mpi_test
