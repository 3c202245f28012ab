#include "spawn/input_wait.hpp"

#include <fcntl.h>
#include <poll.h>

#include "diagnosis/watchdog.hpp"
#include "progress/wait.hpp"
#include "transport/tcp/network.hpp"

namespace starling::spawn {
namespace {

/// Has the inter-job network report progress for as long as a descriptor is readable, so that a waiter wakes and
/// evaluates its condition. The network's own timer does the same for deadlines.
class InputWatch final : private transport::tcp::Watcher {
 public:
  explicit InputWatch(int descriptor) {
    base::Descriptor copy(base::checked(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "watch a descriptor"));
    const base::Lock lock(transports_.network_mutex());
    watched_ = transport::tcp::WatchedDescriptor(transports_.inter_job_network().reactor(), std::move(copy), *this);
    progress::notify();  // A thread that sleeps may not know of the network yet.
  }
  InputWatch(const InputWatch&) = delete;
  ~InputWatch() {
    const base::Lock lock(transports_.network_mutex());
    watched_ = {};
  }

 private:
  bool on_ready(int /*descriptor*/) override { return true; }

  transport::Transports& transports_ = progress::engine().transports();
  transport::tcp::WatchedDescriptor watched_;
};

}  // namespace

bool wait_for_input(int descriptor, const WaitLimit& limit, const std::atomic<bool>* interrupted) {
  const diagnosis::ExternalWaker other_end;
  const InputWatch watch(descriptor);
  bool readable = false;
  const auto group_has_failed = [group = limit.group] {
    return group && (group->revoked() || group->has_failed_member());
  };
  progress::wait_until([&] {
    pollfd source{descriptor, POLLIN, 0};
    readable = ::poll(&source, 1, 0) > 0 || (interrupted && *interrupted);
    return readable || group_has_failed() || limit.expired();
  });
  if (!readable && group_has_failed()) {
    fail(limit.group->revoked() ? ErrorClass::revoked : ErrorClass::proc_failed,
         "the communicator has a failed member, or has been revoked");
  }
  return readable;
}

}  // namespace starling::spawn
