// A rank's connection to Starling's mpiexec, or else to its host's leader. It carries protocol.hpp.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>
#include <optional>

#include "base/channel.hpp"
#include "job/notice_log.hpp"
#include "job/protocol.hpp"

namespace starling::job {

struct SupervisorConnection {
  void open(base::Channel to_supervisor);

  /// Whether the channel's descriptor is still the socket that was opened. After MPI_Finalize a program may close every
  /// descriptor, and then reuse the numbers.
  [[nodiscard]] bool intact() const;

  /// Returns false if there is no connection.
  bool send(const RankMessage& message) const;
  /// Sends as many of the bytes as fit in one message.
  bool send(RankMessage::Kind kind, std::string_view bytes) const;

  /// Reads messages until a card comes, and adds the others to `requests`. Returns nothing if no card has come yet, or
  /// none ever will. The caller must hold `mutex`.
  std::optional<SupervisorMessage> read_until_card(base::Channel::Wait wait);

  std::optional<base::Channel> channel;  ///< A singleton has none.
  std::mutex mutex;                      ///< Guards `requests`, and reading from the channel.
  SupervisorRequests requests;
  std::atomic<bool> closed = false;  ///< Whether the supervisor has closed its end.
  std::atomic<bool> recordings_written = false;
  ino_t inode = 0;                   ///< That of the socket.
  std::optional<NoticeLog> notices;  ///< Empty unless the job tolerates failures.
};

}  // namespace starling::job
