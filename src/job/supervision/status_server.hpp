// The server for `starling status` (job/status.hpp). It never waits for a client, and closes another user's connection.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/channel.hpp"
#include "base/poll_set.hpp"

namespace starling::job {

/// Returns a line such as "6 ranks, for 0:02:10: ./solver big.in\n".
std::string status_heading(int job_size, base::Clock::time_point started, const std::vector<std::string>& command);

class StatusServer {
 public:
  explicit StatusServer(std::uint64_t job_id);

  void watch(PollSet& poll_set) const { poll_set.for_input(listener_.descriptor()); }

  /// Returns true if there is a new client.
  bool serve(const PollSet& poll_set);

  /// Sends the text to every waiting client.
  void answer(std::string_view text);

 private:
  base::Listener listener_;
  std::vector<base::Channel> clients_;
};

}  // namespace starling::job
