// Turns the bytes that come over one connection back into frames and writes. Every length and offset is checked.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "transport/network.hpp"
#include "transport/tcp/wire.hpp"

namespace starling::transport::tcp {

class StreamDecoder {
 public:
  explicit StreamDecoder(job::Process sender) : sender_(sender) {}

  /// Returns the place to receive the next bytes, which during a write is the registered memory itself. It is never
  /// empty.
  [[nodiscard]] std::span<std::byte> next_buffer();

  /// Processes `size` bytes that have been put in next_buffer(). Throws an Error if they are malformed.
  void consume(std::size_t size, transport::Network::Handler handle);

  /// The registration must not outlive the decoder.
  [[nodiscard]] std::unique_ptr<MemoryRegistration> register_memory(std::span<std::byte> memory);

  /// The whole of the registered memory that the latest write went to.
  [[nodiscard]] std::span<const std::byte> target() const { return target_; }

  /// Whether the last record was the end of the stream.
  [[nodiscard]] bool finished() const { return finished_; }

  /// Whether the last frame was a `burst_frame`, and no write after it is still arriving.
  [[nodiscard]] bool in_burst() const { return in_burst_ && writing_.empty(); }

  /// Prepares for the start of another connection. Memory stays registered.
  void restart();

  /// Call this after `restart` if no other connection will come.
  void free_buffer() { buffer_ = std::vector<std::byte>(); }

 private:
  class KeyRegistration;

  [[nodiscard]] std::span<std::byte> target_of(const RecordPrefix& write) const;

  job::Process sender_;
  std::vector<std::byte> buffer_;  ///< Grows with the traffic, to hold two of the largest frames at most.
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t needed_ = sizeof(RecordPrefix);  ///< Bytes from begin_ that the next step needs.
  std::span<std::byte> writing_;               ///< The part of a write's destination that has not been filled.
  std::span<std::byte> target_;
  std::map<std::uint64_t, std::span<std::byte>> registered_;
  std::uint64_t last_key_ = 0;
  bool finished_ = false;
  bool in_burst_ = false;
};

}  // namespace starling::transport::tcp
