// Making and freeing windows. These are collective, and if any rank lacks the memory, all fail. `hints` may be null.
#pragma once

#include "rma/window.hpp"

namespace starling::rma {

/// `memory` is contiguous, and may be on a GPU.
Ref<Window> create(comm::Communicator& parent, const Buffer& memory, Bytes unit, const comm::Info* hints);
Ref<Window> allocate(comm::Communicator& parent, Bytes size, Bytes unit, const comm::Info* hints);
Ref<Window> create_dynamic(comm::Communicator& parent, const comm::Info* hints);

/// Throws an Error of class rma_shared unless the ranks belong to one job and are on one host.
Ref<Window> allocate_shared(comm::Communicator& parent, Bytes size, Bytes unit, const comm::Info* hints);

/// MPI_Win_shared_query. A region that this process's CPU cannot touch is given as empty. The rank no_process stands
/// for the first rank whose region has a nonzero size.
WindowRegion shared_region(const Window& window, int rank);

/// MPI_Win_detach. See ExposedMemory::detach.
void detach(Window& window, const void* base, bool stays_accessible);

/// What MPI_Win_free does before it frees the handle. It succeeds whichever ranks have failed.
void prepare_to_free(Window& window);

}  // namespace starling::rma
