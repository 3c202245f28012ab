// A spawned job's side of its family (family.hpp): the link from its mpiexec to the first one.
//
// The link begins with the job's `description`, whose subject is the job's number. Then `notices` go both ways, and
// `signal`, `terminate` and a `query` for a status come from the first mpiexec. This end sends its ranks' `spawn` and
// `cancel_spawn`, and:
//
//   prepared   The job's hosts are ready for notices.
//   status     The bytes are the text for `starling status`.
//   host_lost  The bytes are the host's name.
//   failed     The job has a failure that is not tolerated. `value` is the exit code.
//   finished   The job has ended, and some ranks survived. `value` is the exit code.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "job/connected_processes.hpp"
#include "launcher/daemons/daemon_link.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/family/relatives.hpp"

namespace starling::launcher {

/// With this as its only argument, mpiexec runs a spawned job. Its standard input is the link.
inline constexpr std::string_view spawned_job_option = "--spawned-job";

class FirstMpiexec final : public Relatives {
 public:
  /// Waits for the description.
  FirstMpiexec();

  [[nodiscard]] const JobDescription& description() const { return description_; }

  /// Sends what is left to send, and the exit code if some ranks have survived.
  void leave(std::optional<int> survivors_exit_code);

  void observe(const TreeMessage& message) override;
  void job_failed(int exit_code) override;
  [[nodiscard]] std::string label() const override { return base::format("spawned job {}: ", job_number_); }
  [[nodiscard]] bool is_first_job() const override { return false; }
  [[nodiscard]] bool owe_status() const override { return false; }
  std::string exchange_status(const std::string& own) override;

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override { return true; }

 private:
  void await_link();
  void send_requests();

  DaemonLink link_;
  JobDescription description_;
  int job_number_ = 0;
  bool started_ = false;
  bool any_initialized_ = false;
  bool unread_ = true;  ///< Whether messages may have been read together with the description.
  /// Requests wait for the next serve(), so that they follow the notices of the deaths that were reported before them.
  std::vector<TreeMessage> requests_;
  std::set<job::ProcessName> heard_of_;  ///< The notices that have come from the first mpiexec and are not to go back.
};

}  // namespace starling::launcher
