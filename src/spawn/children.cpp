#include "spawn/children.hpp"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/error.hpp"
#include "base/lasting.hpp"
#include "base/shortage.hpp"
#include "comm/users.hpp"
#include "job/installation.hpp"
#include "job/starter.hpp"

namespace starling::spawn {
namespace {

struct Brood {
  struct Member {
    pid_t process;
    std::optional<job::Name> leader;  ///< While it is connected.
  };

  /// True if it has ended.
  bool reap(const Member& member, int options);

  std::mutex mutex;
  std::vector<Member> members;
  int failure = 0;  ///< The exit code of the first that failed while it was connected.
  pid_t parent = ::getpid();
};

std::optional<int> wait_for(pid_t process, int options) {
  constexpr int signal_exit_base = 128;
  int status = 0;  // It stays so if the program has reaped the process itself.
  pid_t result = 0;
  while ((result = ::waitpid(process, &status, options)) < 0 && errno == EINTR) {
  }
  if (result == 0) return std::nullopt;
  return WIFSIGNALED(status) ? signal_exit_base + WTERMSIG(status) : WEXITSTATUS(status);
}

bool Brood::reap(const Member& member, int options) {
  const std::optional<int> code = wait_for(member.process, options);
  if (code && member.leader && failure == 0) failure = *code;
  return code.has_value();
}

/// A process that leaves MPI running is failing, and its children learn that only from its exit.
[[gnu::destructor]] void wait_for_children() noexcept {
  auto& brood = base::lasting<Brood>();
  if (comm::running() || brood.parent != ::getpid()) return;
  if (!brood.members.empty()) std::fflush(stdout);
  for (const Brood::Member& member : brood.members) brood.reap(member, 0);
  if (brood.failure == 0) return;
  std::fprintf(stderr, "starling: rank %d: a connected job that this rank spawned has failed\n", job::current().rank);
  std::fflush(nullptr);
  std::_Exit(brood.failure);
}

}  // namespace

// Not job::Starter, whose processes die with the thread that started them.
Child::Child(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  const std::string path = job::prefix() + "/bin/mpiexec";
  arguments.insert(arguments.begin(), path);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if __GLIBC_PREREQ(2, 34)
  // libfabric's sockets are not close-on-exec, and the new job would keep them open after this process has gone.
  ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  // What this program does about signals is its own affair.
  sigset_t none;
  sigset_t all;
  ::sigemptyset(&none);
  ::sigfillset(&all);
  ::sigdelset(&all, SIGHUP);  // But nohup is meant for its children too.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = ::posix_spawn(&process_, path.c_str(), &actions, &attributes, job::pointers_to(arguments).data(),
                                  job::pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorClass::spawn, "cannot run {}: {}", path, base::explain(error));
}

Child::~Child() {
  if (process_ == 0) return;
  auto& brood = base::lasting<Brood>();
  const std::lock_guard lock(brood.mutex);
  brood.members.push_back({process_, leader_});
}

std::optional<int> Child::exit_code() {
  const std::optional<int> code = wait_for(process_, WNOHANG);
  if (code) process_ = 0;
  return code;
}

void note_disconnections() {
  auto& brood = base::lasting<Brood>();
  const std::lock_guard lock(brood.mutex);
  for (Brood::Member& member : brood.members) {
    if (member.leader && !job::is_held(*member.leader)) member.leader.reset();
  }
}

void reap_children() {
  auto& brood = base::lasting<Brood>();
  const std::lock_guard lock(brood.mutex);
  std::erase_if(brood.members, [&](const Brood::Member& member) { return brood.reap(member, WNOHANG); });
}

}  // namespace starling::spawn
