// Decides when a host's ranks are to be sent a signal, so that they get it once however a scheduler has sent it.
//
// Slurm's proctrack/cgroup signals only the daemon. Other schedulers signal its whole process group, session or tree,
// and some signal mpiexec too, which passes the signal down. So one signal may be asked for twice, and the ranks may
// have had it already. The subreaper can tell, because whatever is sent to all the ranks also reaches it.
//
// A request is therefore held for a moment. The ranks are then owed as many signals as either source has asked for,
// less those that they have had. The counts start again when nothing has happened for a while.
#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <deque>
#include <map>
#include <vector>

#include "base/poll_set.hpp"

namespace starling::launcher {

/// A daemon passes these on to its ranks. Schedulers send them as warnings, or at a user's request.
inline constexpr std::array warning_signals{SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU};
/// A daemon passes these on to every process of the job on its host.
inline constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

/// This is how long a scheduler may take to get from one process of a job to another.
inline constexpr std::chrono::milliseconds signal_hold_time{250};

enum class SignalSource { mpiexec, daemon };

class SignalLedger {
 public:
  using Time = base::Clock::time_point;

  void requested(int signal, SignalSource source, Time now);
  /// Records a signal that someone else has sent to the ranks.
  void witnessed(int signal, Time now) { ++note_event(signal, now).delivered; }

  /// Returns when take_due() is next to be called.
  [[nodiscard]] OptionalDeadline next_due() const;
  /// Returns the signals to send now.
  [[nodiscard]] std::vector<int> take_due(Time now);

 private:
  struct Entry {
    std::array<int, 2> requests{};  ///< There is a count for each SignalSource.
    int delivered = 0;
    Time last_event{};
  };

  struct Request {
    int signal;
    SignalSource source;
    Time held_until;
  };

  Entry& note_event(int signal, Time now);

  std::map<int, Entry> entries_;
  std::deque<Request> held_;
};

}  // namespace starling::launcher
