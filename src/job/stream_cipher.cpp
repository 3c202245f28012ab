#include "job/stream_cipher.hpp"

#include <sodium.h>

#include "base/error.hpp"

namespace starling::job {
namespace {

static_assert(sizeof(ControlKey) == crypto_secretstream_xchacha20poly1305_KEYBYTES);

constexpr std::size_t stream_header_size = crypto_secretstream_xchacha20poly1305_HEADERBYTES;
constexpr std::size_t record_overhead = crypto_secretstream_xchacha20poly1305_ABYTES;
constexpr std::size_t record_prefix_size = 2;
constexpr std::size_t largest_record_text = 16 << 10;

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// Returns the new bytes.
unsigned char* grow_by(std::string& text, std::size_t size) {
  text.resize(text.size() + size);
  return reinterpret_cast<unsigned char*>(text.data()) + text.size() - size;
}

[[noreturn]] void fail_altered() { fail(ErrorClass::other, "its messages have been altered on the way"); }

}  // namespace

struct StreamCipher::State {
  SessionKeys keys;
  std::optional<crypto_secretstream_xchacha20poly1305_state> sending{};
  std::optional<crypto_secretstream_xchacha20poly1305_state> receiving{};
  std::string incomplete{};  ///< The beginning of the header, or of a record.
};

StreamCipher::StreamCipher(const SessionKeys& keys) : state_(std::make_unique<State>(State{keys})) {
  start_libsodium();
}

StreamCipher::StreamCipher(StreamCipher&&) noexcept = default;
StreamCipher::~StreamCipher() = default;

void StreamCipher::encrypt(std::string_view plain, std::string& wire) {
  auto& stream = state_->sending;
  if (!stream) {
    ::crypto_secretstream_xchacha20poly1305_init_push(&stream.emplace(), grow_by(wire, stream_header_size),
                                                      state_->keys.sending.data());
  }
  while (!plain.empty()) {
    const std::string_view text = plain.substr(0, largest_record_text);
    plain.remove_prefix(text.size());
    const std::size_t size = text.size() + record_overhead;
    wire += {static_cast<char>(size >> 8), static_cast<char>(size)};
    ::crypto_secretstream_xchacha20poly1305_push(&*stream, grow_by(wire, size), nullptr, unsigned_bytes(text),
                                                 text.size(), nullptr, 0,
                                                 crypto_secretstream_xchacha20poly1305_TAG_MESSAGE);
  }
}

void StreamCipher::decrypt(std::string_view wire, std::string& plain) {
  std::string_view rest = state_->incomplete.append(wire);
  auto& stream = state_->receiving;
  if (!stream) {
    if (rest.size() < stream_header_size) return;
    if (::crypto_secretstream_xchacha20poly1305_init_pull(&stream.emplace(), unsigned_bytes(rest),
                                                          state_->keys.receiving.data()) != 0) {
      fail_altered();
    }
    rest.remove_prefix(stream_header_size);
  }
  while (rest.size() >= record_prefix_size) {
    const std::size_t size = unsigned_bytes(rest)[0] << 8 | unsigned_bytes(rest)[1];
    if (size <= record_overhead || size > largest_record_text + record_overhead) fail_altered();
    if (rest.size() < record_prefix_size + size) break;
    rest.remove_prefix(record_prefix_size);
    const std::size_t before = plain.size();
    if (::crypto_secretstream_xchacha20poly1305_pull(&*stream, grow_by(plain, size - record_overhead), nullptr, nullptr,
                                                     unsigned_bytes(rest), size, nullptr, 0) != 0) {
      plain.resize(before);
      fail_altered();
    }
    rest.remove_prefix(size);
  }
  state_->incomplete.erase(0, state_->incomplete.size() - rest.size());
}

}  // namespace starling::job
