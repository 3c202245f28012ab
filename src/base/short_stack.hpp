// The form in which every report shows a stack, whichever process has read it.
//
// The text holds no address that depends on where a library was loaded, so equal stacks of two ranks have equal text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/frame.hpp"

namespace starling::base {

/// Lines such as "update_halo at heat.c:12", innermost first.
using StackLines = std::vector<std::string>;

/// With these limits a stack and a sentence fit in one message to mpiexec.
inline constexpr std::size_t most_stack_lines = 12;
inline constexpr std::size_t longest_stack_line = 130;

/// Both lists start at the innermost call. Python's frames, if there are any, replace those of its interpreter. A run
/// of frames in MPI or in a run-time library becomes the name of the function that was called, the start-up code is
/// left out, and a frame that occurs again is shown once.
StackLines short_stack(std::vector<Frame> native, const std::vector<Frame>& python = {});

/// Puts each line after a line break and an indent, for the end of a message.
std::string as_text(const StackLines& lines);

/// Adds the address of the next frame of a walk, unless `short_stack` would learn nothing from it. The list thus stays
/// short however deep a recursion is. Returns false once the list is full.
bool add_frame_address(std::vector<std::uintptr_t>& addresses, std::uintptr_t address);

}  // namespace starling::base
