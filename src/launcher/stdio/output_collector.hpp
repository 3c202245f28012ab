// Reads what a host's ranks write to one of mpiexec's output streams, and turns it into `output` messages.
//
// While the stream's reader is behind, the stdio pipes are left unread, and the ranks wait as they would for any slow
// pipe.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/descriptor.hpp"
#include "base/poll_set.hpp"
#include "base/poller.hpp"
#include "launcher/events/tree_message.hpp"

namespace starling::launcher {

class OutputCollector {
 public:
  OutputCollector(int stream, std::vector<TreeMessage>& upward) : stream_(stream), upward_(upward) {}

  void attach(int rank, base::Descriptor pipe);
  /// Takes what the rank has written so far, even if the reader is behind.
  void catch_up(int rank);
  /// Takes what is left in every pipe, and closes the pipes.
  void close();
  void add_credit(int bytes) { unacknowledged_ -= bytes; }

  void watch(PollSet& poll_set) const;
  void serve(const PollSet& poll_set);

 private:
  std::size_t read_from(int rank);
  void detach(int rank);

  int stream_;
  std::vector<TreeMessage>& upward_;
  std::map<int, base::Descriptor> pipes_;  ///< The key is the rank.
  base::Poller poller_;
  std::int64_t unacknowledged_ = 0;
  base::Clock::time_point next_read_;
};

}  // namespace starling::launcher
