// Which MPI procedure a thread is in, and where the program called it.
//
// Nothing is recorded as calls are made. The answer is read off the stack when somebody wants it.
#pragma once

#include <string>

namespace starling::base {

struct CallSite {
  const char* procedure = "MPI";
  const void* return_address = nullptr;  ///< In the program, beyond any language binding. Null if it is not known.
};

/// Of this thread's innermost MPI call. It takes some microseconds.
CallSite current_call_site();

/// The same, but quicker, for an entry point that knows its name and where it will return to.
CallSite call_site_of(const char* procedure, const void* return_address);

/// Such as "MPI_Recv at heat.c:12", or, with no debug information, "MPI_Recv at heat+0x1a2f in exchange". The first
/// call reads the program's debug information.
std::string describe(const CallSite& site);

}  // namespace starling::base
