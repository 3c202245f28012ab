// The two leaders' exchanges while an inter-communicator is created, and how each passes the results to its group.
//
// The leaders proceed in step, and each tells the other and its own group of any failure. So no process is left waiting
// for one that has given up, even though neither group's collectives are disturbed by the other group's faults.
#pragma once

#include <cstddef>
#include <span>

#include "comm/communicator.hpp"

namespace starling::comm {

/// How a group's leader reaches the remote leader. It is significant only at the leader.
struct LeaderRoute {
  Communicator* communicator = nullptr;
  int remote_leader = 0;
  int tag = 0;
};

/// Every member of the local group has one.
class LeaderLink {
 public:
  LeaderLink(Communicator& local, int leader, const LeaderRoute& route)
      : local_(local), leader_(leader), route_(route) {}

  [[nodiscard]] Communicator& local() const { return local_; }
  [[nodiscard]] int leader() const { return leader_; }
  [[nodiscard]] bool is_leader() const { return local_.rank() == leader_; }

  enum class Step : bool { further, last };

  /// Only the leader calls this. A failure is not thrown, but kept for `share`.
  void exchange(std::span<const std::byte> ours, std::span<std::byte> theirs, Step step);

  /// Broadcasts the leader's bytes. If its latest exchange failed, every member throws an Error of that class instead.
  void share(std::span<std::byte> bytes);

  /// Whether this is the leader, and its last exchange has succeeded.
  [[nodiscard]] bool finished() const { return finished_; }

  /// Whether the local communicator has been revoked, or at the leader the one that leads to the remote leader.
  [[nodiscard]] bool revoked() const { return local_.revoked() || (is_leader() && route_.communicator->revoked()); }

  /// Any member calls this when it gives up. The leader fails the exchange that the remote leader expects, if any.
  void withdraw(const base::Error& error);

 private:
  Communicator& local_;
  int leader_;
  LeaderRoute route_;
  ErrorClass failure_ = ErrorClass::success;
  bool finished_ = false;
};

/// For a leader whose group has failed before it could begin to create the inter-communicator.
void withdraw_from_remote_leader(const LeaderRoute& route, const base::Error& error);

}  // namespace starling::comm
