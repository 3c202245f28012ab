// The command lines of a daemon, which say how it meets its parent. None holds a secret.
//
//   mpiexec --starling-daemon                          Its standard input and output lead to the parent.
//   mpiexec --starling-daemon listen COMPONENT         It prints an announcement, and waits for the parent to call.
//   mpiexec --starling-daemon call HOST PORT FILE...   It calls the parent, with the secret from one of the files.
#pragma once

#include <string_view>

namespace starling::launcher {

inline constexpr std::string_view daemon_option = "--starling-daemon";
inline constexpr std::string_view listen_word = "listen";
inline constexpr std::string_view call_word = "call";

/// An announcement is a line with this mark, the Slurm component, the node's name and an invitation.
inline constexpr std::string_view announcement_mark = "starling daemon waits: ";

}  // namespace starling::launcher
