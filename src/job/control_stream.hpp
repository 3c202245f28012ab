// A buffered stream of bytes to and from another process of the job. It never blocks, and on a socket it raises no
// SIGPIPE.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"
#include "base/poll_set.hpp"
#include "job/stream_cipher.hpp"

namespace starling::job {

class ControlStream {
 public:
  /// `output` is empty if `input` serves both directions. With a cipher, everything is encrypted.
  ControlStream(base::Descriptor input, base::Descriptor output, std::optional<StreamCipher> cipher);

  void send(std::string_view bytes);

  /// What has arrived and has not been consumed. It is valid until the next serve().
  [[nodiscard]] std::string_view received() const { return std::string_view(incoming_).substr(consumed_); }
  void consume(std::size_t size) { consumed_ += size; }

  void watch(PollSet& poll_set) const;
  /// Returns true if `received` has grown. Throws an Error if encrypted bytes have been altered.
  bool serve(const PollSet& poll_set);

  /// For a socket that has been flushed. The other end then finds the stream closed, but can still send.
  void stop_sending() const;

  [[nodiscard]] bool flushed() const { return outgoing_.empty(); }
  [[nodiscard]] bool closed() const { return closed_; }
  /// Whether a read or a write has failed, which the network can cause while the other process lives.
  [[nodiscard]] bool broken() const { return broken_; }

 private:
  [[nodiscard]] int output() const { return output_ ? output_.get() : input_.get(); }
  bool read_some();
  void write_some();

  base::Descriptor input_;
  base::Descriptor output_;
  std::optional<StreamCipher> cipher_;
  std::string incoming_;
  std::size_t consumed_ = 0;
  std::string outgoing_;
  bool closed_ = false;
  bool broken_ = false;
};

}  // namespace starling::job
