#include "inspector/thread_sample.hpp"

#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/system_file.hpp"
#include "job/ancestry.hpp"

namespace starling::inspector {
namespace {

constexpr std::chrono::seconds time_to_stop{1};

constexpr long no_call = -1;
constexpr std::initializer_list<long> resumable_calls{
    SYS_clock_nanosleep,
    SYS_nanosleep,
    SYS_restart_syscall,
    SYS_futex,
    SYS_ppoll,
    SYS_pselect6,
    SYS_wait4,
    SYS_waitid,
    SYS_rt_sigsuspend,
#ifdef SYS_poll
    SYS_poll,
    SYS_select,
    SYS_pause,
#endif
};

std::string read_system_call(pid_t thread) { return base::read_system_file(base::format("/proc/{}/syscall", thread)); }

/// The call's number, its arguments, the stack pointer and the program counter. It is empty if the thread is running.
std::vector<long> numbers_in(std::string_view text) {
  std::vector<long> numbers;
  while (!text.empty() && !text.starts_with("running")) {
    numbers.push_back(static_cast<long>(std::stoul(std::string(base::take_field(text, ' ')), nullptr, 0)));
  }
  return numbers;
}

bool survives_stop(pid_t thread, const std::vector<long>& call) {
  if (call.empty() || call[0] == no_call || std::ranges::count(resumable_calls, call[0]) > 0) return true;
  // A read from a pipe waits only while it has read nothing.
  struct stat file{};
  return call[0] == SYS_read && ::stat(base::format("/proc/{}/fd/{}", thread, call[1]).c_str(), &file) == 0 &&
         S_ISFIFO(file.st_mode);
}

bool is_traced(pid_t thread) {
  return base::read_system_file(base::format("/proc/{}/status", thread)).find("TracerPid:\t0") == std::string::npos;
}

}  // namespace

ThreadSample::ThreadSample(pid_t thread) : thread_(thread), system_call_(read_system_call(thread)) {
  const std::vector<long> call = numbers_in(system_call_);
  if (survives_stop(thread, call) || job::is_stopped(thread)) {
    const char* obstacle = stop();
    if (!obstacle) return;
    if (call.empty()) fail(ErrorClass::other, "{}", obstacle);
  }
  registers_ = {static_cast<std::uint64_t>(call.back()), static_cast<std::uint64_t>(call[call.size() - 2])};
}

const char* ThreadSample::stop() {
  if (::ptrace(PTRACE_SEIZE, thread_, nullptr, nullptr) < 0) {
    return errno == ESRCH ? "it has ended" : is_traced(thread_) ? "a debugger has it" : "ptrace is not permitted";
  }
  ::ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr);
  int status = 0;
  for (const auto deadline = base::Clock::now() + time_to_stop; ::waitpid(thread_, &status, __WALL | WNOHANG) == 0;) {
    if (base::Clock::now() > deadline) return "it is busy in the kernel";
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  if (!WIFSTOPPED(status)) return "it has ended";
  stopped_ = true;
  if (status >> 16 != PTRACE_EVENT_STOP) signal_ = WSTOPSIG(status);
  // A thread that was running may have entered any system call since it was looked at.
  if (signal_ == 0 && WSTOPSIG(status) == SIGTRAP) repeat_interrupted_call(thread_);
  std::optional<Registers> registers = Registers::of_tracee(thread_);
  if (!registers) return "its registers cannot be read";
  registers_ = std::move(*registers);
  return nullptr;
}

ThreadSample::~ThreadSample() {
  if (stopped_) ::ptrace(PTRACE_DETACH, thread_, nullptr, long{signal_});
}

bool ThreadSample::is_current() const { return stopped_ || read_system_call(thread_) == system_call_; }

}  // namespace starling::inspector
