// Compares the type signatures of a collective's ranks, whose own messages cannot: they pass packed data along.
//
// The same collective is first run on pledges, each of which describes a block of the real data. So a pledge ends up
// where its block will, and there it is compared with what the receiver expects. A reduction's operands are compared
// with rank 0's.
#pragma once

#include "check/activity.hpp"
#include "coll/forms.hpp"

namespace starling::check {

/// Null, at every rank, for a collective that is not compared: a barrier, a reduction between two groups, or one that
/// another job takes part in, since that may not be checking.
Ref<coll::Prelude> rehearse(const coll::Occasion& occasion, int root, const Activity& activity);

}  // namespace starling::check
