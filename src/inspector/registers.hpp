// The registers that unwinding starts from. Whatever depends on the architecture is in this file's source.
#pragma once

#include <sys/types.h>
#include <ucontext.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace starling::inspector {

struct Registers {
  /// The number that DWARF gives to the stack pointer.
  static const int stack_pointer_number;

  static Registers of_context(const mcontext_t& context);

  /// The caller must be the thread's tracer, and the thread must be stopped.
  static std::optional<Registers> of_tracee(pid_t thread);

  /// Goes back into the instruction that has just made a call, given the word on top of the stack.
  void undo_call(std::uint64_t top_of_stack);

  std::uint64_t program_counter = 0;
  std::uint64_t stack_pointer = 0;
  std::vector<std::uint64_t> general{};  ///< By DWARF's numbers. It is empty if only the two above are known.
};

/// If stopping the tracee has made its system call fail with EINTR, this has the kernel repeat the call. That is
/// possible only on x86-64, where the call's arguments are still in their registers.
void repeat_interrupted_call(pid_t thread);

}  // namespace starling::inspector
