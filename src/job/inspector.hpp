// The interface of starling-stack, the program that reads another process's stack. Its source is in src/inspector.
//
// `starling-stack PID...` prints a paragraph for each process as soon as it has read it. That is the id followed by
// either a stack as `base::as_text` gives it, or a space and the reason why there is none. A blank line ends it.
//
// `starling-stack --crash MEMORY,ADDRESS,OUTPUT` reads a Crash at that address, from the descriptor MEMORY. That is the
// crashed process's /proc/self/mem, so no permission to trace is needed. It writes what the report of the crash is to
// end with to the descriptor OUTPUT. The numbers are in decimal.
//
// `starling-stack --lines OBJECT OFFSET... [OBJECT OFFSET...]...` prints a line for each offset into an executable or a
// library, whose path is absolute: the file and line, a tab, and the function. Either may be empty.
//
// It is run with an empty environment, so that it preloads nothing and libdw asks no server for debug information.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <cstdint>
#include <string>

#include "job/installation.hpp"

namespace starling::job {

/// A build without libdw does not have the program.
inline std::string inspector_program() { return prefix() + "/lib/starling/starling-stack"; }

inline constexpr const char* crash_option = "--crash";
inline constexpr const char* lines_option = "--lines";

// These are the reasons for a missing stack if the program has printed nothing.
inline constexpr std::string_view inspector_failure = "starling-stack, which needs libdw, has failed or is missing";
inline constexpr std::string_view inspector_late = "reading it took too long";

struct Crash {
  pid_t process = 0;
  pid_t thread = 0;
  mcontext_t context{};
  /// Whether another handler may have had the fault first. The context is then that of a call which it has made.
  bool passed_on = false;
  bool bad_access = false;  ///< Whether it is a segmentation fault, and so has an address.
  std::uintptr_t bad_address = 0;
};

}  // namespace starling::job
