// How the members of a communicator tell each other a few facts, as they must to make an object together.
#pragma once

#include <vector>

#include "coll/forms.hpp"
#include "comm/communicator.hpp"

namespace starling::comm {

/// Every peer's value: on an inter-communicator, the remote group's.
template <typename T>
std::vector<T> allgather(Communicator& communicator, const T& own, coll::Kind kind = coll::Kind::internal) {
  std::vector<T> all(communicator.peers().size());
  coll::run<coll::allgather>({communicator, kind}, coll::OrInPlace<Buffer>(Buffer::of_value(own)),
                             coll::Blocks(Buffer::of_value(all[0])));
  return all;
}

}  // namespace starling::comm
