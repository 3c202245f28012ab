// Says what the ranks of this host are doing if they do not answer a status query, as a rank outside MPI cannot.
//
// It reads their stacks from outside (job/stack_inspection.hpp). A rank that sleeps between its polls is outside MPI
// nearly all the time, so it leaves a note of what it polls for, which is kept here until it is wanted.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/poll_set.hpp"
#include "job/protocol.hpp"
#include "job/stack_inspection.hpp"

namespace starling::job {

class RankInspector {
 public:
  struct Subject {
    enum class Phase : std::uint8_t { before_mpi, using_mpi, after_mpi };

    int rank;
    pid_t process;
    Phase phase;
  };
  struct Report {
    int rank;
    std::string text;
  };

  /// Call this as a status query is sent, with every rank that is running. Each either answers or gets a report.
  void begin(const std::vector<Subject>& subjects);

  /// Sees each message from a rank. Returns true if the message was only for the inspector.
  bool observe(int rank, const RankMessage& message);

  void watch(PollSet& poll_set) const;
  [[nodiscard]] std::vector<Report> serve(const PollSet& poll_set);

 private:
  struct PollNote {
    std::string report;
    base::Clock::time_point taken{};
    base::Clock::time_point expires{};
  };

  void start_inspection(std::vector<Report>& reports);
  [[nodiscard]] std::string activity_of(const Subject& subject) const;

  std::map<int, Subject> silent_;  ///< The ranks that have not begun to answer.
  OptionalDeadline deadline_;      ///< When the inspection starts, or when it is given up if it has started.
  std::optional<StackInspection> inspection_;
  std::vector<int> inspected_;  ///< The ranks, in the order of the inspection's stacks.
  std::map<int, PollNote> notes_;
};

}  // namespace starling::job
