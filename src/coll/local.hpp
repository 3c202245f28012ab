// Collectives within this rank's own group, for other algorithms to build on. On an inter-communicator they leave the
// remote group out.
#pragma once

#include "coll/collectives.hpp"

namespace starling::coll {

Routine local_barrier(Exchange& exchange);
Routine local_broadcast(Exchange& exchange, const Buffer& buffer, int root);

/// The hierarchy, if there is one and this operation may be applied by hosts.
inline const Hierarchy* hierarchy_for(const Exchange& exchange, const Reduction& reduction) {
  const Hierarchy* hierarchy = exchange.hierarchy();
  return hierarchy && (hierarchy->keeps_order() || reduction.operation().commutative()) ? hierarchy : nullptr;
}

/// On packed data. `result` counts only at the root, and may be `mine`.
Routine local_reduce(Exchange& exchange, Span mine, Span result, const Reduction& reduction, int root);

/// The first rank of each group of an inter-communicator gets the other group's reduction. `result` counts only there.
Routine swap_reductions(Exchange& exchange, Span mine, Span result, const Reduction& reduction);

}  // namespace starling::coll
