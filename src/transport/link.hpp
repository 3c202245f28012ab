// The interface for sending to one process, over any transport. No call blocks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "base/pool.hpp"
#include "transport/frame.hpp"

namespace starling::gpu {
class Device;
}

namespace starling::transport {

/// The address and remote key of another process's registered memory. The address may be advanced within that memory.
struct RemoteMemory {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};
static_assert(sizeof(RemoteMemory) == 16);

/// A registration of memory, which the link's peer may write or read while this object lasts.
class MemoryRegistration : public base::Pooled {
 public:
  explicit MemoryRegistration(RemoteMemory name) : remote(name) {}
  MemoryRegistration(const MemoryRegistration&) = delete;
  MemoryRegistration& operator=(const MemoryRegistration&) = delete;
  virtual ~MemoryRegistration() = default;

  const RemoteMemory remote;
};

class WriteObserver {
 public:
  /// Called once for each write, from Link::write itself or from a poll. It may use the link. After success the source
  /// may be reused, and any frame that is committed later arrives after the data. After failure the caller can still
  /// send the data in frames.
  virtual void write_ended(bool succeeded) = 0;

 protected:
  ~WriteObserver() = default;
};

class ReadObserver {
 public:
  /// Called once for each read, from Link::read itself or from a poll. It may use the link.
  virtual void read_ended(bool succeeded) = 0;

 protected:
  ~ReadObserver() = default;
};

class Link {
 public:
  /// Both sizes are in bytes, are multiples of 64, and fit in one frame's payload.
  struct Sizes {
    std::uint32_t eager;     ///< The eager limit: a message up to this size is best sent whole.
    std::uint32_t fragment;  ///< The best fragment size for a longer message that is sent in frames.
  };

  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  [[nodiscard]] Sizes sizes() const { return sizes_; }

  /// The lock that the caller of every other function holds, and under which observers are told. Null if that is the
  /// network's lock or, within a host, the caller's own.
  [[nodiscard]] virtual std::recursive_mutex* own_mutex() { return nullptr; }

  /// Returns the place for a payload. The next call on the link must be commit. Returns null if the link is full or
  /// still connecting: the caller then queues the frame and tries again on the next poll.
  [[nodiscard]] virtual std::byte* reserve(std::uint32_t size) = 0;
  virtual void commit(FrameKind kind, const FrameHeader& header, std::uint32_t size) = 0;

  /// Sends a short frame that then needs nothing more of this process. Returns false, having sent nothing, if it
  /// cannot.
  [[nodiscard]] virtual bool try_inject(FrameKind /*kind*/, const FrameHeader& /*header*/,
                                        std::span<const std::byte> /*payload*/) {
    return false;
  }

  /// Ends a series of commits. A link may buffer frames until then, in order to send them together.
  virtual void push() = 0;

  /// Whether some pushed frame has yet to leave this process, and so depends on its next poll.
  [[nodiscard]] virtual bool has_unsent_frames() const = 0;

  /// Whether the link is closed or has been quiesced, so that the peer may have exited. Any frame makes it active
  /// again.
  [[nodiscard]] virtual bool is_quiescent() const { return false; }

  /// The peer has ended (job/failures.hpp). The link delivers nothing more, touches no buffer again, tells no observer,
  /// and does not hold up Network::quiesce. The caller only destroys its registrations afterwards.
  virtual void abandon() {}

  /// Lets the peer write this memory. Returns null if the transport cannot register it.
  [[nodiscard]] virtual std::unique_ptr<MemoryRegistration> register_memory(std::span<std::byte> memory) = 0;

  /// Does a remote write (a put) to memory that the peer has registered.
  virtual void write(std::span<const std::byte> from, RemoteMemory to, WriteObserver& observer) = 0;

  // These do the same for a GPU's memory. Even a link that may reach such memory can refuse any particular buffer.
  [[nodiscard]] virtual bool may_reach_device_memory() const { return false; }
  [[nodiscard]] virtual std::unique_ptr<MemoryRegistration> register_device_memory(std::span<std::byte> /*memory*/,
                                                                                   gpu::Device& /*device*/) {
    return nullptr;
  }
  virtual void write_from_device(std::span<const std::byte> /*from*/, gpu::Device& /*device*/, RemoteMemory /*to*/,
                                 WriteObserver& observer) {
    observer.write_ended(false);
  }

  /// Lets the peer read this host memory. Returns null unless an adapter can serve that while this process computes.
  [[nodiscard]] virtual std::unique_ptr<MemoryRegistration> register_for_reading(
      std::span<const std::byte> /*memory*/) {
    return nullptr;
  }

  /// Does a remote read (a get) into host memory, from memory that the peer has registered for reading.
  virtual void read(RemoteMemory /*from*/, std::span<std::byte> /*to*/, ReadObserver& observer) {
    observer.read_ended(false);
  }

 protected:
  explicit Link(Sizes sizes) : sizes_(sizes) {}

 private:
  Sizes sizes_;
};

}  // namespace starling::transport
