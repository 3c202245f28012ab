#include "job/control_keys.hpp"

#include <sodium.h>

#include <algorithm>

#include "base/error.hpp"

namespace starling::job {
namespace {

static_assert(sizeof(ControlKey) == crypto_kx_PUBLICKEYBYTES);
static_assert(sizeof(ControlKey) == crypto_kx_SECRETKEYBYTES);
static_assert(sizeof(ControlKey) == crypto_kx_SESSIONKEYBYTES);
static_assert(KeyExchange::message_size == 2 * sizeof(ControlKey));

std::string bytes_of_key(const ControlKey& key) { return {key.begin(), key.end()}; }

std::string text_of_key(const ControlKey& key) {
  std::array<char, 2 * sizeof key + 1> text{};
  return ::sodium_bin2hex(text.data(), text.size(), key.data(), key.size());
}

std::optional<ControlKey> parse_key(std::string_view text) {
  ControlKey key{};
  std::size_t size = 0;
  if (text.size() != 2 * key.size()) return std::nullopt;
  const int error = ::sodium_hex2bin(key.data(), key.size(), text.data(), text.size(), nullptr, &size, nullptr);
  return error == 0 && size == key.size() ? std::optional(key) : std::nullopt;
}

ControlKey key_in(std::string_view text) {
  const std::optional<ControlKey> key = parse_key(text);
  if (!key) fail(ErrorClass::other, "the connection's key is garbled");
  return *key;
}

/// Each use has a label of its own, so that no result can be passed off as another.
ControlKey keyed_hash(const ControlKey& key, std::string_view label, std::string_view bytes) {
  start_libsodium();
  const std::string input = std::string(label).append(1, '\0').append(bytes);
  ControlKey hash{};
  ::crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(input.data()), input.size(),
                       key.data(), key.size());
  return hash;
}

}  // namespace

void start_libsodium() {
  static const bool started = ::sodium_init() >= 0;
  if (!started) fail(ErrorClass::intern, "cannot initialise libsodium");
}

bool is_key_text(std::string_view text) { return parse_key(text).has_value(); }

std::string make_secret() {
  start_libsodium();
  ControlKey secret{};
  ::randombytes_buf(secret.data(), secret.size());
  return text_of_key(secret);
}

std::string derive_secret(std::string_view secret, std::string_view purpose) {
  return text_of_key(keyed_hash(key_in(secret), "derived secret", purpose));
}

KeyPair::KeyPair() {
  start_libsodium();
  ::crypto_kx_keypair(public_.data(), private_.data());
}

std::string KeyPair::public_text() const { return text_of_key(public_); }

std::optional<SessionKeys> KeyPair::keys_with(const ControlKey& other, ControlEnd end) const {
  const auto agree = end == ControlEnd::caller ? ::crypto_kx_client_session_keys : ::crypto_kx_server_session_keys;
  SessionKeys keys;
  const int error = agree(keys.receiving.data(), keys.sending.data(), public_.data(), private_.data(), other.data());
  return error == 0 ? std::optional(keys) : std::nullopt;
}

std::string KeyPair::secret_with(std::string_view other_public_text, ControlEnd end) const {
  const std::optional<SessionKeys> keys = keys_with(key_in(other_public_text), end);
  if (!keys) fail(ErrorClass::other, "the connection's key is garbled");
  return text_of_key(end == ControlEnd::caller ? keys->sending : keys->receiving);
}

KeyExchange::KeyExchange(std::string_view secret, ControlEnd end) : secret_(key_in(secret)), end_(end) {
  if (end == ControlEnd::caller) publics_[0] = own_.emplace().public_key();
}

std::string KeyExchange::message_for_step() const {
  const std::string keys_so_far = bytes_of_key(publics_[0]) + (step_ == 0 ? "" : bytes_of_key(publics_[1]));
  const ControlKey mac = keyed_hash(secret_, base::format("message {}", step_), keys_so_far);
  return bytes_of_key(publics_[step_ % 2]) + bytes_of_key(mac);
}

std::string KeyExchange::send() {
  std::string message = message_for_step();
  ++step_;
  return message;
}

bool KeyExchange::receive(std::string_view message) {
  if (is_complete() || sends_next() || message.size() != message_size) return false;
  const bool introduces_sender = step_ < 2;
  if (introduces_sender) std::copy_n(message.begin(), sizeof(ControlKey), publics_[step_].begin());
  if (::sodium_memcmp(message.data(), message_for_step().data(), message_size) != 0) return false;
  if (introduces_sender && !derive_keys(own_ ? *own_ : own_.emplace())) return false;
  ++step_;
  return true;
}

bool KeyExchange::derive_keys(const KeyPair& own) {
  const int own_index = end_ == ControlEnd::caller ? 0 : 1;
  publics_[own_index] = own.public_key();
  const std::optional<SessionKeys> agreed = own.keys_with(publics_[1 - own_index], end_);
  if (!agreed) return false;
  keys_ = {keyed_hash(secret_, "session key", bytes_of_key(agreed->receiving)),
           keyed_hash(secret_, "session key", bytes_of_key(agreed->sending))};
  return true;
}

}  // namespace starling::job
