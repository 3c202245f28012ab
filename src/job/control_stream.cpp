#include "job/control_stream.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"

namespace starling::job {

ControlStream::ControlStream(base::Descriptor input, base::Descriptor output, std::optional<StreamCipher> cipher)
    : input_(std::move(input)), output_(std::move(output)), cipher_(std::move(cipher)) {
  for (const int descriptor : {input_.get(), this->output()}) {
    base::checked(::fcntl(descriptor, F_SETFL, O_NONBLOCK), "set up a connection");
  }
}

void ControlStream::send(std::string_view bytes) {
  const bool was_idle = flushed();
  if (cipher_) {
    cipher_->encrypt(bytes, outgoing_);
  } else {
    outgoing_ += bytes;
  }
  if (was_idle) write_some();
}

void ControlStream::watch(PollSet& poll_set) const {
  if (!closed_) poll_set.for_input(input_.get());
  if (!flushed()) poll_set.for_output(output());
}

bool ControlStream::serve(const PollSet& poll_set) {
  const bool grown = poll_set.ready(input_.get()) && read_some();
  if (!flushed() && poll_set.ready(output())) write_some();
  return grown;
}

void ControlStream::stop_sending() const { ::shutdown(output(), SHUT_WR); }

bool ControlStream::read_some() {
  std::array<char, 65536> block;
  const ssize_t size = ::read(input_.get(), block.data(), block.size());
  if (size <= 0) {
    broken_ |= size < 0 && errno != EAGAIN;
    closed_ = size == 0 || errno != EAGAIN;
    return false;
  }
  incoming_.erase(0, std::exchange(consumed_, 0));
  const std::size_t before = incoming_.size();
  if (cipher_) {
    cipher_->decrypt(std::string_view(block.data(), size), incoming_);
  } else {
    incoming_.append(block.data(), size);
  }
  return incoming_.size() > before;
}

/// If the other end has stopped reading, the output is discarded, and the input will show what happened.
void ControlStream::write_some() {
  ssize_t size = ::send(output(), outgoing_.data(), outgoing_.size(), MSG_NOSIGNAL);
  if (size < 0 && errno == ENOTSOCK) size = ::write(output(), outgoing_.data(), outgoing_.size());
  if (size < 0 && errno == EAGAIN) return;
  broken_ |= size < 0;
  outgoing_.erase(0, size >= 0 ? size : outgoing_.size());
}

}  // namespace starling::job
