// The library's own traffic among a communicator's ranks, in which the user's messages and receives play no part.
#pragma once

#include <cstdint>

#include "comm/communicator.hpp"

namespace starling::comm {

enum class Errand : std::uint8_t { group_creation, leaders, profile };

/// It is the same every time. These are derived from the highest numbers, and a communicator's children from the
/// lowest.
inline Context context_aside(const Communicator& communicator, Errand errand) {
  return communicator.context().derive(~static_cast<std::uint64_t>(errand));
}

/// The same ranks, in that context. It sends no message, so only those that take part need make one.
inline Ref<Communicator> aside_from(const Communicator& communicator, Errand errand) {
  return base::make<Communicator>(context_aside(communicator, errand), communicator.rank(), communicator.group(),
                                  Ref<const Group>(communicator.inter() ? &communicator.peers() : nullptr),
                                  communicator.error_handler());
}

}  // namespace starling::comm
