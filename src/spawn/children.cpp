#include "spawn/children.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/error.hpp"
#include "base/resource_limits.hpp"
#include "comm/runtime.hpp"
#include "job/installation.hpp"
#include "job/starter.hpp"
#include "spawn/state.hpp"

namespace starling::spawn {
namespace {

std::optional<int> wait_for(pid_t process, int options) {
  constexpr int signal_exit_base = 128;
  int status = 0;  // It stays zero if the program has reaped the process itself.
  pid_t result = 0;
  while ((result = ::waitpid(process, &status, options)) < 0 && errno == EINTR) {
  }
  if (result == 0) return std::nullopt;
  return WIFSIGNALED(status) ? signal_exit_base + WTERMSIG(status) : WEXITSTATUS(status);
}

/// A process that exits without finalising MPI is failing. It must not wait, because only its exit tells its children
/// of the failure.
[[gnu::destructor]] void wait_for_children() noexcept {
  auto& children = SpawnState::get().children;
  if (comm::running() || children.parent != ::getpid()) return;
  if (!children.jobs.empty()) std::fflush(stdout);
  for (const SpawnedJob& child : children.jobs) children.reap(child, 0);
  if (children.failure == 0) return;
  std::fprintf(stderr, "starling: rank %d: a connected job that this rank spawned has failed\n", job::current().rank);
  std::fflush(nullptr);
  std::_Exit(children.failure);
}

}  // namespace

bool SpawnedJobs::reap(const SpawnedJob& child, int options) {
  const std::optional<int> code = wait_for(child.process, options);
  if (code && child.leader && failure == 0) failure = *code;
  return code.has_value();
}

// This does not use job::Starter, whose processes die with the thread that started them.
ChildLauncher::ChildLauncher(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  const std::string path = job::prefix() + "/bin/mpiexec";
  arguments.insert(arguments.begin(), path);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // libfabric's sockets are not close-on-exec, and the new job would keep them open after this process has gone. The
  // function came with glibc 2.34, and is looked up so that a build for an older one uses it where it can.
  using CloseFrom = int(posix_spawn_file_actions_t*, int);
  if (void* close_from = ::dlsym(RTLD_DEFAULT, "posix_spawn_file_actions_addclosefrom_np")) {
    reinterpret_cast<CloseFrom*>(close_from)(&actions, STDERR_FILENO + 1);
  }
  // The child does not inherit this program's signal mask or ignored signals.
  sigset_t none;
  sigset_t all;
  ::sigemptyset(&none);
  ::sigfillset(&all);
  ::sigdelset(&all, SIGHUP);  // SIGHUP is the exception, because nohup is meant for children too.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = ::posix_spawn(&process_, path.c_str(), &actions, &attributes, job::pointers_to(arguments).data(),
                                  job::pointers_to(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorClass::spawn, "cannot run {}: {}", path, base::describe_errno(error));
}

ChildLauncher::~ChildLauncher() {
  if (process_ == 0) return;
  auto& children = SpawnState::get().children;
  const std::lock_guard lock(children.mutex);
  if (children.parent == 0) children.parent = ::getpid();
  children.jobs.push_back({process_, leader_});
}

std::optional<int> ChildLauncher::exit_code() {
  const std::optional<int> code = wait_for(process_, WNOHANG);
  if (code) process_ = 0;
  return code;
}

void note_disconnections() {
  auto& children = SpawnState::get().children;
  const std::lock_guard lock(children.mutex);
  for (SpawnedJob& child : children.jobs) {
    if (child.leader && !job::is_retained(*child.leader)) child.leader.reset();
  }
}

void reap_children() {
  auto& children = SpawnState::get().children;
  const std::lock_guard lock(children.mutex);
  std::erase_if(children.jobs, [&](const SpawnedJob& child) { return children.reap(child, WNOHANG); });
}

}  // namespace starling::spawn
