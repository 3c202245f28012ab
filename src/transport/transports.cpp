#include "transport/transports.hpp"

#include <poll.h>

#include <algorithm>
#include <array>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "transport/fabric/open.hpp"
#include "transport/fallback.hpp"
#include "transport/tcp/network.hpp"

namespace starling::transport {
namespace {

/// A job on one host uses the loopback address only. `cause` says why there is no fabric.
std::unique_ptr<Network> open_tcp(const job::Job& job, std::string_view cause) {
  auto network = std::make_unique<tcp::Network>(job, tcp::Network::Purpose::intra_job);
  const tcp::Card card = network->card(!job.hosts.single_host());
  publish_card(std::as_bytes(std::span(&card, 1)), network->name(), cause);
  return network;
}

}  // namespace

enum class Transports::TransportChoice : std::uint8_t { automatic, tcp, fabric };

const base::Setting<Transports::TransportChoice, 3> Transports::setting{
    "STARLING_TRANSPORT",
    {"auto", "tcp", "fabric"},
    "`auto` is shared memory within a host, and the best network between hosts. With a network's name, every pair of "
    "ranks uses it, as if each had a host of its own.",
    base::SettingScope::job};

Transports::Transports(const job::Job& job) : Transports(job, setting.read()) {}

Transports::Transports(const job::Job& job, TransportChoice choice)
    : hosts_(choice == TransportChoice::automatic ? job.hosts : job::HostMap::one_host_per_rank(job.size)),
      shared_memory_(choice == TransportChoice::automatic
                         ? job.memory
                         : static_cast<const base::Descriptor&>(base::make_memory_file("starling")),
                     hosts_.neighbours(job::Process{job.rank}), job::Process{job.rank}, job.oversubscribed) {
  shm::publish_segments_in(shared_memory_.region(shared_memory_.index()).heap);
  if (!hosts_.single_host()) network_ = open_network(job, choice);
  networked_ = network_ != nullptr;
}

std::unique_ptr<Network> Transports::open_network(const job::Job& job, TransportChoice choice) {
  if (choice == TransportChoice::fabric) {
    return fabric::open(job, {.single_host = job.hosts.single_host(), .within_hosts = true});
  }
  if (choice == TransportChoice::tcp) return open_tcp(job, "STARLING_TRANSPORT=tcp");
  if (fabric::is_switched_off()) return open_tcp(job, "STARLING_FABRIC=off");
  if (fabric::provider_is_named()) return fabric::open(job, {});
  if (!fabric::has_hardware()) return open_tcp(job, "no fabric device");
  try {
    return fabric::open(job, {.hardware = true});
  } catch (const fabric::UnavailableError& error) {
    // Many Ethernet cards have an RDMA device that nobody has set up, so this is no error.
    warn_of_fallback_to_tcp(job, error.cause());
    return open_tcp(job, error.cause());
  }
}

std::string Transports::names() const { return network_ ? "shm, " + network_->name() : "shm"; }

Network& Transports::network_for(job::Process process) {
  return job::is_connected_process(process) ? inter_job_network() : *network_;
}

tcp::Network& Transports::inter_job_network() {
  if (!inter_job_network_) {
    inter_job_network_ = std::make_unique<tcp::Network>(job::current(), tcp::Network::Purpose::inter_job);
  }
  networked_ = true;
  return static_cast<tcp::Network&>(*inter_job_network_);
}

bool Transports::quiesce() {
  const base::Lock lock(network_mutex_);
  const bool inter_job_quiescent = !inter_job_network_ || inter_job_network_->quiesce();
  return (!network_ || network_->quiesce()) && inter_job_quiescent;
}

std::optional<job::Process> Transports::silent_peer() {
  if (!network_) return std::nullopt;
  const base::Lock lock(network_mutex_);
  return network_->silent_peer();
}

/// A network that needs polling is asked again from here. Returning to the caller would announce the sleep anew, with a
/// membarrier that interrupts every rank of the host that is computing.
void Transports::sleep(int descriptor, std::chrono::milliseconds limit) {
  const shm::Doorbell& doorbell = shared_memory_.doorbell();
  std::array<pollfd, 4> sources{
      {{doorbell.descriptor(), POLLIN, 0}, {descriptor, POLLIN, 0}, {-1, POLLIN, 0}, {-1, POLLIN, 0}}};
  const base::Clock::time_point end = base::Clock::now() + limit;
  for (std::chrono::nanoseconds left = limit; left.count() > 0; left = end - base::Clock::now()) {
    {
      const base::Lock lock(network_mutex_);
      for (std::size_t index = 2; Network * network : {network_.get(), inter_job_network_.get()}) {
        if (!network) continue;
        const std::optional<Network::Sleep> sleep = network->prepare_to_sleep();
        if (!sleep) return;
        sources[index++].fd = sleep->descriptor;
        if (sleep->limit) left = std::min<std::chrono::nanoseconds>(left, *sleep->limit);
      }
    }
    const timespec timeout{left.count() / std::nano::den, left.count() % std::nano::den};
    const int ready = ::ppoll(sources.data(), sources.size(), &timeout, nullptr);
    if (ready < 0 && errno != EINTR) base::fail_system("wait for messages");
    if (ready != 0) break;
  }
  if (sources[0].revents != 0) doorbell.acknowledge();
}

}  // namespace starling::transport
