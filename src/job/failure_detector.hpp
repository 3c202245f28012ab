// Notices a rank's death under a launcher that would let the other ranks wait for it for ever, as srun does without -K.
//
// Every rank has a connection to a rank that watches it, on which it says when it starts and stops using MPI. If the
// connection closes while it is using MPI, it has died. Each node's leader watches the node's other ranks, the node's
// second rank watches the leader, and the leaders also watch one another in a ring over TCP, which covers the death of
// all the ranks of a node. Only ranks that watch have a thread, and it sleeps in poll.
//
// A rank does not exit until those that it watches have finalised, so that none is left unwatched.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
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
  void wait_until_watched_have_finalized() const;

 private:
  struct Connection {
    base::Descriptor socket;
    int rank;
    Role role;
  };

  /// Returns the first watched rank to die, or nothing once all have exited in good order.
  std::optional<int> await_death();

  std::optional<Acceptor> acceptor_;
  std::vector<Connection> connections_;
  std::atomic<int> watched_using_mpi_ = 0;
};

}  // namespace starling::job
