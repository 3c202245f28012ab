// The part of the launch loop that only a job which tolerates failures has. It feeds the hosts' messages to the
// NoticePublisher, sends the notices down the tree, and tells the deadlock detector of them.
#pragma once

#include "job/supervision/supervisor.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/daemons/subtree.hpp"
#include "launcher/diagnosis/failure_tracker.hpp"
#include "launcher/diagnosis/notice_publisher.hpp"

namespace starling::launcher {

class FaultManager {
 public:
  FaultManager(const JobDescription& description, Subtree& root, FailureTracker& failures, job::Supervisor& supervisor);

  /// It must be shown every message from the root, after the tracker and the detector have had it.
  void handle(const TreeMessage& message);

  void watch(PollSet& poll_set) const;
  /// Sends the new notices in one message, and ends the job if a link has stayed broken.
  void serve();

 private:
  void handle_lost_host(int host, std::string_view cause);
  void spread_notices();
  void judge_complaints();

  const RankMap& rank_map_;
  Subtree& root_;
  FailureTracker& failures_;
  job::Supervisor& supervisor_;
  RunningClock clock_;
  NoticePublisher notices_;
};

}  // namespace starling::launcher
