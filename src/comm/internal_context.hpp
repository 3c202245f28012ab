// Contexts for the library's own messages among a communicator's ranks, which never match the user's messages or
// receives.
#pragma once

#include <cstdint>

#include "comm/communicator.hpp"

namespace starling::comm {

enum class InternalTraffic : std::uint8_t { group_creation, leaders, connection, children, finalization, clocks };

/// Returns the same context on every call. These contexts are derived from the highest numbers and those of the
/// communicator's children from the lowest, so the two do not collide.
inline Context internal_context(const Communicator& communicator, InternalTraffic traffic) {
  return communicator.context().derive(~static_cast<std::uint64_t>(traffic));
}

/// Returns a communicator of the same ranks in the internal context. Creating it sends no message, so only the ranks
/// that use it need to call this. It is not revoked with the original unless it is made to follow that.
inline Ref<Communicator> internal_duplicate(const Communicator& communicator, InternalTraffic traffic) {
  return base::make<Communicator>(internal_context(communicator, traffic), communicator.rank(), communicator.group(),
                                  Ref<const Group>(communicator.inter() ? &communicator.peer_group() : nullptr),
                                  communicator.error_handler());
}

}  // namespace starling::comm
