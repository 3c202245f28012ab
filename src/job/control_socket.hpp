// A TCP connection between two processes of a job, for when a scheduler has started them with no stream between them.
//
// One process listens on a port that the kernel chooses, and the other gets an Invitation with a secret that both know.
// A KeyExchange proves that to each without sending the secret, and gives them the keys for a StreamCipher. Until then
// neither sends anything else, or acts on anything that it receives.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "job/control_keys.hpp"

namespace starling::job {

struct Invitation {
  std::string host;  ///< A name or a numeric address, or several with commas between them.
  int port = 0;
  std::string secret;

  /// Returns three words, which parse() reads.
  [[nodiscard]] std::string text() const;
  static std::optional<Invitation> parse(std::string_view text);
};

struct ControlConnection {
  base::Descriptor socket;
  SessionKeys keys;
};

/// A socket on which a KeyExchange is under way.
struct UnprovenConnection {
  enum class Progress { waiting, complete, unreachable, hung_up, wrong };

  /// Sends and receives what it can without blocking, and reads nothing beyond the exchange. errno explains
  /// `unreachable`.
  Progress advance();
  [[nodiscard]] pollfd awaited() const;

  base::Descriptor socket;
  KeyExchange exchange;
  std::string incoming{};
  std::string outgoing{};
  bool connected = false;
};

/// One end's part in making a connection.
class Handshake {
 public:
  Handshake() = default;
  Handshake(const Handshake&) = delete;
  Handshake& operator=(const Handshake&) = delete;
  virtual ~Handshake() = default;

  /// Returns the events after which advance() has something to do.
  [[nodiscard]] virtual std::vector<pollfd> awaited() const = 0;

  /// Returns the connection once it is made, which ends the handshake. Neither this call nor the socket ever blocks.
  /// Throws an Error if no connection can be made.
  virtual std::optional<ControlConnection> advance() = 0;

  /// Waits for the connection, and throws an Error at the deadline.
  ControlConnection complete(base::Clock::time_point deadline);
};

/// Returns false at the deadline.
bool await_any(std::vector<pollfd> events, base::Clock::time_point deadline);

/// The listening end. It listens on all the host's addresses, and hangs up on callers that do not know the secret.
/// It may be advanced again for a further connection.
class Acceptor final : public Handshake {
 public:
  explicit Acceptor(std::string secret);

  [[nodiscard]] int port() const { return port_; }
  /// `host` is how the caller can reach this host.
  [[nodiscard]] Invitation invitation(std::string host) const { return {std::move(host), port_, secret_}; }

  [[nodiscard]] std::vector<pollfd> awaited() const override;
  std::optional<ControlConnection> advance() override;

 private:
  void drop_a_caller();

  std::string secret_;
  base::Descriptor listener_;
  int port_;
  std::deque<UnprovenConnection> callers_;
};

/// The calling end. It tries all the addresses of the invitation's host at once. It calls again if the listener hangs
/// up, as a crowded one may.
class Dialer final : public Handshake {
 public:
  /// This blocks while a name is resolved.
  explicit Dialer(Invitation invitation);

  [[nodiscard]] std::vector<pollfd> awaited() const override;
  std::optional<ControlConnection> advance() override;

 private:
  struct Attempt {
    sockaddr_storage address;
    socklen_t address_size;
    int calls = 0;
    std::optional<UnprovenConnection> connection{};  ///< There is none once the attempt has failed.
  };

  void call_addresses_of(const std::string& host);
  void call(Attempt& attempt);
  std::optional<ControlConnection> advance(Attempt& attempt);
  void fail_if_no_attempt_is_left() const;

  Invitation invitation_;
  std::vector<Attempt> attempts_;
  std::string failure_;
};

}  // namespace starling::job
