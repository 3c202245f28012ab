// Another process, whose stack is unwound by reading its memory. Nothing here runs in that process or trusts its data.
#pragma once

#include <elfutils/libdwfl.h>
#include <sys/types.h>

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "base/short_stack.hpp"
#include "inspector/registers.hpp"

namespace starling::inspector {

/// What must be read while a thread keeps still.
struct RawStack {
  std::vector<std::uintptr_t> native;
  std::vector<base::Frame> python;
  /// The index in `native` of the last frame that a signal has interrupted, or zero.
  std::ptrdiff_t interrupted = 0;
  bool all_registers_known = true;
};

/// Fills the bytes from an open /proc/PID/mem, as far as they can be read.
bool read_memory(const base::Descriptor& memory, std::uintptr_t address, std::span<std::byte> bytes);

class Process {
 public:
  /// `memory` is the process's /proc/PID/mem, and must outlast this. Throws an Error if its objects cannot be listed.
  Process(pid_t id, const base::Descriptor& memory);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] RawStack unwind(pid_t thread, const Registers& registers);

  /// This reads debug information, which is slow, so the thread should be running again by now.
  [[nodiscard]] base::StackLines describe(const RawStack& stack) const;

 private:
  static constexpr std::size_t block_size = 4096;  ///< It divides every size of page.

  [[nodiscard]] Dwfl_Module* object_at(std::uintptr_t address) const;
  bool read_word(Dwarf_Addr address, Dwarf_Word& word);
  bool set_registers(Dwfl_Thread* thread) const;
  [[nodiscard]] std::vector<base::Frame> python_frames(pid_t thread, const std::vector<std::uintptr_t>& native) const;

  static const Dwfl_Thread_Callbacks thread_callbacks;

  const base::Descriptor& memory_;
  std::unique_ptr<Dwfl, decltype(&::dwfl_end)> session_;
  // These belong to the current call of `unwind`.
  pid_t thread_ = 0;
  Registers registers_;
  std::optional<Dwarf_Addr> block_start_;
  std::array<std::byte, block_size> block_{};
};

}  // namespace starling::inspector
