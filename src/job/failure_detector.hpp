// Notices a rank's death under a launcher that would let the other ranks wait for it for ever, as srun does without -K.
//
// Every rank has a connection to a rank that watches it, on which it says when it starts and stops using MPI. If the
// connection closes while it is using MPI, it has died. Each node's leader watches the node's other ranks, the node's
// second rank watches the leader, and the leaders also watch one another in a ring over TCP, which covers the death of
// all the ranks of a node. Only ranks that watch have a thread, and it sleeps in poll.
//
// So that no rank is left unwatched, a rank goes on watching after MPI_Finalize, since the others may have sessions,
// and does not exit until they have finalised too. Its thread ends then.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "job/control_socket.hpp"
#include "job/process_manager.hpp"

namespace starling::job {

/// A process has at most one, which is never destroyed.
class FailureDetector {
 public:
  enum class Role { watches, is_watched, both };

  /// `socket` leads to `rank`, and `role` is this rank's.
  void add(base::Descriptor socket, int rank, Role role);

  /// Publishes how to reach this rank for the ring. A fence must follow.
  void invite_watcher(ProcessManager& manager);
  /// Connects to the next rank of the ring, and waits for the previous one. A failure only draws a warning.
  void join_ring(ProcessManager& manager, int next);

  /// No connection may be added afterwards. The detector's thread calls `on_death`, which must end the process.
  void start(std::function<void(int rank)> on_death);

  void report(bool using_mpi) const;

  /// Waits until no watched rank is using MPI, and then ends the thread. This is for the process's exit.
  void finish();

 private:
  struct Connection {
    base::Descriptor socket;
    int rank;
    Role role;
  };

  /// Returns the first watched rank to die, or nothing once all have exited in good order or `finish` says so.
  std::optional<int> await_death();

  std::optional<Acceptor> acceptor_;
  std::vector<Connection> connections_;
  std::atomic<int> watched_using_mpi_ = 0;
  std::atomic<bool> finishing_ = false;
  std::thread thread_;
};

}  // namespace starling::job
