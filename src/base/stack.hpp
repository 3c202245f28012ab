// A thread's own stack, from the program's call of MPI outwards. job/stack_inspection.hpp reads another process's.
#pragma once

#include <cstdint>
#include <vector>

#include "base/short_stack.hpp"

namespace starling::base {

/// It stays valid after its calls have returned, and any thread may describe it.
struct Stack {
  std::vector<std::uintptr_t> native;
  std::vector<const Frame*> python;
};

/// Unwinds this thread's stack, which takes some microseconds.
Stack current_stack();

/// The first call reads the program's debug information.
StackLines describe(const Stack& stack);

}  // namespace starling::base
