// A supervisor with its I/O, under a launcher that is not Starling's. It serves the ranks of a host as mpiexec's daemon
// would, with the same messages (job/protocol.hpp), and it notices if one of them, or a neighbour in the tree, dies.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/channel.hpp"
#include "job/launcher.hpp"
#include "job/supervision/rank_inspector.hpp"
#include "job/supervision/status_server.hpp"
#include "job/supervision/supervisor.hpp"
#include "job/supervision/tree_links.hpp"

namespace starling::job {

class HostSupervisor final : private Supervisor::Environment {
 public:
  struct Connections {
    std::map<int, base::Channel> ranks;
    TreeLinks links;
  };

  /// A supervisor that has ranks answers `starling status`.
  HostSupervisor(const Job& job, Connections connections);

  [[nodiscard]] TreeLinks& links() { return links_; }

  void watch(PollSet& poll_set) const;
  void serve(const PollSet& poll_set);

  /// A rank that has died while it was using MPI.
  [[nodiscard]] std::optional<int> dead_rank() const { return dead_rank_; }
  /// The report of a deadlock for which the job is to be ended.
  [[nodiscard]] const std::optional<std::string>& deadlock() const { return deadlock_; }

  /// Whether every rank of the subtree has exited or is out of touch.
  [[nodiscard]] bool finished() const { return supervisor_.finished(); }
  /// Whether any rank of the subtree is using MPI.
  [[nodiscard]] bool any_using_mpi() const;

  void print_findings_summary(bool job_failed) { supervisor_.print_findings_summary(job_failed); }

  /// Whether a rank has deposited a recording.
  [[nodiscard]] bool has_recordings() const { return has_recordings_; }
  /// Whether a rank has exited with one that MPI_Finalize has not written.
  [[nodiscard]] bool has_unwritten_recording() const { return has_unwritten_recording_; }
  /// Returns true once the job's files have been written, for which `serve` must be called.
  bool ask_for_recordings();
  void write_recordings() { supervisor_.write_recordings(); }

 private:
  struct LocalRank {
    base::Channel channel;
    pid_t process;
    bool using_mpi = true;
    base::Descriptor recording{};
  };

  void send_up(const LinkMessage& message) override { links_.send(TreeLinks::Peer::parent, message); }
  void send_down(const LinkMessage& message) override;
  void print(std::string_view text) override { print_message(text); }
  void end_job(std::string reason) override { deadlock_ = std::move(reason); }

  /// Returns false once the rank has closed its connection.
  bool read_messages(int rank, LocalRank& local);
  void handle(int rank, LocalRank& local, const RankMessage& message, base::Descriptor file);
  void send_to_ranks(SupervisorMessage::Kind kind) const;
  void send_recording(LocalRank& local);
  void note_death(int rank);
  void send_query(const LinkMessage& query);

  int job_size_;
  base::Clock::time_point started_ = base::Clock::now();
  TreeLinks links_;
  Supervisor supervisor_;
  std::map<int, LocalRank> ranks_;
  RankInspector inspector_;
  std::optional<StatusServer> status_server_;
  std::optional<int> dead_rank_;
  std::optional<std::string> deadlock_;
  bool has_recordings_ = false;
  bool has_unwritten_recording_ = false;
  bool recordings_written_ = false;
};

}  // namespace starling::job
