// Compares the type signatures that the ranks pass to a collective. The collective's own messages cannot do that,
// because they forward packed data.
//
// The same collective first runs on block descriptors, each of which gives the size and signature of one block of the
// real data. A descriptor thus arrives where its block will, and is compared there with what the receiver expects. A
// reduction's operands are compared with rank 0's.
#pragma once

#include "check/buffer_use.hpp"
#include "coll/sequence/forms.hpp"

namespace starling::check {

/// The collective is not a barrier. Returns null, at every rank, for one that is not checked: a reduction on an
/// inter-communicator, or a collective that includes another job, which may not have checking enabled.
Ref<coll::Precheck> make_signature_check(const coll::CollectiveCall& collective, int root, const BufferUse& buffers);

}  // namespace starling::check
