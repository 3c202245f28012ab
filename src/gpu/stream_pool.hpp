// A device's streams, each with a staging buffer of pinned host memory. An operation borrows one, so it waits for no
// other operation's work. The pool grows to the number that have been in use at once.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "gpu/driver.hpp"

namespace starling::gpu {

class StreamPool {
  struct Entry {
    std::unique_ptr<Stream> stream;
    std::byte* staging = nullptr;
  };

 public:
  /// In bytes. A copy of this size outweighs its start, and two of them fit in a core's cache (gpu/staged-4MiB).
  static constexpr std::size_t staging_size = 256 * 1024;

  class Lease {
   public:
    explicit Lease(StreamPool& pool);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    /// Waits for any work that has not been waited for, which only an operation that has failed leaves behind.
    ~Lease();

    /// The stream, on which the caller is about to start work.
    [[nodiscard]] Stream& stream() {
      busy_ = true;
      return *entry_.stream;
    }
    void wait();

    /// The buffer is allocated on first use.
    [[nodiscard]] std::span<std::byte> staging();

   private:
    StreamPool& pool_;
    Entry entry_;
    bool busy_ = false;
  };

  explicit StreamPool(Context& context) : context_(context) {}

  /// Whether a transfer may keep streams between its fragments. This bounds the pinned memory, however many peers there
  /// are. Any other transfer borrows a stream for one copy at a time.
  [[nodiscard]] bool has_streams_to_spare() const { return leases_ < most_kept_leases; }

 private:
  static constexpr int most_kept_leases = 48;  ///< Each transfer that is under way may take one more.

  Context& context_;
  std::atomic<int> leases_ = 0;
  std::mutex mutex_;
  std::vector<Entry> idle_;
};

using StreamLease = StreamPool::Lease;

}  // namespace starling::gpu
