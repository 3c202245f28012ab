// A TCP connection between two processes of a job, for when a scheduler has started them with no stream between them.
//
// One process listens on a port that the kernel chooses, and the other gets an Invitation by a route that only the
// job's user can read. The caller sends the first half of the invitation's secret, and the listener answers with the
// second half. Until then neither sends anything else, or acts on anything that it receives. There is no encryption.
#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/descriptor.hpp"

namespace starling::job {

struct Invitation {
  std::string host;  ///< A name or a numeric address.
  int port = 0;
  std::string secret;

  /// Returns three words, which parse() reads.
  [[nodiscard]] std::string text() const;
  static std::optional<Invitation> parse(std::string_view text);
};

/// Returns 256 random bits, in hexadecimal.
std::string make_secret();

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
  virtual base::Descriptor advance() = 0;

  /// Waits for the connection, and throws an Error at the deadline.
  base::Descriptor complete(base::Clock::time_point deadline);
};

/// Returns false at the deadline.
bool await_any(std::vector<pollfd> events, base::Clock::time_point deadline);

/// The listening end. It listens on all the host's addresses, and hangs up on callers that do not know the secret.
class Acceptor final : public Handshake {
 public:
  explicit Acceptor(std::string secret);

  /// `host` is how the caller can reach this host.
  [[nodiscard]] Invitation invitation(std::string host) const { return {std::move(host), port_, secret_}; }

  [[nodiscard]] std::vector<pollfd> awaited() const override;
  base::Descriptor advance() override;

 private:
  struct Caller {
    base::Descriptor socket;
    std::string received{};
  };

  std::string secret_;
  base::Descriptor listener_;
  int port_;
  std::deque<Caller> callers_;
};

/// The calling end. It tries all the addresses of the invitation's host at once.
class Dialer final : public Handshake {
 public:
  /// This blocks while a name is resolved.
  explicit Dialer(Invitation invitation);

  [[nodiscard]] std::vector<pollfd> awaited() const override;
  base::Descriptor advance() override;

 private:
  struct Attempt {
    base::Descriptor socket;
    bool sent = false;
    std::string received{};
  };

  /// Returns true if the attempt has succeeded, and closes its socket if it has failed.
  bool advance(Attempt& attempt);

  Invitation invitation_;
  std::vector<Attempt> attempts_;
  std::string failure_;
};

}  // namespace starling::job
