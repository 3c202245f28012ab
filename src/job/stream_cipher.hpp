// Encrypts and authenticates both directions of a byte stream, with libsodium's crypto_secretstream.
//
// Each direction is the stream's header and then records. A record is a two-byte size, high byte first, and that many
// bytes of ciphertext. Nothing is yielded from a record that has been changed, repeated or moved.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "job/control_keys.hpp"

namespace starling::job {

class StreamCipher {
 public:
  explicit StreamCipher(const SessionKeys& keys);
  StreamCipher(StreamCipher&&) noexcept;
  ~StreamCipher();

  /// Appends what is to be sent to `wire`.
  void encrypt(std::string_view plain, std::string& wire);

  /// Takes the next bytes that have arrived, in pieces of any size, and appends the records that they complete to
  /// `plain`. Throws an Error if they are not what the other end sent.
  void decrypt(std::string_view wire, std::string& plain);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace starling::job
