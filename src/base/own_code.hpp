// What this process knows about its own code, native or in Python. Answers are cached, and last as long as the process.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/frame.hpp"

namespace starling::base {

struct LoadedCode {
  CodeOwner owner = CodeOwner::program;
  const char* procedure = nullptr;  ///< The MPI procedure, if the code is one of this library's entry points.
};

/// This reads no debug information.
LoadedCode code_at(std::uintptr_t address);

/// The object, with an absolute path, and the function if it is exported. This reads no debug information either.
Frame exported_frame_at(std::uintptr_t address);

/// One frame, or several if calls were inlined there, innermost first. The first call reads the debug information.
std::vector<Frame> frames_at(std::uintptr_t address);

/// Visits this thread's native frames, from the innermost, for as long as `visit` returns true. Each address is within
/// the instruction that makes the call, since the return address may belong to the next line or function.
void walk_native_frames(const std::function<bool(std::uintptr_t)>& visit);

/// The same for this thread's Python frames. Call it only if Python is on the native stack.
void walk_python_frames(const std::function<bool(const Frame&)>& visit);

}  // namespace starling::base
