// A branch of the daemon tree: a daemon on another host and all the hosts below it. It is reached in one of three ways.
//
// - A remote shell such as ssh starts the daemon, and its streams are the link.
// - Under Slurm the daemon is already waiting in the job step, and the branch calls it.
// - Another scheduler's command starts the daemon, which calls back. If that fails, the branch tries ssh.
//
// A daemon that has rejoined (lease_terms.hpp) is a branch too.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "job/control_socket.hpp"
#include "launcher/daemons/daemon_link.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/daemons/secret_file.hpp"
#include "launcher/daemons/subtree.hpp"
#include "launcher/stdio/helper_command.hpp"

namespace starling::launcher {

class Branch final : public Subtree {
 public:
  /// The daemon runs on host `first`, and is responsible for the hosts from there up to, but excluding, `end`.
  struct Setup {
    const JobDescription& description;
    int parent;
    int first;
    int end;
    const job::InheritedState& inherited_state;
  };

  /// There is a secret file only for a daemon that calls back. The branch holds it until the call has come.
  Branch(const Setup& setup, std::shared_ptr<const SecretFile> secret_file);
  /// The daemon has rejoined on this connection.
  Branch(const Setup& setup, const job::ControlConnection& connection);

  void send_down(const TreeMessage& message) override;
  void watch(PollSet& poll_set) const override;
  void serve(const PollSet& poll_set) override;
  [[nodiscard]] bool finished() const override { return finished_; }

 private:
  void start_remote_shell();
  void call_daemon();
  void start_daemon_that_calls_back();
  HelperCommand& run_command(std::vector<std::string> words, HelperCommand::Pipes pipes);
  void serve_handshake(const PollSet& poll_set);
  void serve_link(DaemonLink& link, const PollSet& poll_set);
  void answer_hello(DaemonLink& link, const TreeMessage& message);
  void pass_up(TreeMessage message);
  void disconnect(std::optional<std::string> failure, std::chrono::milliseconds grace);
  void try_to_finish();
  [[nodiscard]] const std::string& host() const { return setup_.description.rank_map.hosts[setup_.first]; }

  const Setup setup_;
  std::shared_ptr<const SecretFile> secret_file_;
  std::optional<HelperCommand> command_;

  // At most one of these two is set. With neither, it is time for the command to exit.
  std::unique_ptr<job::Handshake> handshake_;
  std::optional<DaemonLink> link_;

  base::Clock::time_point next_check_;  ///< When to see next whether the command has exited during the handshake.
  base::Clock::time_point deadline_;    ///< When the handshake must be over, or the command must have exited.
  bool calls_back_ = false;
  bool description_sent_ = false;
  bool finished_ = false;
  std::optional<std::string> failure_;
  std::string scheduler_failure_;  ///< Why the scheduler's command failed, once ssh has taken its place.
};

}  // namespace starling::launcher
