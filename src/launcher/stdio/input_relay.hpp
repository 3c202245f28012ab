// Forwards mpiexec's standard input to the rank that reads it, if a daemon starts that. One block is in flight at a
// time.
//
// A daemon on mpiexec's own host can take the descriptor itself instead, so that the rank may seek in a file, and
// mpiexec reads nothing that the rank does not.
#pragma once

#include <optional>
#include <string>

#include "base/channel.hpp"
#include "base/poll_set.hpp"
#include "launcher/events/tree_message.hpp"

namespace starling::launcher {

/// The caller must have blocked SIGTTIN, so that a job in the background is not stopped for input that it may not want.
class InputRelay {
 public:
  /// The descriptor is offered on the Unix socket of this name, unless the name is empty.
  explicit InputRelay(const std::string& socket_name);

  void ask_for_more() { wanted_ = !handed_over_; }

  void watch(PollSet& poll_set) const;
  [[nodiscard]] std::optional<TreeMessage> serve(const PollSet& poll_set);

 private:
  std::optional<base::Listener> listener_;
  bool handed_over_ = false;
  bool wanted_ = false;
  OptionalDeadline retry_;
};

/// Returns mpiexec's standard input, or no descriptor if it is not offered or cannot be reached from here.
base::Descriptor take_offered_input(const std::string& socket_name);

}  // namespace starling::launcher
