// The command lines of a daemon, which say how it meets its parent. None holds a secret.
//
//   mpiexec --starling-daemon
//     Its standard input and output lead to the parent.
//   mpiexec --starling-daemon listen COMPONENT KEY [INTERFACES]
//     It prints an announcement, and waits for the parent to call. KEY is mpiexec's public key, and INTERFACES
//     the value of STARLING_INTERFACE.
//   mpiexec --starling-daemon call HOST PORT NUMBER FILE...
//     It calls the parent, with the secret that one of the files gives for host NUMBER of the job.
#pragma once

#include <string_view>

namespace starling::launcher {

inline constexpr std::string_view daemon_option = "--starling-daemon";
inline constexpr std::string_view listen_word = "listen";
inline constexpr std::string_view call_word = "call";

/// An announcement is a line with this mark, the Slurm component, the node's name and an invitation, in which the
/// daemon's public key stands for the secret.
inline constexpr std::string_view announcement_mark = "starling daemon waits: ";

}  // namespace starling::launcher
