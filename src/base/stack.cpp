#include "base/stack.hpp"

#include <algorithm>
#include <iterator>

#include "base/own_code.hpp"

namespace starling::base {

Stack current_stack() {
  Stack stack;
  bool has_python = false;
  walk_native_frames([&](std::uintptr_t address) {
    const CodeOwner owner = code_at(address).owner;
    has_python |= owner == CodeOwner::interpreter || owner == CodeOwner::mpi4py;
    const bool within_mpi = stack.native.empty() && (owner == CodeOwner::mpi || owner == CodeOwner::run_time);
    return within_mpi || add_frame_address(stack.native, address);
  });
  if (has_python) {
    walk_python_frames([&](const Frame& frame) {
      stack.python.push_back(&frame);
      return true;
    });
  }
  return stack;
}

StackLines describe(const Stack& stack) {
  std::vector<Frame> native;
  for (const std::uintptr_t address : stack.native) std::ranges::move(frames_at(address), std::back_inserter(native));
  std::vector<Frame> python;
  python.reserve(stack.python.size());
  for (const Frame* frame : stack.python) python.push_back(*frame);
  return short_stack(std::move(native), python);
}

}  // namespace starling::base
