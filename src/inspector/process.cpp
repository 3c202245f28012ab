#include "inspector/process.hpp"

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "base/python_reader.hpp"
#include "inspector/symbols.hpp"

namespace starling::inspector {
namespace {

/// This is twice what fits in 8 MiB. A damaged stack may have no end.
constexpr int most_frames = 1 << 20;

const Dwfl_Callbacks object_callbacks{.find_elf = ::dwfl_linux_proc_find_elf,
                                      .find_debuginfo = ::dwfl_standard_find_debuginfo,
                                      .section_address = nullptr,
                                      .debuginfo_path = nullptr};

struct Walk {
  RawStack stack;
  int frames = 0;
};

int take_frame(Dwfl_Frame* frame, void* state) {
  auto& walk = *static_cast<Walk*>(state);
  Dwarf_Addr address = 0;
  bool exact = false;  // If not, it is a return address, which may belong to the next line or function.
  if (!::dwfl_frame_pc(frame, &address, &exact)) return DWARF_CB_ABORT;
  if (exact) walk.stack.interrupted = std::ssize(walk.stack.native);
  const bool go_on = base::add_frame_address(walk.stack.native, exact ? address : address - 1);
  return go_on && ++walk.frames < most_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

}  // namespace

bool read_memory(const base::Descriptor& memory, std::uintptr_t address, std::span<std::byte> bytes) {
  return ::pread(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

// libdw is shown one thread, whose state is the Process itself.
const Dwfl_Thread_Callbacks Process::thread_callbacks{
    .next_thread = [](Dwfl*, void* self,
                      void** state) { return std::exchange(*state, self) ? 0 : static_cast<Process*>(self)->thread_; },
    .get_thread = nullptr,
    .memory_read = [](Dwfl*, Dwarf_Addr address, Dwarf_Word* word,
                      void* self) { return static_cast<Process*>(self)->read_word(address, *word); },
    .set_initial_registers = [](Dwfl_Thread* thread,
                                void* self) { return static_cast<Process*>(self)->set_registers(thread); },
    .detach = nullptr,
    .thread_detach = nullptr};

Process::Process(pid_t id, const base::Descriptor& memory)
    : memory_(memory), session_(::dwfl_begin(&object_callbacks), ::dwfl_end) {
  Dwfl* session = session_.get();
  if (!session || ::dwfl_linux_proc_report(session, id) != 0 || ::dwfl_report_end(session, nullptr, nullptr) != 0 ||
      !::dwfl_attach_state(session, nullptr, id, &thread_callbacks, this)) {
    fail(ErrorClass::other, "its libraries cannot be read");
  }
}

Dwfl_Module* Process::object_at(std::uintptr_t address) const {
  // Between two objects, libdw may answer with the one before.
  Dwfl_Module* object = ::dwfl_addrmodule(session_.get(), address);
  Dwarf_Addr end = 0;
  ::dwfl_module_info(object, nullptr, nullptr, &end, nullptr, nullptr, nullptr, nullptr);
  return address < end ? object : nullptr;
}

bool Process::read_word(Dwarf_Addr address, Dwarf_Word& word) {
  if (address % sizeof word != 0) return read_memory(memory_, address, std::as_writable_bytes(std::span(&word, 1)));
  const Dwarf_Addr start = address - address % block_size;
  if (block_start_ != start && !read_memory(memory_, start, block_)) return false;
  block_start_ = start;
  std::memcpy(&word, &block_[address - start], sizeof word);
  return true;
}

bool Process::set_registers(Dwfl_Thread* thread) const {
  ::dwfl_thread_state_register_pc(thread, registers_.program_counter);
  return ::dwfl_thread_state_registers(thread, 0, registers_.general.size(), registers_.general.data()) &&
         ::dwfl_thread_state_registers(thread, Registers::stack_pointer_number, 1, &registers_.stack_pointer);
}

RawStack Process::unwind(pid_t thread, const Registers& registers) {
  thread_ = thread;
  registers_ = registers;
  block_start_.reset();
  Walk walk;
  walk.stack.all_registers_known = !registers.general.empty();
  ::dwfl_getthread_frames(session_.get(), thread, take_frame,
                          &walk);  // After a failure, the frames so far still count.
  walk.stack.python = python_frames(thread, walk.stack.native);
  return std::move(walk.stack);
}

std::vector<base::Frame> Process::python_frames(pid_t thread, const std::vector<std::uintptr_t>& native) const {
  const auto interpreter = std::ranges::find(native, base::CodeOwner::interpreter,
                                             [&](std::uintptr_t address) { return owner_of(object_at(address)); });
  if (interpreter == native.end()) return {};
  const auto python = base::PythonReader::find(
      [&](std::uintptr_t address, std::span<std::byte> bytes) { read_memory(memory_, address, bytes); },
      [&](const char* symbol) { return address_of(object_at(*interpreter), symbol); });
  if (!python) return {};
  if (python->finalized()) return {base::PythonReader::exit_frame()};
  std::vector<base::Frame> frames;
  python->walk(python->thread_state(thread), [&](const base::PythonReader::Position& position) {
    frames.push_back(python->frame_at(position));
    return true;
  });
  return frames;
}

base::StackLines Process::describe(const RawStack& stack) const {
  std::vector<base::Frame> native;
  for (const std::uintptr_t address : stack.native) {
    std::ranges::copy(frames_at(object_at(address), address), std::back_inserter(native));
  }
  // Code that keeps a frame pointer cannot be unwound without that register. `short_stack` leaves this mark out if the
  // walk has reached the start-up code.
  if (!stack.all_registers_known && stack.python.empty()) native.push_back({.function = "(its callers are unknown)"});
  return base::short_stack(std::move(native), stack.python);
}

}  // namespace starling::inspector
