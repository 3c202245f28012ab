#include "cli/doctor/control_network.hpp"

#include <poll.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "cli/doctor/analysis/folding.hpp"
#include "cli/doctor/inspection.hpp"
#include "transport/tcp/handshake.hpp"

namespace starling::cli::doctor {
namespace {

namespace tcp = transport::tcp;

/// An address that has not answered in this time is left open, and the next is tried too.
constexpr std::chrono::milliseconds address_interval{500};

/// Rank 0 waits this much longer than the others, so that they can describe themselves before it ends the job.
constexpr Seconds grace{2};

/// Makes this process listen at the addresses that the user prefers, and then at all the others. The environment keeps
/// the user's value, for the probes.
void widen_interface_setting() {
  const std::vector<transport::NetworkInterface> interfaces = transport::list_interfaces();
  std::vector<std::string> addresses;
  for (const std::string& wanted : {transport::interface_setting.peek(), std::string()}) {
    try {
      for (const auto& address : job::choose_addresses(interfaces, wanted)) addresses.push_back(address.text());
    } catch (const base::Error&) {
      continue;  // A probe meets the same error, and reports it.
    }
  }
  // Hosts that are aliases of one machine may have nothing else in common.
  addresses.push_back(transport::IpAddress::loopback().text());
  if (!transport::interface_setting.write(joined(addresses, ","))) {
    fail(ErrorClass::intern, "STARLING_INTERFACE was read too early");
  }
}

class LeaderAcceptor final : private tcp::Acceptor::Owner {
 public:
  LeaderAcceptor(const job::Job& job, std::vector<Leader>& leaders)
      : leaders_(leaders), missing_(leaders.size() - 1), acceptor_(reactor_, *this, true, job.size) {}

  [[nodiscard]] const tcp::Card& card() const { return acceptor_.card(); }

  void accept_until(Deadline deadline) {
    while (missing_ > 0 && await_events(reactor_.descriptor(), POLLIN, deadline)) {
      reactor_.dispatch();
      if (base::Clock::now() > deadline + grace) break;  // Strangers could keep the listener busy for ever.
    }
  }

 private:
  Leader* awaited(job::ProcessName client) {
    const auto leader = std::ranges::find(leaders_, static_cast<int>(client.rank), &Leader::rank);
    return leader == leaders_.end() || leader->rank == 0 || leader->connection.is_open() ? nullptr : &*leader;
  }

  tcp::HelloStatus on_hello(job::ProcessName client) override {
    return awaited(client) ? tcp::HelloStatus::accepted : tcp::HelloStatus::declined;
  }

  void on_accepted(job::ProcessName client, tcp::WatchedDescriptor socket) override {
    if (Leader* leader = awaited(client)) {
      leader->connection = Connection(socket.release());
      --missing_;
    }
  }

  std::vector<Leader>& leaders_;
  std::size_t missing_;
  tcp::Reactor reactor_;
  tcp::Acceptor acceptor_;
};

struct ConnectionAttempt final : tcp::Connector::Owner {
  void on_connected(tcp::WatchedDescriptor socket) override { connection = Connection(socket.release()); }
  void on_unreachable(const std::string& attempts) override { failure = "tried " + attempts; }

  Connection connection;
  std::string failure;
};

/// Rank 0 learns the name through the launcher, so that it can name a host that never connects.
void publish_host_name() {
  const std::string name = host_name();
  job::publish(std::as_bytes(std::span(name)));
}

void look_up_names(std::vector<Leader>& leaders) {
  for (Leader& leader : std::span(leaders).subspan(1)) {
    const std::vector<std::byte> name = job::look_up(job::Process{leader.rank});
    leader.host.assign(reinterpret_cast<const char*>(name.data()), name.size());
  }
}

}  // namespace

std::vector<Leader> accept_leaders(const job::Job& job, Seconds timeout) {
  std::vector<Leader> leaders;
  std::set<int> hosts;
  for (int rank = 0; rank < job.size; ++rank) {
    if (hosts.insert(job.hosts.host_of(job::Process{rank})).second) leaders.push_back({rank, "", {}});
  }
  leaders.front().host = host_name();
  if (leaders.size() == 1) {
    stay_off_control_network();
    return leaders;
  }
  widen_interface_setting();
  LeaderAcceptor acceptor(job, leaders);
  // Starling's mpiexec forgets the card of a rank that has ended, as a leader may soon after it has seen this card.
  // Other launchers keep all cards, but give none until this one has been published.
  const bool under_mpiexec = job.launcher != 0;
  if (under_mpiexec) look_up_names(leaders);
  job::publish(std::as_bytes(std::span(&acceptor.card(), 1)));
  acceptor.accept_until(after(timeout + grace));
  if (!under_mpiexec) look_up_names(leaders);
  return leaders;
}

Connection connect_to_rank_zero(const job::Job& job, Seconds timeout) {
  publish_host_name();
  const std::vector<std::byte> published = job::look_up(job::Process{0});
  tcp::Card card;
  if (published.size() != sizeof card) fail(ErrorClass::other, "rank 0 is not this release's `starling doctor`");
  std::memcpy(&card, published.data(), sizeof card);

  tcp::Reactor reactor;
  ConnectionAttempt attempt;
  tcp::Connector connector(reactor, attempt, {job.id, job.rank}, card, transport::list_interfaces());
  const Deadline deadline = after(timeout);
  for (Deadline next = base::Clock::now(); !attempt.connection.is_open() && attempt.failure.empty();) {
    if (base::Clock::now() >= next) {
      connector.try_next_address();
      next = after(address_interval);
    } else if (await_events(reactor.descriptor(), POLLIN, next)) {
      reactor.dispatch();
    } else if (base::Clock::now() >= deadline) {
      attempt.failure = base::format("port {} did not answer in {} s at any address", card.port, timeout.count());
    }
  }
  if (attempt.connection.is_open()) return std::move(attempt.connection);
  fail(ErrorClass::other, "cannot reach {} over TCP: {}",
       std::string(card.host.data(), ::strnlen(card.host.data(), card.host.size())), attempt.failure);
}

void stay_off_control_network() { publish_host_name(); }

}  // namespace starling::cli::doctor
