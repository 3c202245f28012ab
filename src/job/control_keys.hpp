// The secrets and keys of control sockets, and the messages in which two ends agree on keys. All the cryptography is
// libsodium's: X25519 through crypto_kx, and keyed BLAKE2b as the MAC and to derive keys.
//
// As text, a secret or a public key is 256 bits in hexadecimal. A function that is given other text throws an Error.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace starling::job {

using ControlKey = std::array<unsigned char, 32>;

struct SessionKeys {
  ControlKey receiving{};
  ControlKey sending{};
};

enum class ControlEnd { caller, listener };

/// Throws an Error if libsodium cannot be used.
void start_libsodium();

[[nodiscard]] bool is_key_text(std::string_view text);
std::string make_secret();
/// Returns a secret that says nothing of `secret`, or of what is derived from it for another purpose.
std::string derive_secret(std::string_view secret, std::string_view purpose);

/// A fresh key pair, with which two processes get one secret although others can read all that they tell each other.
class KeyPair {
 public:
  KeyPair();

  [[nodiscard]] const ControlKey& public_key() const { return public_; }
  [[nodiscard]] std::string public_text() const;

  /// `end` is this pair's. Returns nothing if the other key is one that no key pair has.
  [[nodiscard]] std::optional<SessionKeys> keys_with(const ControlKey& other, ControlEnd end) const;
  [[nodiscard]] std::string secret_with(std::string_view other_public_text, ControlEnd end) const;

 private:
  ControlKey public_{};
  ControlKey private_{};
};

/// One end's part in four messages, which the ends send in turn, beginning with the caller.
///
/// Each message has its sender's fresh public key, which also serves as a nonce, and a MAC under the secret of the
/// message's number and the public keys so far. The first lets a listener tell callers from strangers at once, the next
/// two cannot be replayed, and the last tells the caller that it has been chosen. The session keys depend on the secret
/// and on both key pairs, so a recording stays unreadable even to someone who has the secret.
class KeyExchange {
 public:
  static constexpr std::size_t message_size = 64;

  KeyExchange(std::string_view secret, ControlEnd end);

  [[nodiscard]] bool has_begun() const { return step_ > 0; }
  [[nodiscard]] bool is_complete() const { return step_ == steps; }
  [[nodiscard]] bool sends_next() const { return !is_complete() && (step_ % 2 == 0) == (end_ == ControlEnd::caller); }

  /// Returns this end's next message.
  [[nodiscard]] std::string send();
  /// Returns false unless this is the other end's next message.
  [[nodiscard]] bool receive(std::string_view message);

  /// These may be used once the exchange is complete.
  [[nodiscard]] const SessionKeys& keys() const { return keys_; }

 private:
  static constexpr int steps = 4;

  [[nodiscard]] std::string message_for_step() const;
  [[nodiscard]] bool derive_keys(const KeyPair& own);

  ControlKey secret_;
  ControlEnd end_;
  int step_ = 0;
  std::optional<KeyPair> own_;           ///< A listener makes this only for a caller whose first message is right.
  std::array<ControlKey, 2> publics_{};  ///< The caller's public key, and then the listener's.
  SessionKeys keys_;
};

}  // namespace starling::job
