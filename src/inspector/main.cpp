// starling-stack: prints the short stacks of other processes. job/inspector.hpp has its command line and its output.
#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <future>
#include <span>

#include "base/error.hpp"
#include "base/system_file.hpp"
#include "base/text.hpp"
#include "inspector/object_file.hpp"
#include "inspector/process.hpp"
#include "inspector/thread_sample.hpp"
#include "job/inspector.hpp"

namespace starling::inspector {
namespace {

constexpr int most_attempts = 5;
/// In bytes. The access that finds the end of the stack is this close to the stack pointer, unless the frame is large.
constexpr std::uintptr_t reach_of_stack = 4096;
constexpr const char* overflow_advice =
    "\n  The stack has overflowed. Look for endless recursion or large local arrays, or raise `ulimit -s`.";

template <typename Value>
std::optional<Value> read_value(const base::Descriptor& memory, std::uintptr_t address) {
  Value value{};
  return read_memory(memory, address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value)
                                                                                    : std::nullopt;
}

std::optional<RawStack> try_to_unwind(Process& process, pid_t thread) {
  const ThreadSample sample(thread);
  RawStack stack = process.unwind(thread, sample.registers());
  return sample.is_current() ? std::optional(std::move(stack)) : std::nullopt;
}

base::StackLines stack_of(pid_t id) {
  const base::Descriptor memory(::open(base::format("/proc/{}/mem", id).c_str(), O_RDONLY | O_CLOEXEC));
  if (!memory)
    fail(ErrorClass::other, "{}", errno == ENOENT || errno == ESRCH ? "it has ended" : "ptrace is not permitted");
  Process process(id, memory);
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const std::optional<RawStack> stack = std::async(std::launch::async, try_to_unwind, std::ref(process), id).get();
    if (stack) return process.describe(*stack);
  }
  fail(ErrorClass::other, "it moved on while it was read");
}

void print_stack_of(pid_t id) {
  try {
    std::printf("%d%s\n\n", id, base::as_text(stack_of(id)).c_str());
  } catch (const std::exception& obstacle) {
    std::printf("%d %s\n\n", id, obstacle.what());
  }
  std::fflush(stdout);
}

/// A function with a large frame moves the stack pointer far past the end of the stack before it touches anything. A
/// damaged stack pointer looks the same, but then no caller can be found.
bool has_overflowed(const job::Crash& crash, const base::Descriptor& memory, const RawStack& stack) {
  const std::uintptr_t top = Registers::of_context(crash.context).stack_pointer;
  const bool near_top = crash.bad_address - (top - reach_of_stack) < 2 * reach_of_stack;
  return crash.bad_access && stack.native.size() > 1 && (near_top || !read_value<std::byte>(memory, top));
}

std::string describe_crash(const base::Descriptor& memory, std::uintptr_t address) {
  const std::optional<job::Crash> crash = read_value<job::Crash>(memory, address);
  if (!crash) fail(ErrorClass::other, "its memory cannot be read");
  Registers registers = Registers::of_context(crash->context);
  const bool bad_jump = crash->bad_access && crash->bad_address == registers.program_counter;
  if (bad_jump) registers.undo_call(read_value<std::uint64_t>(memory, registers.stack_pointer).value_or(0));

  Process process(crash->process, memory);
  RawStack stack = process.unwind(crash->thread, registers);
  const bool overflowed = !bad_jump && has_overflowed(*crash, memory, stack);
  if (crash->passed_on) stack.native.erase(stack.native.begin(), stack.native.begin() + stack.interrupted);
  if (bad_jump) stack.native.insert(stack.native.begin(), crash->bad_address);
  return base::as_text(process.describe(stack)) + (overflowed ? overflow_advice : "");
}

void print_crash(std::string_view numbers) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  const base::Descriptor memory(base::parse_number<int>(base::take_field(numbers, ',')).value_or(-1));
  const auto address = base::parse_number<std::uintptr_t>(base::take_field(numbers, ',')).value_or(0);
  const int output = base::parse_number<int>(numbers).value_or(STDERR_FILENO);
  try {
    ::dprintf(output, "%s", describe_crash(memory, address).c_str());
  } catch (const std::exception& obstacle) {
    ::dprintf(output, "\n  There is no stack: %s.", obstacle.what());
  }
}

void print_lines(std::span<char*> arguments) {
  std::optional<ObjectFile> object;
  for (const char* word : arguments) {
    const std::optional<std::uint64_t> offset = base::parse_number<std::uint64_t>(word);
    if (!offset) {
      object.emplace(word);
      continue;
    }
    const base::Frame frame = object ? object->frame_at(*offset) : base::Frame{};
    std::printf("%s\t%s\n", frame.line > 0 ? base::location_of(frame).c_str() : "",
                base::printable(frame.function).c_str());
    std::fflush(stdout);
  }
}

int run(std::span<char*> arguments) {
  if (!arguments.empty() && std::string_view(arguments[0]) == job::lines_option) {
    print_lines(arguments.subspan(1));
    return 0;
  }
  if (arguments.size() == 2 && std::string_view(arguments[0]) == job::crash_option) {
    print_crash(arguments[1]);
    return 0;
  }
  const auto is_id = [](const char* word) { return base::parse_number<pid_t>(word).has_value(); };
  if (arguments.empty() || !std::ranges::all_of(arguments, is_id)) {
    std::fputs("usage: starling-stack PID...\n", stderr);
    return 2;
  }
  for (const char* word : arguments) print_stack_of(base::parse_number<pid_t>(word).value_or(0));
  return 0;
}

}  // namespace
}  // namespace starling::inspector

int main(int count, char** words) { return starling::inspector::run(std::span(words, count).subspan(1)); }
