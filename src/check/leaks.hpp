// Reports the requests and handles that a program leaks, and the messages that it never receives.
//
// They are counted when the process exits, and not in MPI_Finalize. An info object may be freed after MPI_Finalize, and
// a message that has arrived by then may be for a session that has not begun yet.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "base/object.hpp"
#include "check/findings.hpp"

namespace starling::check {

struct HandleOrigin {
  base::Kind kind;
  base::Handle handle;
  CallSite site;
};

/// The call that created each of the user's handles.
struct HandleOrigins {
  std::mutex mutex;
  /// The key is the handle's kind and table slot, so a new handle's origin replaces that of the slot's previous one.
  std::unordered_map<std::uint64_t, HandleOrigin> by_slot;
  CallSite finalization;  ///< The latest call to MPI_Finalize or MPI_Session_finalize.
};

/// Records the call that gave the user a handle for the object, which the user must free.
void note_origin(const base::Object& object, const CallSite& site);

/// Called from MPI_Finalize and MPI_Session_finalize.
void note_finalization(const CallSite& site);

}  // namespace starling::check
