// Reads the stacks of processes on this host without disturbing them, and without blocking the caller.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/short_stack.hpp"
#include "job/hidden_child.hpp"

namespace starling::job {

struct InspectedStack {
  base::StackLines lines;
  std::string obstacle;  ///< If there are no lines, this says why, as in "ptrace is not permitted".
};

/// One run of starling-stack, as a descendant of the caller. Under Yama it can read only the processes that let the
/// caller's descendants trace them.
class StackInspection {
 public:
  /// Looks at the main thread of each process. A failure becomes every stack's obstacle.
  explicit StackInspection(std::span<const pid_t> processes);
  StackInspection(const StackInspection&) = delete;
  StackInspection& operator=(const StackInspection&) = delete;

  /// It is readable whenever `advance` has something to do. It is negative if no pipe could be made.
  [[nodiscard]] int descriptor() const { return pipe_.get(); }

  /// Reads what has come. Returns true once no more will.
  bool advance();

  /// They are in the order of the processes. One that has not come yet has that as its obstacle.
  [[nodiscard]] std::vector<InspectedStack> stacks() const;

 private:
  void start(std::span<const pid_t> processes);

  std::size_t count_;
  base::Descriptor pipe_;
  std::optional<HiddenChild> child_;  ///< If it is killed, the kernel resumes a thread that it had stopped.
  bool finished_ = false;
  std::string output_;
  std::string failure_;
};

}  // namespace starling::job
