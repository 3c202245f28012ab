#include "io/lock_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <random>
#include <thread>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/resource_limits.hpp"
#include "base/text.hpp"
#include "io/system_call.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"

namespace starling::io {
namespace {

using std::chrono::microseconds;

/// The first backoff is about one round trip to a file server.
constexpr microseconds first_pause{100};

/// The longest backoff is this much per contender, so that all of them together send the server at most about 2,000
/// requests a second.
constexpr microseconds pause_per_contender{1000};

/// After a death, a lock that cannot be had for this long is taken to be the dead process's. A mistake only makes an
/// access fail.
constexpr std::chrono::seconds longest_wait_after_death{2};

}  // namespace

bool LockFile::try_lock() const {
  const int file = retry_on_eintr([&] { return ::open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600); });
  if (file < 0 && errno != EEXIST) fail_to("make the lock file", name_);
  return static_cast<bool>(base::Descriptor(file));
}

std::optional<int> LockFile::dead_contender() const {
  for (int rank = 0; rank < contenders_->size() && job::notice_count() > 0; ++rank) {
    if (job::has_ended((*contenders_)[rank])) return rank;
  }
  return std::nullopt;
}

void LockFile::lock() const {
  std::minstd_rand random(job::current().rank + 1);
  const microseconds longest_pause = contenders_->size() * pause_per_contender;
  const base::Clock::time_point deadline = base::Clock::now() + longest_wait_after_death;
  for (microseconds pause = first_pause; !try_lock(); pause = std::min(2 * pause, longest_pause)) {
    if (const std::optional<int> dead = base::Clock::now() < deadline ? std::nullopt : dead_contender()) {
      fail(ErrorClass::proc_failed,
           "rank {} of the file has failed, and seems to have left the lock file \"{}\" behind. Close the file and "
           "open it again",
           *dead, name_);
    }
    std::this_thread::sleep_for(microseconds(random() % pause.count()));
  }
}

// ENOENT counts as success: an NFS server returns it when a request that it has already carried out is retransmitted.
void LockFile::unlock() const noexcept {
  if (retry_on_eintr([&] { return ::unlink(name_.c_str()); }) == 0 || errno == ENOENT) return;
  job::abort(EXIT_FAILURE, base::format("cannot delete the lock file \"{}\": {}", name_, base::describe_errno(errno)));
}

}  // namespace starling::io
