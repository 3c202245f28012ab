// The first of the collectives that make a window or a file, each of which has a communicator of its own.
//
// A rank that knows its parent communicator to be revoked may never join, so the first collective must run on the
// parent. The others run on the new communicator, which outlives the parent's revocation. The first may fail on only
// some ranks, so those revoke the new communicator, and then no rank gets the object.
#pragma once

#include "base/error.hpp"
#include "recovery/operations.hpp"

namespace starling::comm {

/// Returns `collective()`, which runs on the parent of `made`.
auto run_first_collective(const pt2pt::PointToPointComm& made, auto collective) try {
  return collective();
} catch (const base::Error& error) {
  if (error.error_class() == ErrorClass::revoked) recovery::revoke(made);
  throw;
}

}  // namespace starling::comm
