// Which MPI procedure a thread is in, and where the program called it.
//
// Nothing is recorded as calls are made. The call site is found by unwinding the stack when it is needed.
#pragma once

#include <compare>
#include <string>

#include "base/frame.hpp"

namespace starling::base {

struct CallSite {
  const char* procedure = "MPI";
  /// In the program, past any language binding. Null if it is unknown, or if the caller is in Python.
  const void* return_address = nullptr;
  const Frame* python = nullptr;  ///< The caller, if it is in Python. It lasts as long as the process.

  auto operator<=>(const CallSite&) const = default;
};

/// Finds this thread's innermost MPI call, which takes a few microseconds.
CallSite current_call_site();

/// A faster `current_call_site`, for an entry point that knows its own name and return address. It unwinds the stack
/// only if it was called through a Fortran or C++ binding.
CallSite call_site_of(const char* procedure, const void* return_address);

/// The caller, in any language. The first call reads the program's debug information.
Frame frame_of(const CallSite& site);

/// Gives "MPI_Recv at heat.c:12", or "MPI_Recv at heat+0x1a2f in exchange" if there is no debug information.
std::string describe(const CallSite& site);

}  // namespace starling::base
