#include "job/hidden_child.hpp"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/blocked_signals.hpp"
#include "base/error.hpp"
#include "base/helper_thread.hpp"
#include "job/starter.hpp"

namespace starling::job {

struct HiddenChild::State {
  static constexpr pid_t unwanted = -1;

  void run(const std::vector<std::string>& command, const base::Descriptor& output) {
    arguments = pointers_to(command);
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    std::vector<std::max_align_t> stack((128 << 10) / sizeof(std::max_align_t));
    const auto entry = [](void* state) { return static_cast<State*>(state)->start_and_reap(); };
    const pid_t middle = ::clone(entry, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, this);
    if (middle > 0) ::waitpid(middle, nullptr, static_cast<int>(__WCLONE));
    ::posix_spawn_file_actions_destroy(&actions);
  }

  /// The process in the middle runs this. It forgets the child's id before that can become another process's.
  int start_and_reap() {
    pid_t process = 0;
    if (::posix_spawn(&process, arguments.front(), &actions, nullptr, arguments.data(), &arguments.back()) != 0)
      return 1;
    if (child.exchange(process) == unwanted) ::kill(process, SIGKILL);
    siginfo_t ending{};
    ::waitid(P_PID, process, &ending, WEXITED | WNOWAIT);
    child = 0;
    ::waitpid(process, nullptr, 0);
    return 0;
  }

  std::vector<char*> arguments;
  posix_spawn_file_actions_t actions{};
  std::atomic<pid_t> child = 0;
};

HiddenChild::HiddenChild(std::vector<std::string> command, base::Descriptor output)
    : state_(std::make_shared<State>()) {
  const base::BlockedSignals for_the_thread;
  try {
    std::thread([state = state_, command = std::move(command), output = std::move(output)] {
      const base::HelperThread helper;
      state->run(command, output);
    }).detach();
  } catch (const std::system_error& error) {
    base::fail_system("start a thread", error.code().value());
  }
}

HiddenChild::~HiddenChild() {
  if (::getpid() != owner_) return;
  if (const pid_t process = state_->child.exchange(State::unwanted); process > 0) ::kill(process, SIGKILL);
}

}  // namespace starling::job
