// A supervisor's links to its parent and its children, under a launcher that is not Starling's.
//
// The leaders of the hosts form a tree, whose links are encrypted control sockets. A leader that has children puts an
// invitation in the launcher's store, and listens until they have all called.
//
// The links also detect deaths. Each end says when its rank starts and stops using MPI, and if a link is closed while
// the rank is using MPI, the rank has died. An error of the network says nothing of the rank, and only ends the link.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>

#include "job/control_socket.hpp"
#include "job/control_stream.hpp"
#include "job/process_manager.hpp"
#include "job/supervision/supervisor.hpp"

namespace starling::job {

class TreeLinks {
 public:
  enum class Peer : bool { child, parent };

  explicit TreeLinks(int own_rank) : own_rank_(own_rank) {}

  // A leader calls these two, with a fence between them. `index` is its position among the leaders.
  void invite_children(ProcessManager& manager, std::span<const int> leaders, int index, bool under_srun);
  /// A failure only draws a warning.
  void call_parent(ProcessManager& manager, std::span<const int> leaders, int index);

  /// Adds a link within the host, over a Unix stream socket.
  void add_on_node(base::Descriptor socket, Peer peer, int rank);

  [[nodiscard]] bool has_parent() const;
  void send(Peer to, const LinkMessage& message);
  /// Tells every neighbour, before it returns, whether this rank is using MPI.
  void report(bool using_mpi);
  /// Tells the parent whether any rank of this subtree is, if that has changed.
  void report_subtree(bool in_use);

  void watch(PollSet& poll_set) const;
  /// Passes what has happened to the supervisor. Returns the rank of a neighbour that has died, if one has.
  [[nodiscard]] std::optional<int> serve(const PollSet& poll_set, Supervisor& supervisor);

  [[nodiscard]] bool parent_is_using_mpi() const;
  [[nodiscard]] bool any_subtree_in_use() const;

  /// Asks the parent to close its link, once all that was sent has left. If this end closed first with something
  /// unread, the kernel would discard what it had yet to deliver.
  void take_leave();

 private:
  struct Link {
    ControlStream stream;
    Peer peer;
    bool on_node;
    std::optional<int> rank{};  ///< A child's is unknown until its first message.
    bool using_mpi = false;
    bool subtree_in_use = true;
    bool joined = false;  ///< Whether the supervisor has been told of this child.
  };

  void add(Link link);
  void add_remote(ControlConnection connection, Peer peer, std::optional<int> rank);
  void accept_children(const PollSet& poll_set);
  void receive(Link& link, Supervisor& supervisor);
  [[nodiscard]] LinkMessage presence(bool using_mpi) const;

  int own_rank_;
  bool using_mpi_ = true;
  bool subtree_in_use_ = true;
  std::list<Link> links_;
  std::unique_ptr<Acceptor> acceptor_;
  OptionalDeadline acceptor_closes_;
  int children_to_come_ = 0;
};

}  // namespace starling::job
