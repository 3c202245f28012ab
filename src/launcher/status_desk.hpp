// mpiexec's side of job/status.hpp. It never waits for a caller, and hangs up on another user.
#pragma once

#include <string_view>
#include <vector>

#include "base/channel.hpp"
#include "launcher/wait.hpp"

namespace starling::launcher {

class StatusDesk {
 public:
  StatusDesk();

  void watch(Wait& wait) const { wait.for_input(listener_.descriptor()); }

  /// True if there is a new caller.
  bool serve(const Wait& wait);

  /// To all who are waiting.
  void answer(std::string_view text);

 private:
  base::Listener listener_;
  std::vector<base::Channel> callers_;
};

}  // namespace starling::launcher
