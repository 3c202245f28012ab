// The ranks on this host, whether it is mpiexec's own host or a daemon's. This class ties together the host's
// subreaper, PMI server and output collectors.
//
// It sends `prepared` once the programs have been found, and starts the ranks when it receives `start`. It sends a
// rank's output before any message about that rank's failure.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "launcher/daemons/job_description.hpp"
#include "launcher/daemons/pmi_server.hpp"
#include "launcher/daemons/subreaper.hpp"
#include "launcher/daemons/subtree.hpp"
#include "launcher/stdio/output_collector.hpp"

namespace starling::launcher {

class LocalRanks final : public Subtree {
 public:
  /// Forks, so the caller must have no other thread.
  LocalRanks(const JobDescription& description, int number, std::vector<int> ranks,
             const job::InheritedState& inherited_state);

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override { return !subreaper_; }

  /// Passes on a signal that the daemon was sent. Returns false if the ranks have not been started.
  bool pass_on_signal(int signal);

 private:
  void control_subreaper(Subreaper& subreaper, const TreeMessage& message);
  void signal_for_mpiexec(const Subreaper& subreaper, int signal, Subreaper::SignalTarget target) const;
  void serve_subreaper();
  void forward_rank_messages();
  void feed_input();
  void report_failure(int exit_code, std::string_view text);

  const JobDescription& description_;
  int number_;
  std::vector<int> ranks_;
  std::size_t running_;
  bool started_ = false;
  PmiServer pmi_server_;
  std::optional<Subreaper> subreaper_;      ///< It is reset when the job's last process on this host has gone.
  std::deque<OutputCollector> collectors_;  ///< There is one for each Destination.
  base::Descriptor input_;  ///< The pipe to the rank that reads standard input, if that is here and mpiexec is not.
  std::string pending_input_;
};

}  // namespace starling::launcher
