#include "diagnosis/silent_peer.hpp"

#include "base/setting.hpp"
#include "progress/engine.hpp"

namespace starling::diagnosis {
namespace {

const base::TextSetting unreachable_timeout_setting{
    "STARLING_UNREACHABLE_TIMEOUT",
    {"a positive whole number", base::is_positive_number, "60"},
    "The seconds for which two ranks may both be inside MPI and fail to connect, before `mpiexec` ends the job."};

/// A peer is reported once two checks in a row have found it silent, and so within a sixth of the timeout.
constexpr int checks_in_timeout = 12;

}  // namespace

SilentPeerWatch::SilentPeerWatch() : timeout_(std::stoi(unreachable_timeout_setting.read())) {}

void SilentPeerWatch::check() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const base::Clock::time_point now = base::Clock::now();
  if (!lock || now < next_check_ || !job::supervised()) return;
  next_check_ = now + base::Clock::duration(timeout_) / checks_in_timeout;
  const std::optional<job::Process> peer = progress::engine().transports().silent_peer();
  if (std::exchange(last_seen_, peer) != peer || !peer || std::exchange(reported_, peer) == peer) return;
  job::report_rank_state({.query = job::RankState::silent_peer_notice,
                          .silent_peer = static_cast<std::int32_t>(*peer),
                          .silence_timeout = static_cast<std::int32_t>(timeout_.count())});
}

job::RankState SilentPeerWatch::added_to(job::RankState reply) {
  const std::lock_guard lock(mutex_);
  if (reported_ && progress::engine().transports().silent_peer() != reported_) reported_.reset();
  if (reported_) reply.silent_peer = static_cast<std::int32_t>(*reported_);
  return reply;
}

}  // namespace starling::diagnosis
