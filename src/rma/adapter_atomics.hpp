// Accumulates as atomics of the target's adapter, one element at a time.
//
// An adapter's atomics are not atomic with respect to a CPU's instructions or spinlocks. So a region uses them either
// for every word, from every origin including its own rank, or for none. A word is an aligned element of 1, 2, 4 or 8
// bytes. An operation that the adapter lacks is a loop of compare-and-swaps.
#pragma once

#include <optional>

#include "rma/access.hpp"
#include "transport/rma_endpoint.hpp"

namespace starling::rma {

/// The size of the elements that an access must update atomically.
inline Bytes element_size(const RmaAccess& access) {
  return access.opcode == Opcode::compare_and_swap ? access.size() : access.update.element().size;
}

enum class WordShare : std::uint8_t { none, some, all };

/// How many of an access's elements are words, in a region that starts at the address `base`.
WordShare words_among(const RmaAccess& access, std::uintptr_t base);

/// The update of one word.
class WordUpdate {
 public:
  /// Fills in the operation for the word at `position` in the packed form. The origin's buffers are on the host.
  void begin(const RmaAccess& access, Bytes position, const transport::RmaEndpoint& endpoint,
             transport::RmaOperation& operation);

  /// Call this when the operation has succeeded. Returns true if it has filled in the operation for another attempt.
  [[nodiscard]] bool retry(const Update& update, transport::RmaOperation& operation) const;

 private:
  void attempt(const Update& update, transport::RmaOperation& operation) const;

  std::optional<transport::Atomic::Values::Word> operand_;  ///< Set only for a loop.
};

}  // namespace starling::rma
