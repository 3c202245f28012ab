// The messages of agreement and revocation, and their form in frames.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "job/group.hpp"
#include "pt2pt/matching/envelope.hpp"

namespace starling::recovery {

using job::Process;
using pt2pt::Context;

struct ContextOrder {
  bool operator()(Context one, Context other) const {
    return std::pair(one.high, one.low) < std::pair(other.high, other.low);
  }
};

/// What some members have contributed to an agreement, or its decision. Merging the same one twice changes nothing, so
/// a contribution may arrive by several routes.
struct Value {
  static constexpr std::uint32_t all_bits = ~0U;

  std::array<std::uint32_t, 2> flags{all_bits, all_bits};  ///< The AND for each of the communicator's groups.
  /// Every contributor has decided the communicator's agreements that have lower numbers than this.
  std::uint64_t decided_below = std::numeric_limits<std::uint64_t>::max();
  bool revoked = false;  ///< Whether some contributor knew that the communicator was revoked.
  bool tolerant = true;  ///< Whether every contributor's job tolerates failures, so that there can be late askers.

  // These are indexes of members, in ascending order.
  std::vector<int> ended{};         ///< Those that some contributor knew to have ended.
  std::vector<int> acknowledged{};  ///< Those whose failure every contributor had acknowledged.

  void merge(const Value& other);
  void add_ended(int member);

  bool operator==(const Value&) const = default;
};

enum class MessageKind : std::uint8_t {
  // See agreement.hpp.
  contribution,
  decision,
  query,

  // See revocation.hpp.
  revoke,
  confirm,
  confirmed,
  not_here,
};

constexpr bool is_of_agreement(MessageKind kind) { return kind <= MessageKind::query; }

struct Message {
  MessageKind kind{};
  Context context;
  std::uint64_t number = 0;  ///< Which of the communicator's agreements it is for, or a revocation's span.
  Value value{};

  bool operator==(const Message&) const = default;
};

/// The result may be of any length, and the sender cuts it into consecutive frames.
std::vector<std::byte> encode(const Message& message);

/// Puts each sender's messages together again.
class Reassembler {
 public:
  /// Returns the message if this is its last piece. `total` is its encoded length. Throws an Error of class intern if
  /// the bytes are no message.
  std::optional<Message> add(Process sender, std::size_t total, std::span<const std::byte> piece);

  /// Drops what has come of the message that a process was sending when it ended.
  void forget(Process sender) { partial_.erase(sender); }

 private:
  std::map<Process, std::vector<std::byte>> partial_;
};

}  // namespace starling::recovery
