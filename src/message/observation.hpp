// What the engine shows to tools: counts of traffic, the time spent waiting, and events.
//
// Messages are always counted, in plain fields under the peer's lock. The rest costs one branch until a tool asks for
// it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/clock.hpp"
#include "datatype/units.hpp"
#include "message/envelope.hpp"

namespace starling::message {

struct Tally {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  void add(Bytes size) {
    ++messages;
    bytes += size;
  }

  Tally operator+(Tally other) const { return {messages + other.messages, bytes + other.bytes}; }
  Tally operator-(Tally other) const { return {messages - other.messages, bytes - other.bytes}; }
};

/// What has passed between this process and one peer. Messages count when they start or are matched.
struct Traffic {
  enum Protocol : std::uint8_t { eager, rendezvous, board };

  std::array<std::array<Tally, 3>, 4> sent;  ///< By purpose and protocol.
  std::array<Tally, 2> received;             ///< By protocol.

  // This process's accesses to the peer's windows.
  Tally one_sided_written;
  Tally one_sided_read;

  /// What needs no message, in a window or on a board, is counted only while there are some.
  static inline constinit std::atomic<int> readers = 0;
  static bool has_readers() { return readers.load(std::memory_order_relaxed) > 0; }

  [[nodiscard]] Tally sent_by(Protocol protocol) const {
    Tally sum;
    for (const auto& by_protocol : sent) sum = sum + by_protocol[protocol];
    return sum;
  }
  [[nodiscard]] Tally sent_for(Purpose purpose) const {
    const auto& by_protocol = sent[static_cast<int>(purpose)];
    return by_protocol[eager] + by_protocol[rendezvous] + by_protocol[board];
  }
};

inline constinit thread_local bool on_library_thread = false;

/// Adds its lifetime to the time spent waiting, if anybody wants to know.
class WaitTimer {
 public:
  static inline constinit std::atomic<int> readers = 0;
  static inline constinit std::atomic<std::uint64_t> nanoseconds = 0;  ///< Summed over the threads.

  static bool wanted() { return readers.load(std::memory_order_relaxed) > 0; }

  WaitTimer() : running_(wanted() && !on_library_thread) {
    if (running_) [[unlikely]] {
      start_ = base::Clock::now();
    }
  }
  WaitTimer(const WaitTimer&) = delete;
  WaitTimer& operator=(const WaitTimer&) = delete;
  ~WaitTimer() {
    if (running_) [[unlikely]] {
      nanoseconds += std::chrono::nanoseconds(base::Clock::now() - start_).count();
    }
  }

 private:
  bool running_;
  base::Clock::time_point start_;
};

enum class Event : std::uint8_t { message_kept, rendezvous_matched, message_truncated };

/// Null while nobody listens. It is called with any of the engine's locks held but a matcher's.
inline constinit std::atomic<void (*)(Event, const Envelope&, Bytes)> event_listener = nullptr;

inline void announce(Event event, const Envelope& envelope, Bytes size) {
  if (const auto listener = event_listener.load(std::memory_order_relaxed)) [[unlikely]] {
    listener(event, envelope, size);
  }
}

}  // namespace starling::message
