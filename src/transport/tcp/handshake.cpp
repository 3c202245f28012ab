#include "transport/tcp/handshake.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "job/network_namespace.hpp"

namespace starling::transport::tcp {
namespace {

const base::Setting<bool, 2> nat_setting{"STARLING_ALLOW_NAT",
                                         {"0", "1"},
                                         "Whether to take TCP connections whose source address was translated on the "
                                         "way. An attacker's relay looks the same."};

/// How many connections may be waiting to send their hello, beyond one for each rank. A rank may not send its hello
/// until its next poll.
constexpr std::size_t extra_pending_connections = 64;

/// How many times a client connects to an address that closes the connection, as a server does when it evicts one.
constexpr int max_disconnects = 8;

template <typename Value>
IoResult send_message(int socket, const Value& value) {
  return send_some(socket, std::as_bytes(std::span(&value, 1)));  // A new socket's buffer holds it all.
}

// The MAC labels are part of the wire format: two builds with different labels could not connect.
Mac hello_mac(const Secret& secret, const Hello::Body& hello) { return mac_of(secret, "knock", hello); }

Mac reply_mac(const Secret& secret, const Hello::Body& hello, const HelloReply::Body& reply) {
  return mac_of(secret, "answer", hello, reply);
}

Mac proof_mac(const Secret& secret, const Hello::Body& hello, const HelloReply::Body& reply) {
  return mac_of(secret, "proof", hello, reply);
}

}  // namespace

Connector::Connector(Reactor& reactor, Owner& owner, job::ProcessName self, const Card& card,
                     std::span<const NetworkInterface> own)
    : reactor_(reactor), owner_(owner), self_(self), secret_(card.secret), port_(card.port) {
  std::vector<IpAddress> addresses = card.list_addresses();
  order_by_reachability(addresses, own);
  for (const IpAddress& address : addresses) {
    // That address would reach this host and not the peer. An attacker with an account on both hosts could listen
    // there, and relay through a second connection with the same two addresses.
    const bool is_local_duplicate = card.network_namespace != job::network_namespace_id() && is_own(address, own);
    attempts_.push_back({.address = address, .failure = is_local_duplicate ? "this host has that address too" : ""});
  }
}

void Connector::try_next_address() {
  if (declined_) return;
  while (started_ < attempts_.size()) {
    if (Attempt& attempt = attempts_[started_++]; attempt.failure.empty()) return connect_to(attempt);
  }
  if (std::ranges::any_of(attempts_, [](const Attempt& attempt) { return attempt.failure.empty(); })) return;

  std::string tried;
  for (const Attempt& attempt : attempts_) {
    tried += base::format("{}{} ({})", tried.empty() ? "" : ", ", attempt.address.text(), attempt.failure);
  }
  owner_.on_unreachable(base::format("port {} at {}", port_, tried));
}

void Connector::note_simultaneous_connect() {
  for (Attempt& attempt : attempts_) attempt.superseded = true;
}

void Connector::connect_to(Attempt& attempt) {
  base::Descriptor socket = start_connect(attempt.address, port_);
  if (!socket) return abandon(attempt, describe(errno));
  attempt.socket = WatchedDescriptor(reactor_, std::move(socket), *this);
  attempt.hello.body = {self_, random_bytes(), local_address(attempt.socket.get()), {attempt.address, port_}};
  attempt.hello.mac = hello_mac(secret_, attempt.hello.body);
  attempt.superseded = false;
  attempt.reply = {};
  send_hello(attempt);  // Within one machine the connection has usually been made already.
}

void Connector::send_hello(Attempt& attempt) {
  const IoResult result = send_message(attempt.socket.get(), attempt.hello);
  if (result.error != 0) return abandon(attempt, describe(result.error));
  attempt.sent_hello = result.bytes > 0;
  attempt.socket.watch_output(!attempt.sent_hello);
}

void Connector::abandon(Attempt& attempt, std::string failure) {
  attempt.socket = {};
  attempt.failure = std::move(failure);
  try_next_address();
}

bool Connector::on_ready(int descriptor) {
  Attempt& attempt = *std::ranges::find(attempts_, descriptor, [](const Attempt& one) { return one.socket.get(); });
  if (!attempt.sent_hello) {
    send_hello(attempt);
    return false;
  }

  const bool closed = attempt.reply.receive(descriptor) != 0;
  if (!closed && !attempt.reply.complete()) return false;
  const HelloReply& reply = attempt.reply.value;
  if (closed && ++attempt.disconnects < max_disconnects) {
    connect_to(attempt);
  } else if (closed || !macs_equal(reply.mac, reply_mac(secret_, attempt.hello.body, reply.body))) {
    abandon(attempt, "something else answered");
  } else {
    return handle_reply(attempt);
  }
  return false;
}

bool Connector::handle_reply(Attempt& attempt) {
  const HelloReply::Body& reply = attempt.reply.value.body;
  if (reply.status == HelloStatus::rerouted) {
    abandon(attempt, base::format("the call arrived from {}, through a relay or through NAT, which needs {}=1",
                                  reply.source.text(), nat_setting.name));
  } else if (reply.status == HelloStatus::declined) {
    declined_ = true;
    attempt.socket = {};
  } else if (reply.status == HelloStatus::retry || attempt.superseded ||
             send_message(attempt.socket.get(), proof_mac(secret_, attempt.hello.body, reply)).bytes == 0) {
    connect_to(attempt);
  } else {
    owner_.on_connected(std::move(attempt.socket));
    return true;
  }
  return false;
}

Acceptor::Acceptor(Reactor& reactor, Owner& owner, bool everywhere, int job_size)
    : reactor_(reactor),
      owner_(owner),
      socket_(reactor, open_listener(everywhere), *this),
      card_{.port = local_address(socket_.get()).port,
            .network_namespace = job::network_namespace_id(),
            .secret = random_bytes()},
      allows_nat_(nat_setting.read()),
      max_pending_(extra_pending_connections + job_size) {
  card_.set_addresses(everywhere ? choose_addresses(list_interfaces(), interface_setting.read())
                                 : std::vector{IpAddress::loopback()});
  ::gethostname(card_.host.data(), card_.host.size());  // A truncated name will do.
}

bool Acceptor::awaits_proof(std::optional<job::ProcessName> client) const {
  return std::ranges::any_of(accepted_,
                             [&](const AcceptedConnection& one) { return !client || one.hello.client == *client; });
}

void Acceptor::forget(job::ProcessName client) {
  accepted_.remove_if([&](const AcceptedConnection& one) { return one.hello.client == client; });
}

void Acceptor::tick() {
  accepted_.remove_if([](const AcceptedConnection& client) { return has_timed_out(client.socket.get()); });
}

bool Acceptor::on_ready(int descriptor) {
  const auto descriptor_of = [](const auto& one) { return one.socket.get(); };
  if (descriptor == socket_.get()) {
    base::Descriptor socket = accept_connection(descriptor);
    if (!socket) return false;
    if (pending_.size() == max_pending_) pending_.pop_front();
    receive_hello(pending_.insert(pending_.end(), {WatchedDescriptor(reactor_, std::move(socket), *this)}));
  } else if (const auto client = std::ranges::find(accepted_, descriptor, descriptor_of); client != accepted_.end()) {
    return receive_proof(client);
  } else {
    receive_hello(std::ranges::find(pending_, descriptor, descriptor_of));
  }
  return false;
}

void Acceptor::receive_hello(std::list<PendingConnection>::iterator pending) {
  const bool closed = pending->hello.receive(pending->socket.get()) != 0;
  if (!closed && !pending->hello.complete()) return;
  const Hello hello = pending->hello.value;
  WatchedDescriptor socket = std::move(pending->socket);
  pending_.erase(pending);
  if (closed || !macs_equal(hello.mac, hello_mac(card_.secret, hello.body))) return;
  const auto is_repeated = [&](const AcceptedConnection& earlier) { return earlier.hello.nonce == hello.body.nonce; };
  if (std::ranges::none_of(accepted_, is_repeated)) send_reply(std::move(socket), hello.body);
}

void Acceptor::send_reply(WatchedDescriptor socket, const Hello::Body& hello) {
  const SocketAddress source = remote_address(socket.get());
  const bool direct = hello.destination == local_address(socket.get()) && (hello.source == source || allows_nat_);
  const HelloReply::Body body{random_bytes(), source.address,
                              direct ? owner_.on_hello(hello.client) : HelloStatus::rerouted};
  const bool sent = send_message(socket.get(), HelloReply{body, reply_mac(card_.secret, hello, body)}).bytes > 0;
  if (sent && body.status == HelloStatus::accepted) {
    accepted_.push_back({std::move(socket), hello, proof_mac(card_.secret, hello, body)});
  }
}

bool Acceptor::receive_proof(std::list<AcceptedConnection>::iterator client) {
  const bool closed = client->proof.receive(client->socket.get()) != 0;
  if (!closed && !client->proof.complete()) return false;
  AcceptedConnection connection = std::move(*client);
  accepted_.erase(client);
  if (!closed && macs_equal(connection.proof.value, connection.expected)) {
    owner_.on_accepted(connection.hello.client, std::move(connection.socket));
  }
  return true;
}

}  // namespace starling::transport::tcp
