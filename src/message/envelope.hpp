// What a message is matched by.
#pragma once

#include <cstdint>

namespace starling::message {

// The standard ABI's values. Other ABIs translate at their entry points.
inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int no_process = -3;

/// As much of a context as a message carries. Among 2^24 that a process has at once, two are equal with a chance of
/// 2^-49.
struct ContextKey {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  std::uint32_t third = 0;

  bool operator==(const ContextKey&) const = default;
};

/// Keeps one communicator's messages from another's.
///
/// A new context is a hash of its parent and of values that all its members already know, so they agree on it without a
/// message, and there is no pool to run out of.
struct Context {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  /// Differs for each value, and from whatever any other context derives.
  [[nodiscard]] constexpr Context derive(std::uint64_t value) const {
    // A Feistel network keyed by the value, with SplitMix64's finaliser as its round function.
    Context next = *this;
    for (std::uint64_t round = 1; round <= 4; ++round) {
      next = {next.low, next.high ^ scramble(next.low ^ scramble(value + round * 0x9E3779B97F4A7C15))};
    }
    return next;
  }

  [[nodiscard]] constexpr ContextKey key() const {
    return {static_cast<std::uint32_t>(low), static_cast<std::uint32_t>(low >> 32), static_cast<std::uint32_t>(high)};
  }

  bool operator==(const Context&) const = default;

 private:
  static constexpr std::uint64_t scramble(std::uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }
};

enum class Purpose : std::uint8_t {
  point_to_point,
  internal,  ///< Such as a window's signals, or the agreement on a board.
  collective,
  prelude,  ///< A tool's, before a collective.
};

/// What a message says about itself, which plays no part in matching. For a collective, the detail is the call that
/// sent it (coll/intent.hpp). For a user's message it is zero, except under STARLING_CHECK.
class Mark {
 public:
  static constexpr int detail_bits = 30;

  // In the detail of a user's message: whether the send waits for a receipt (holds.hpp), and its type signature.
  static constexpr std::uint32_t receipt_bit = 1U << 29;
  static constexpr std::uint32_t signature_mask = receipt_bit - 1;

  constexpr Mark() = default;
  constexpr explicit Mark(Purpose purpose, std::uint32_t detail = 0)
      : bits_(static_cast<std::uint32_t>(purpose) << detail_bits | detail) {}

  [[nodiscard]] constexpr Purpose purpose() const { return static_cast<Purpose>(bits_ >> detail_bits); }
  [[nodiscard]] constexpr std::uint32_t detail() const { return bits_ % (1U << detail_bits); }

  [[nodiscard]] constexpr bool wants_receipt() const { return bits_ / receipt_bit == 1; }
  [[nodiscard]] constexpr Mark without_receipt() const {
    return wants_receipt() ? Mark(Purpose::point_to_point, bits_ & signature_mask) : *this;
  }

  bool operator==(const Mark&) const = default;

 private:
  std::uint32_t bits_ = 0;
};

/// What a sender chooses of an envelope.
struct Postmark {
  int tag;
  Mark mark{};

  /// For the library's own messages, which are not counted as the user's.
  static constexpr Postmark internal(int tag) { return {tag, Mark(Purpose::internal)}; }
};

struct alignas(8) Envelope {
  ContextKey context{};
  Mark mark;
  std::int32_t source = 0;  ///< The sender's rank in the communicator.
  std::int32_t tag = 0;
};
static_assert(sizeof(Envelope) == 24);

}  // namespace starling::message
