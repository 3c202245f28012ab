// The other jobs of a family (family.hpp), as the launch loop of one job sees them: as one more subtree beside its
// hosts.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "launcher/daemons/subtree.hpp"
#include "launcher/stdio/stdio_pipe.hpp"

namespace starling::launcher {

/// It gets every message that goes down. It sends up the `notices` of other jobs, and what else concerns this one.
class Relatives : public Subtree {
 public:
  /// Sees each message that comes up from this job's own hosts.
  virtual void observe(const TreeMessage& message) = 0;

  /// This job is about to be ended because of a failure that it does not tolerate.
  virtual void job_failed(int exit_code) = 0;

  /// What goes before this job's reports, to tell them from those of the others.
  [[nodiscard]] virtual std::string label() const = 0;

  [[nodiscard]] virtual bool is_first_job() const = 0;

  /// Whether a spawned job has yet to answer the last status query that went down.
  [[nodiscard]] virtual bool owe_status() const = 0;
  /// A spawned job sends its status to the first, which gets those of the spawned jobs in return.
  virtual std::string exchange_status(const std::string& own) = 0;
};

class HostsAndRelatives final : public Subtree {
 public:
  /// `relatives` is null unless the job tolerates failures.
  HostsAndRelatives(Subtree& hosts, Relatives* relatives) : hosts_(hosts), relatives_(relatives) {}

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override { return hosts_.finished() && !relatives_running(); }

  [[nodiscard]] bool relatives_running() const { return relatives_ && !relatives_->finished(); }

 private:
  void gather();

  Subtree& hosts_;
  Relatives* relatives_;
  std::array<std::int64_t, max_destinations> relatives_uncredited_{};  ///< The bytes of their output to each stream.
};

}  // namespace starling::launcher
