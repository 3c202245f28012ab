// The transports that this process uses: shared memory within its host and, if the job has others, one network. From
// the first time that it meets another job, it has a TCP network for guests too.
//
// One thread polls at a time. The networks and all their links share one lock, which is held while their frames are
// handled.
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

  // The caller of these holds that lock.
  [[nodiscard]] Network& network_for(job::Process process);
  [[nodiscard]] tcp::Network& guest_network();

  /// See Network::settle.
  bool settle();

  /// Such as "shm, tcp".
  [[nodiscard]] std::string names() const;

  /// Calls `Handle` for frames that have arrived. Shared memory stops early once `interrupted()` holds. Unless the poll
  /// is thorough, it may leave the network for a later one.
  template <Network::Handler Handle>
  bool poll(bool thorough, auto interrupted) {
    const bool any = shared_memory_.poll([&](const Frame& frame) {
      Handle(frame);
      return !interrupted();
    });
    if (!networked_.load(std::memory_order_relaxed)) return any;
    // A look at the network costs a system call, which shared memory's latency should not pay while it is the busy one.
    if (any) network_rest_ = longest_network_rest;
    if (!thorough && network_rest_ > 0 && ++turns_ % network_rest_ != 0) return any;
    const base::Lock lock(network_mutex_);
    const bool from_ranks = network_ && network_->poll(Handle);
    const bool from_guests = guest_network_ && guest_network_->poll(Handle);
    if (!from_ranks && !from_guests) return any;
    network_rest_ = 0;
    return true;
  }

  /// Whether a poll could find anything.
  [[nodiscard]] bool may_have_frames() const {
    return networked_.load(std::memory_order_relaxed) || shared_memory_.has_frames();
  }

  /// Follows shm::Endpoint::announce_sleep and a thorough poll that found nothing. It also returns when the
  /// descriptor is readable or the time is up, and may for no reason.
  void sleep(int descriptor, std::chrono::milliseconds limit);

 private:
  enum class Choice : std::uint8_t;
  static const base::Setting<Choice, 3> setting;

  /// Polls of shared memory for each one of the network.
  static constexpr unsigned longest_network_rest = 16;

  Transports(const job::Job& job, Choice choice);
  static std::unique_ptr<Network> open_network(const job::Job& job, Choice choice);

  job::HostMap hosts_;
  shm::Endpoint shared_memory_;
  std::unique_ptr<Network> network_;  ///< Null for a job on one host.
  std::unique_ptr<Network> guest_network_;
  std::atomic<bool> networked_ = false;  ///< Whether there is either.
  std::recursive_mutex network_mutex_;
  unsigned network_rest_ = 0;
  unsigned turns_ = 0;
};

}  // namespace starling::transport
