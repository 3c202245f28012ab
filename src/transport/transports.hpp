// The transports that this process uses: shared memory within its host and, if the job spans several hosts, one
// network. The first connection to another job also opens the inter-job network, which is always TCP.
//
// One thread polls at a time. The networks share one lock, which is held while their frames are handled. It also guards
// TCP's links, while each of a fabric's has its own.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "base/lock.hpp"
#include "base/setting.hpp"
#include "job/job.hpp"
#include "transport/network.hpp"
#include "transport/shm/endpoint.hpp"

namespace starling::transport {

namespace tcp {
class Network;
}

class Transports {
 public:
  /// Reads STARLING_TRANSPORT.
  explicit Transports(const job::Job& job);

  /// The job's hosts, or one for each rank where STARLING_TRANSPORT says so.
  [[nodiscard]] const job::HostMap& hosts() const { return hosts_; }

  [[nodiscard]] shm::Endpoint& shared_memory() { return shared_memory_; }

  [[nodiscard]] std::recursive_mutex& network_mutex() { return network_mutex_; }

  // The caller of these two must hold network_mutex().
  [[nodiscard]] Network& network_for(job::Process process);
  [[nodiscard]] tcp::Network& inter_job_network();

  /// That of the job's own network, or null.
  [[nodiscard]] RmaEndpoint* rma_endpoint() { return network_ ? network_->rma_endpoint() : nullptr; }

  /// Quiesces both networks. See Network::quiesce.
  bool quiesce();

  /// See Network::silent_peer.
  [[nodiscard]] std::optional<job::Process> silent_peer();

  /// Such as "shm, tcp".
  [[nodiscard]] std::string names() const;

  /// Calls `Handle` for frames that have arrived. The poll of shared memory stops early once `interrupted()` holds.
  /// Unless `thorough` is set, the networks may be skipped until a later poll.
  template <Network::Handler Handle>
  bool poll(bool thorough, auto interrupted) {
    const bool any = shared_memory_.poll([&](const Frame& frame) {
      Handle(frame);
      return !interrupted();
    });
    if (!networked_.load(std::memory_order_relaxed)) return any;
    // Polling a network costs a system call, so it is done less often while the traffic is in shared memory.
    if (any) network_poll_interval_ = max_network_poll_interval;
    if (!thorough && network_poll_interval_ > 0 && ++polls_ % network_poll_interval_ != 0) return any;
    const base::Lock lock(network_mutex_);
    const bool from_ranks = network_ && network_->poll(Handle);
    const bool from_other_jobs = inter_job_network_ && inter_job_network_->poll(Handle);
    if (!from_ranks && !from_other_jobs) return any;
    network_poll_interval_ = 0;
    return true;
  }

  /// Whether a poll could find anything.
  [[nodiscard]] bool may_have_frames() const {
    return networked_.load(std::memory_order_relaxed) || shared_memory_.has_frames();
  }

  /// Call this after shm::Endpoint::announce_sleep and a thorough poll that found nothing. It returns when a transport
  /// has work, `descriptor` is readable or the time is up, and may also return spuriously.
  void sleep(int descriptor, std::chrono::milliseconds limit);

 private:
  enum class TransportChoice : std::uint8_t;
  static const base::Setting<TransportChoice, 3> setting;

  /// While shared memory is busy, the networks are polled once in this many polls.
  static constexpr unsigned max_network_poll_interval = 16;

  Transports(const job::Job& job, TransportChoice choice);
  static std::unique_ptr<Network> open_network(const job::Job& job, TransportChoice choice);

  job::HostMap hosts_;
  shm::Endpoint shared_memory_;
  std::unique_ptr<Network> network_;  ///< Null for a job on one host.
  std::unique_ptr<Network> inter_job_network_;
  std::atomic<bool> networked_ = false;  ///< Whether either network exists.
  std::recursive_mutex network_mutex_;
  unsigned network_poll_interval_ = 0;
  unsigned polls_ = 0;
};

}  // namespace starling::transport
