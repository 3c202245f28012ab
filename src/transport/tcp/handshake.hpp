// The TCP handshake, in which the two ends of a new connection authenticate each other.
//
//   client to server   Hello        the client's name, a nonce, and both ends' addresses as the client sees them
//   server to client   HelloReply   another nonce, and whether the connection is accepted
//   client to server   the proof    a MAC, with the first frames right behind it
//
// Each message has a MAC, under the server's secret, of its own label and of everything sent so far. The nonces prevent
// replay, and the labels prevent reflection. An attacker who relays the messages has to make a second connection, whose
// addresses differ from those in the hello. A hello alone could be a replay, so it commits the server to nothing.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "transport/tcp/socket.hpp"
#include "transport/tcp/wire.hpp"

namespace starling::transport::tcp {

/// A structure that is read from a non-blocking socket in any number of pieces.
template <typename Value>
struct PartialRead {
  Value value{};
  std::size_t bytes = 0;

  [[nodiscard]] bool complete() const { return bytes == sizeof value; }

  /// Returns the error, if any.
  int receive(int socket) {
    const IoResult result = receive_some(socket, std::as_writable_bytes(std::span(&value, 1)).subspan(bytes));
    bytes += result.bytes;
    return result.error;
  }
};

/// The client's side. It connects to each of a rank's addresses in turn, and keeps the earlier attempts open, because a
/// rank that is computing looks the same as an unrelated listener that never replies.
class Connector final : private Watcher {
 public:
  class Owner {
   public:
    /// Either function may destroy the connector.
    virtual void on_connected(WatchedDescriptor socket) = 0;
    virtual void on_unreachable(const std::string& attempts) = 0;

   protected:
    ~Owner() = default;
  };

  /// `own` are this host's interfaces.
  Connector(Reactor& reactor, Owner& owner, job::ProcessName self, const Card& card,
            std::span<const NetworkInterface> own);

  /// Starts on the next address, if there is one.
  void try_next_address();

  /// Call this when this process has accepted a hello from the peer that it is connecting to. The peer may now start to
  /// use that connection, so an acceptance that is already on its way here is stale, and causes a retry.
  void note_simultaneous_connect();

 private:
  struct Attempt {
    IpAddress address;
    WatchedDescriptor socket{};
    Hello hello{};
    bool sent_hello = false;
    bool superseded = false;
    int disconnects = 0;
    PartialRead<HelloReply> reply{};
    std::string failure{};
  };

  bool on_ready(int descriptor) override;
  void connect_to(Attempt& attempt);
  void send_hello(Attempt& attempt);
  bool handle_reply(Attempt& attempt);
  void abandon(Attempt& attempt, std::string failure);

  Reactor& reactor_;
  Owner& owner_;
  job::ProcessName self_;
  Secret secret_;
  std::uint16_t port_;
  std::vector<Attempt> attempts_;
  std::size_t started_ = 0;
  bool declined_ = false;  ///< The rank was reached, and another connection will serve.
};

/// The server's side. An unauthenticated connection costs one descriptor until newer ones evict it, and never delays
/// another connection.
class Acceptor final : private Watcher {
 public:
  class Owner {
   public:
    /// Decides the reply to an authentic hello. A client that is accepted may never complete the handshake.
    [[nodiscard]] virtual HelloStatus on_hello(job::ProcessName client) = 0;
    virtual void on_accepted(job::ProcessName client, WatchedDescriptor socket) = 0;

   protected:
    ~Owner() = default;
  };

  Acceptor(Reactor& reactor, Owner& owner, bool everywhere, int job_size);

  [[nodiscard]] const Card& card() const { return card_; }

  /// Whether the given client, or else any, has been accepted but its proof has not arrived. It may already have sent
  /// frames.
  [[nodiscard]] bool awaits_proof(std::optional<job::ProcessName> client = std::nullopt) const;

  /// Drops a client that has been accepted, and will send no proof that counts.
  void forget(job::ProcessName client);

  /// Call this a few times a second. It drops accepted clients whose hosts have timed out.
  void tick();

 private:
  struct PendingConnection {
    WatchedDescriptor socket;
    PartialRead<Hello> hello{};
  };
  struct AcceptedConnection {
    WatchedDescriptor socket;
    Hello::Body hello;
    Mac expected;
    PartialRead<Mac> proof{};
  };

  bool on_ready(int descriptor) override;
  void receive_hello(std::list<PendingConnection>::iterator pending);
  void send_reply(WatchedDescriptor socket, const Hello::Body& hello);
  bool receive_proof(std::list<AcceptedConnection>::iterator client);

  Reactor& reactor_;
  Owner& owner_;
  WatchedDescriptor socket_;
  Card card_;
  bool allows_nat_;
  std::size_t max_pending_;
  std::list<PendingConnection> pending_;  ///< Oldest first.
  /// These are never evicted, since their frames may be on the way. Each has sent a different, authentic hello.
  std::list<AcceptedConnection> accepted_;
};

}  // namespace starling::transport::tcp
