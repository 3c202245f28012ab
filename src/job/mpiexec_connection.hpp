// A rank's connection to Starling's mpiexec, which carries protocol.hpp.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/channel.hpp"
#include "job/notice_log.hpp"
#include "job/protocol.hpp"

namespace starling::job {

struct MpiexecConnection {
  /// Reads messages until a card comes, and adds the others to `requests`. Returns nothing if no card has come yet, or
  /// none ever will. The caller must hold `mutex`.
  std::optional<MpiexecMessage> read_until_card(base::Channel::Wait wait);

  std::optional<base::Channel> channel;  ///< Empty unless this process has claimed a rank from mpiexec.
  std::mutex mutex;                      ///< Guards `requests`, and reading from the channel.
  MpiexecRequests requests;
  std::atomic<bool> closed = false;  ///< Whether mpiexec has closed its end.
  std::optional<NoticeLog> notices;  ///< Empty unless the job tolerates failures.
};

}  // namespace starling::job
