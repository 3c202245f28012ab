// A supervisor, which watches over some of a job's ranks. It is a state machine with no I/O, and is the same under
// every launcher.
//
// The supervisors of a job form a tree. Each has ranks of its own, and passes up only sums, folded reports and the
// first finding of each kind, so its work depends on its own ranks and children and not on the size of the job. The one
// without a parent starts the queries, runs the deadlock detector, and prints.
//
// Starling's mpiexec is a tree of one, to which its daemons bring every rank's messages. Under another launcher each
// host has a supervisor (supervisor_thread.hpp). If a link of the tree fails, no root counts every rank any more, and
// so none can prove a deadlock.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/poll_set.hpp"
#include "job/supervision/deadlock_detector.hpp"
#include "job/supervision/link_message.hpp"
#include "job/supervision/rank_table.hpp"
#include "recording/collector.hpp"

namespace starling::job {

class Supervisor {
 public:
  /// What a supervisor acts through. None of these may call the supervisor, except to add a recording.
  class Environment {
   public:
    virtual void send_up(const LinkMessage& message) = 0;
    /// The message is for every child. A query or a release is for the supervisor's own ranks too, and a status is for
    /// whoever has asked on this host.
    virtual void send_down(const LinkMessage& message) = 0;
    virtual void print(std::string_view text) = 0;
    virtual void end_job(std::string reason) = 0;

   protected:
    ~Environment() = default;
  };

  /// How long the root waits for the replies to a status query.
  static constexpr std::chrono::milliseconds status_time_limit{4000};

  Supervisor(Environment& environment, int job_size, std::span<const int> own_ranks, bool has_parent);

  // What the supervisor hears of its own ranks.
  [[nodiscard]] RankTable& ranks() { return ranks_; }
  /// The bytes are a key, a zero and an explanation. Of the findings that have the same key, the first is printed.
  void add_finding(int rank, std::string_view bytes);
  void add_checked();
  void add_recording(std::string snapshot);
  void set_notice_count(std::uint32_t count) { detector_.set_notice_count(count); }

  // What it hears from the tree. A child is known by any number. A garbled message throws an Error.
  void child_joined(int child);
  void from_child(int child, const LinkMessage& message);
  void child_left(int child);
  void from_parent(const LinkMessage& message, base::Clock::time_point now);
  void parent_left();

  /// A `status` will be sent down. The time limit applies only at the root.
  void ask_for_status(std::chrono::milliseconds time_limit = status_time_limit);
  /// Has the root query the ranks, whatever their states.
  void ask_for_query() { query_wanted_ = true; }
  /// For a job that is about to be ended. `recordings_written` will be sent down, but only once.
  void ask_for_recordings();
  /// For a job that is being ended anyway. A status is still given.
  void stop_detecting() { detecting_ = false; }

  /// Acts on all that has been heard. Call it after any of the above, and at the deadline.
  void advance(base::Clock::time_point now);
  [[nodiscard]] OptionalDeadline deadline() const { return query_ ? query_->deadline : std::nullopt; }

  /// Whether every rank of the subtree has exited or is out of touch.
  [[nodiscard]] bool finished() const;

  /// Prints the number of findings once, if this is the root and some rank has been checked. A job that has failed was
  /// not checked to its end, so it gets no summary that says "no findings".
  void print_findings_summary(bool job_failed);

  /// Writes the job's profile and trace from the snapshots that have come, once, if this supervisor has rank 0.
  void write_recordings();

 private:
  struct Child {
    Totals totals{};
    std::optional<Replies> replies{};
    bool gone = false;  ///< If so, nothing more is heard from it, and its replies are for every query.
  };
  struct Query {
    LinkMessage::Kind kind;
    std::int32_t number;
    OptionalDeadline deadline;  ///< The detector's query has none.
  };

  [[nodiscard]] Totals totals() const;
  [[nodiscard]] Replies replies() const;
  void report_to_parent();
  void start_query_if_called_for(base::Clock::time_point now);
  void begin_query(LinkMessage query, base::Clock::time_point now);
  bool try_to_end_query(base::Clock::time_point now);
  void conclude(const Replies& replies);

  Environment& environment_;
  int job_size_;
  bool has_parent_;
  RankTable ranks_;
  std::map<int, Child> children_;
  bool changed_ = true;  ///< Whether a state has come that has not been passed up or judged.
  bool reported_idle_ = false;
  bool said_farewell_ = false;

  std::optional<Query> query_;  ///< The query that is under way.
  std::int32_t last_query_ = 0;
  bool query_wanted_ = false;
  std::optional<std::chrono::milliseconds> status_wanted_;
  DeadlockDetector detector_;
  bool detecting_ = true;

  std::set<std::string> finding_keys_;
  bool checked_ = false;

  std::optional<recording::Collector> collector_;  ///< It is dropped once it has written.
  bool recordings_asked_for_ = false;
  bool recording_query_wanted_ = false;
};

}  // namespace starling::job
