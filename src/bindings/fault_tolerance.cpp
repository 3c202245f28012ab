#include "bindings/fault_tolerance.hpp"

#include <limits>
#include <utility>

#include "progress/engine.hpp"

namespace starling::bindings {

void acknowledge_all_failures(Communicator& communicator) {
  progress::poll();
  communicator.acknowledge_failures(std::numeric_limits<int>::max());
}

Ref<Request> start_shrinking(Communicator& parent, MPI_Comm* handle) {
  const base::Handle reserved = base::HandleTable::reserve(base::Kind::communicator);
  *handle = Abi::encode_handle<MPI_Comm>(reserved);
  return comm::start_shrinking(parent, [reserved, origin = base::current_call_site()](Ref<Communicator> survivors) {
    if (!survivors) {
      base::HandleTable::give_back(base::Kind::communicator, reserved);
      fail(ErrorClass::proc_failed, "every process of the remote group has failed, so newcomm is not valid");
    }
    survivors->set_origin(origin);
    base::HandleTable::claim(*survivors, reserved);
    base::HandleTable::publish(std::move(survivors));
  });
}

}  // namespace starling::bindings
