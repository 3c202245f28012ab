// The subreaper: the process that starts a host's ranks, is their parent, and ensures that nothing of the job outlives
// mpiexec. Users see it as `starling-keeper`.
//
// It is a process of its own so that it survives a SIGKILL of mpiexec. It adopts every orphan of the job, and exits
// when it has no child left. When its channel closes, for whatever reason, it kills all its descendants.
//
// On mpiexec's host the ranks stay in mpiexec's process group and one of them shares mpiexec's standard input, so the
// terminal and the shell treat the job like any pipeline. The subreaper leaves the session, so no signal to the group
// reaches it. In a job whose daemons a scheduler starts it stays, because it must see which signals the scheduler sends
// to the ranks (see SignalLedger).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/channel.hpp"
#include "job/starter.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/daemons/signal_ledger.hpp"

namespace starling::launcher {

class Subreaper {
 public:
  /// What the subreaper needs in order to start the ranks.
  struct Setup {
    const JobDescription& description;
    const std::vector<int>& ranks;
    int host;  ///< Every host but 0 is a daemon's, to which mpiexec's ProcessContext and input must be brought.
    const std::string& socket_name;
    const job::InheritedState& inherited_state;
  };

  /// Several hosts may share one machine's CPUs. This gives the ranks of the whole machine, and how many of them come
  /// before this host's.
  struct MachineShare {
    std::int32_t machine_ranks = 0;
    std::int32_t ranks_before = 0;
  };

  struct Event {
    enum class Kind : std::uint32_t {
      prepared,  ///< The programs have been found. A pipe to the input of a remote rank may be attached.
      /// The rank has started as process `value`. The reading ends of its stdio pipes are attached. `text` lists its
      /// CPUs, if they are to be displayed.
      started,
      exited,  ///< `value` is the status from waitpid. See allow_reaping().
      warned,  ///< `text` says which variable could not be followed.
      failed,  ///< No more ranks will start. `value` is the job's exit code, and `text` says why.
    };

    Kind kind = Kind::started;
    std::int32_t rank = 0;
    std::int32_t value = 0;
    std::array<char, 1012> text{};  ///< The text ends with a zero.
  };

  enum class SignalTarget : std::uint32_t { ranks, descendants };

  /// Forks, so the caller must have no other thread.
  explicit Subreaper(const Setup& setup) : Subreaper(setup, base::Channel::make_pair()) {}
  Subreaper(const Subreaper&) = delete;
  Subreaper& operator=(const Subreaper&) = delete;
  /// Returns when nothing of the job is left.
  ~Subreaper();

  /// The descriptor is readable when there is an event. The channel closes when the subreaper has gone.
  [[nodiscard]] int descriptor() const { return channel_.descriptor(); }
  [[nodiscard]] base::Channel::ReceiveResult receive(Event& event, std::span<base::Descriptor> pipes) const {
    return channel_.receive(event, base::Channel::Wait::no, pipes);
  }

  /// Starts the ranks. It must be called before send_signal().
  void start(const MachineShare& share) const { channel_.send(share, base::Channel::Wait::no); }
  void send_signal(int signal, SignalTarget target) const;
  /// Sends the signal after a moment, unless the ranks get it in another way.
  void send_signal_once(int signal, SignalTarget target, SignalSource source) const;
  /// In a job that tolerates failures, a rank that has exited keeps its process id until this is called.
  void allow_reaping() const;
  /// Has everything killed unless this is called again in time. See lease_terms.hpp.
  void renew_lease(int milliseconds) const;
  void kill_all() const { channel_.stop_sending(); }

 private:
  Subreaper(const Setup& setup, std::pair<base::Channel, base::Channel> ends);

  base::Channel channel_;
  pid_t process_;
};

}  // namespace starling::launcher
