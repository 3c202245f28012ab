#include "spawn/port.hpp"

#include "base/error.hpp"
#include "base/lock.hpp"
#include "comm/connected_processes.hpp"
#include "job/network_namespace.hpp"
#include "progress/wait.hpp"

namespace starling::spawn {
namespace {

namespace tcp = transport::tcp;
using transport::IpAddress;

/// How many connected clients may still have to authenticate, in addition to the number that every listener allows.
constexpr int expected_clients = 64;

/// How long a client waits for one address before it also tries the next.
constexpr std::chrono::milliseconds attempt_delay{400};

struct PortConnection final : tcp::Connector::Owner {
  void on_connected(tcp::WatchedDescriptor watched) override { socket = watched.release(); }
  void on_unreachable(const std::string& attempts) override {
    fail(ErrorClass::port, "port_name leads to no open port. Tried {}", attempts);
  }

  base::Descriptor socket;
};

}  // namespace

Port::Port(bool everywhere)
    : listener_(reactor_, *this, everywhere, expected_clients), name_(port_name(listener_.card())) {}

void Port::on_accepted(job::ProcessName /*caller*/, tcp::WatchedDescriptor socket) {
  socket.set_watcher(*this);
  clients_.push_back(std::move(socket));
}

base::Descriptor Port::accept_client(const WaitLimit& limit) {
  do {
    if (closed_) fail(ErrorClass::port, "another thread has closed the port");
    const base::Lock lock(mutex_);
    reactor_.dispatch();
    if (clients_.empty()) continue;
    base::Descriptor socket = clients_.front().release();
    clients_.pop_front();
    return socket;
  } while (wait_for_input(reactor_.descriptor(), limit, &closed_));
  return {};
}

void Port::close() {
  closed_ = true;
  progress::notify();
}

base::Descriptor connect_to_port(std::string_view name, const WaitLimit& limit) {
  std::optional<tcp::Card> destination = parse_port_name(name);
  // The message shows only the start of the name, because the rest may contain a secret.
  if (!destination)
    fail(ErrorClass::port, "port_name begins \"{}\", and is not from MPI_Open_port", name.substr(0, 20));
  if (destination->network_namespace == job::network_namespace_id())
    destination->set_addresses({IpAddress::loopback()});

  tcp::Reactor reactor;
  PortConnection connection;
  tcp::Connector caller(reactor, connection, {}, *destination, transport::list_interfaces());
  while (!connection.socket && !limit.expired()) {
    caller.try_next_address();
    const WaitLimit next_try{base::Clock::now() + attempt_delay, limit.group};
    while (!connection.socket && wait_for_input(reactor.descriptor(), next_try)) reactor.dispatch();
  }
  return std::move(connection.socket);
}

}  // namespace starling::spawn
