#include "job/crash.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>

#include "base/blocked_signals.hpp"
#include "base/clock.hpp"
#include "base/setting.hpp"
#include "job/inspector.hpp"
#include "job/launcher.hpp"
#include "job/membership.hpp"

namespace starling::job {
namespace {

enum class CrashStacks : std::uint8_t { yes, no };

const base::Setting<CrashStacks, 2> crash_stacks_setting{
    "STARLING_CRASH_STACKS",
    {"yes", "no"},
    "Whether a rank that crashes is reported with its stack. With `no`, the library installs no signal handler."};

/// Reading the debug information of a large program from a file server can take this long.
constexpr std::chrono::seconds time_to_inspect{10};
constexpr std::chrono::seconds time_to_print{1};

/// In bytes. Handlers that the program installs with SA_ONSTACK run here too, so it is as large as a usual stack. Only
/// pages that are touched cost memory.
constexpr std::size_t signal_stack_size = 8 << 20;

struct FatalSignal {
  int number;
  std::string_view name;
  struct sigaction before{};
};

enum class CrashStage : std::uint8_t { none, reporting, reported };

/// Text that is built without allocating. What does not fit is dropped.
class FixedText {
 public:
  FixedText& operator<<(std::string_view text) {
    size_ += text.copy(space().data(), space().size());
    return *this;
  }
  FixedText& operator<<(std::uintptr_t number) {
    std::array<char, 20> digits;
    return *this << std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }

  /// Returns false at the end of the file, or if the text is full.
  bool read_from(int descriptor) {
    const ssize_t size = ::read(descriptor, space().data(), space().size());
    size_ += std::max<ssize_t>(size, 0);
    return size > 0;
  }

  [[nodiscard]] const char* c_str() const { return text_.data(); }
  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }

 private:
  /// The last character stays zero.
  std::span<char> space() { return std::span(text_).first(text_.size() - 1).subspan(size_); }

  std::array<char, 2048> text_{};
  std::size_t size_ = 0;
};

constinit std::array<FatalSignal, 5> fatal_signals{
    {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"}, {SIGFPE, "SIGFPE"}, {SIGILL, "SIGILL"}, {SIGABRT, "SIGABRT"}}};
constinit pid_t rank_process = 0;
constinit const char* inspector_path = "";
constinit std::atomic<CrashStage> crash_stage = CrashStage::none;

bool becomes_ready(int descriptor, short event, base::Clock::time_point deadline) {
  pollfd wanted{descriptor, event, 0};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - base::Clock::now()).count();
  return left > 0 && ::poll(&wanted, 1, static_cast<int>(left)) > 0;
}

/// Without file actions, glibc's posix_spawn does not allocate. fork would take malloc's locks, and AddressSanitizer's
/// vfork fails on a signal stack. Returns zero on failure.
pid_t start_inspector(const Crash& crash, const base::Descriptor& output) {
  const base::Descriptor memory(::open("/proc/self/mem", O_RDONLY));
  FixedText place;
  place << memory.get() << "," << reinterpret_cast<std::uintptr_t>(&crash) << "," << output.get();
  std::array<const char*, 4> words{inspector_path, crash_option, place.c_str(), nullptr};
  char** arguments = const_cast<char**>(words.data());
  pid_t child = 0;
  return memory && ::posix_spawn(&child, inspector_path, nullptr, nullptr, arguments, &arguments[3]) == 0 ? child : 0;
}

FixedText inspect(const Crash& crash) {
  FixedText stack;
  const auto deadline = base::Clock::now() + time_to_inspect;
  if (std::array<int, 2> ends{}; ::pipe(ends.data()) == 0) {
    const base::Descriptor output(ends[0]);
    const pid_t child = start_inspector(crash, base::Descriptor(ends[1]));
    while (becomes_ready(output.get(), POLLIN, deadline) && stack.read_from(output.get())) continue;
    // It is not waited for, since it may be stuck on a file server.
    if (child > 0 && ::waitpid(child, nullptr, WNOHANG) == 0) ::kill(child, SIGKILL);
  }
  if (stack.view().empty()) {
    stack << "\n  There is no stack: " << (base::Clock::now() < deadline ? inspector_failure : inspector_late) << ".";
  }
  return stack;
}

/// Without the context that the signal has interrupted, the unwinding starts here.
void report_crash(const FatalSignal& signal, Crash crash, const void* context) {
  ucontext_t here;
  if (!context) ::getcontext(&here);
  crash.context = (context ? static_cast<const ucontext_t*>(context) : &here)->uc_mcontext;
  const FixedText stack = inspect(crash);
  if (membership().launcher->report_crash(stack.view())) return;
  FixedText text;
  text << "starling: rank " << membership().job.rank << ": crashed with signal " << signal.number << " (" << signal.name
       << ")" << stack.view() << "\n";
  if (becomes_ready(STDERR_FILENO, POLLOUT, base::Clock::now() + time_to_print)) {
    std::ignore = ::write(STDERR_FILENO, text.view().data(), text.view().size());
  }
}

/// A thread that crashes too, or exits, must not end the process before the first crash has been reported.
[[gnu::destructor]] void wait_for_crash_report() {
  while (crash_stage == CrashStage::reporting && ::getpid() == rank_process) ::poll(nullptr, 0, 10);
}

/// A later handler that calls this one may go on to recover, or may return and so repeat the fault. Only the same
/// registers several times in a row show the second. Threads are counted apart, unless their ids collide.
bool keeps_faulting(const void* context) {
  constexpr int repeats = 3;
  struct LastFault {
    std::atomic<std::size_t> registers;
    std::atomic<int> count;
  };
  static constinit std::array<LastFault, 64> faults{};
  const char* machine =
      context ? reinterpret_cast<const char*>(&static_cast<const ucontext_t*>(context)->uc_mcontext) : "";
  const std::size_t registers = std::hash<std::string_view>()({machine, context ? sizeof(mcontext_t) : 0});
  LastFault& last = faults[::syscall(SYS_gettid) % faults.size()];
  if (last.registers.exchange(registers) != registers) last.count = 0;
  return ++last.count >= repeats;
}

void handle_fatal_signal(int number, siginfo_t* information, void* context) {
  const base::BlockedSignals blocked;
  const FatalSignal& signal = *std::ranges::find(fatal_signals, number, &FatalSignal::number);
  // The last two arguments may be garbage if another handler has called this one, or `signal` has put it back.
  struct sigaction current{};
  ::sigaction(number, nullptr, &current);
  const bool has_context = (current.sa_flags & SA_SIGINFO) != 0;
  const bool replaced = current.sa_sigaction != handle_fatal_signal && current.sa_handler != SIG_DFL;
  if (replaced && !keeps_faulting(has_context ? context : nullptr)) return;
  const bool from_kernel = current.sa_sigaction == handle_fatal_signal && has_context;
  const int code = from_kernel ? information->si_code : SI_USER;
  const bool is_fault = code > 0 && !(number == SIGBUS && code == BUS_MCEERR_AO);

  CrashStage first = CrashStage::none;
  if (::getpid() == rank_process && crash_stage.compare_exchange_strong(first, CrashStage::reporting)) {
    const Crash crash{.process = rank_process,
                      .thread = static_cast<pid_t>(::syscall(SYS_gettid)),
                      .passed_on = !from_kernel || (!is_fault && number != SIGABRT),
                      .bad_access = is_fault && number == SIGSEGV,
                      .bad_address = is_fault ? reinterpret_cast<std::uintptr_t>(information->si_addr) : 0};
    report_crash(signal, crash, from_kernel ? context : nullptr);
    crash_stage = CrashStage::reported;
  }
  wait_for_crash_report();

  // An instruction that has faulted does so again on return, which gives the core dump its registers and its address.
  // Any other signal stays pending until then.
  ::sigaction(number, &signal.before, nullptr);
  if (!is_fault || code == SI_KERNEL) ::raise(number);
}

bool may_handle_first(const struct sigaction& action) {
  Dl_info object{};
  return action.sa_handler == SIG_DFL ||
         (::dladdr(reinterpret_cast<void*>(action.sa_handler), &object) != 0 &&
          std::string_view(object.dli_fname).find("libgfortran") != std::string_view::npos);
}

/// The lowest part is a guard.
void provide_signal_stack() {
  stack_t stack{};
  if (::sigaltstack(nullptr, &stack) < 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
  const auto guard = static_cast<std::size_t>(::getpagesize());
  void* memory = ::mmap(nullptr, guard + signal_stack_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return;
  ::mprotect(memory, guard, PROT_NONE);
  stack.ss_sp = static_cast<std::byte*>(memory) + guard;
  stack.ss_size = signal_stack_size;
  stack.ss_flags = 0;
  ::sigaltstack(&stack, nullptr);
}

}  // namespace

void report_crashes() {
  if (crash_stacks_setting.read() == CrashStacks::no || own_file().empty()) return;
  static const std::string& path = *new std::string(inspector_program());
  inspector_path = path.c_str();
  rank_process = ::getpid();

  struct sigaction action{};
  action.sa_sigaction = handle_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigfillset(&action.sa_mask);
  for (FatalSignal& signal : fatal_signals) {
    if (::sigaction(signal.number, nullptr, &signal.before) < 0 || !may_handle_first(signal.before)) continue;
    if (signal.number == SIGSEGV) provide_signal_stack();
    ::sigaction(signal.number, &action, nullptr);
  }
}

}  // namespace starling::job
