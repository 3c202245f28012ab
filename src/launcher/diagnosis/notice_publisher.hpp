// mpiexec's record of the processes that have ended, in a job that tolerates failures. Every notice (job/failures.hpp)
// passes through here, and goes from here to every host, once.
//
// A host itself declares the end of a process that has claimed a rank. This class adds the ranks that will never be
// claimed, because they have exited or their host is lost. It also judges the ranks' complaints of broken links. It is
// a state machine with no I/O.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "job/notice_log.hpp"
#include "launcher/events/running_clock.hpp"

namespace starling::launcher {

class NoticePublisher {
 public:
  /// A complaint stands if neither end of the link has been declared dead within `patience`.
  NoticePublisher(std::uint64_t job_id, int size, RunningClock::Time patience)
      : log_(job_id, size), patience_(patience) {}

  /// Appends a notice about a process of any job to the log of every host, unless there is one about it already.
  void publish(const job::Notice& notice);

  /// The log has every notice so far, in order.
  [[nodiscard]] const job::NoticeLog& log() const { return log_; }
  /// Returns the notices that the caller must now send to every host.
  [[nodiscard]] std::vector<job::Notice> take_new();

  /// The highest round (job/protocol.hpp) that any rank has begun.
  [[nodiscard]] int round() const { return round_; }
  void round_begun(int round);
  /// Nothing will claim the rank again. Its host is to declare the first `claims` rounds.
  void gone(int rank, int claims);

  struct Complaint {
    job::ProcessName from;
    job::ProcessName about;
    std::string cause;
  };
  void complain(Complaint complaint, RunningClock::Time now);
  /// When take_upheld() next has something to decide.
  [[nodiscard]] std::optional<RunningClock::Time> next_judgement() const;
  /// Returns a complaint about a link that has stayed broken between two living processes.
  [[nodiscard]] std::optional<Complaint> take_upheld(RunningClock::Time now);

 private:
  void publish_absence(int rank, int first_round);

  job::NoticeLog log_;
  std::uint32_t taken_ = 0;
  int round_ = 1;
  std::map<int, int> gone_;  ///< The claims of each rank that has gone.
  RunningClock::Time patience_;
  std::multimap<RunningClock::Time, Complaint> complaints_;  ///< The key is when the complaint is judged.
};

}  // namespace starling::launcher
