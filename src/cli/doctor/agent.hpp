// What each host does for the doctor. Its first rank, the leader, answers rank 0's requests, and the other ranks only
// tell the leader of their own CPUs and adapters.
#pragma once

#include <optional>

#include "cli/doctor/probe.hpp"

namespace starling::cli::doctor {

/// For a rank that is not a leader.
void report_to_leader(const job::Job& job);

/// For a leader. `marker` is as for `inspect_folder`.
HostFacts describe_host(const job::Job& job, const std::string& marker);

class Agent {
 public:
  Agent(const job::Job& job, Seconds timeout) : job_(job), timeout_(timeout) {}

  /// | request                   | reply                                      |
  /// | describe, with `marker`   | HostFacts                                  |
  /// | open                      | the `card` of a new probe, or its `error`  |
  /// | test, with `peer`, `card` | that probe's Measurement                   |
  Json answer(const Json& request);

  /// Answers until rank 0 closes the connection, or its host stops answering TCP's keep-alive.
  void serve(Connection& rank_zero);

 private:
  const job::Job& job_;
  Seconds timeout_;
  std::optional<Probe> probe_;
};

}  // namespace starling::cli::doctor
