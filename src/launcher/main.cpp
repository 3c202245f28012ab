// mpiexec and mpirun.
#include <fcntl.h>
#include <sys/prctl.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "base/resource_limits.hpp"
#include "job/cpus.hpp"
#include "launcher/daemons/daemon.hpp"
#include "launcher/daemons/daemon_arguments.hpp"
#include "launcher/displays.hpp"
#include "launcher/events/signals.hpp"
#include "launcher/family/first_mpiexec.hpp"
#include "launcher/launch.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/options/option_table.hpp"

namespace starling::launcher {
namespace {

constexpr int usage_exit_code = 2;

int print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  return base::checked(std::fflush(stdout), "write to standard output");
}

/// Keeps a closed standard stream's number from going to one of the launcher's own descriptors.
void occupy_standard_streams() {
  for (int number = 0; number < 3; ++number) {
    if (::fcntl(number, F_GETFD) < 0) base::checked(::open("/dev/null", O_RDWR), "open /dev/null");
  }
}

int run_spawned_job(const job::InheritedState& inherited_state) {
  FirstMpiexec first;
  const FailureTracker::Outcome outcome = launch(first.description(), inherited_state, &first);
  first.leave(outcome.any_survivor && outcome.signal == 0 ? std::optional(outcome.exit_code) : std::nullopt);
  return outcome.exit_code;
}

int run(const std::vector<std::string_view>& words) {
  occupy_standard_streams();
  if (!words.empty() && words.front() == daemon_option) return run_daemon(std::span(words).subspan(1));

  const job::InheritedState inherited_state = job::InheritedState::of_this_process();
  // These are meant for the ranks. They must not end mpiexec while it waits for a scheduler, before there are any.
  block_signals(std::array{SIGUSR1, SIGUSR2});
  if (words.size() == 1 && words.front() == spawned_job_option) return run_spawned_job(inherited_state);

  CommandLine line;
  JobDescription description;
  try {
    line = parse_command_line(words);
    if (const pid_t source = line.plan.affinity_source) job::try_to_bind(job::allowed_cpus(source));
    if (line.action <= CommandLine::Action::map) description = describe_job(std::move(line.plan));
  } catch (const base::Error& error) {
    std::fprintf(stderr, "starling: %s. See `%s --help`\n", error.what(), program_invocation_short_name);
    return usage_exit_code;
  }
  if (line.action == CommandLine::Action::help) return print(help_text());
  if (line.action == CommandLine::Action::version) {
    return print(base::format("mpiexec (Starling) {}\n", base::version()));
  }
  for (const std::string& warning : line.warnings) std::fprintf(stderr, "starling: warning: %s\n", warning.c_str());
  if (line.action == CommandLine::Action::map) return print(describe_map(description.rank_map));
  if (description.plan.displays.map) print(describe_map(description.rank_map));

  const FailureTracker::Outcome outcome = launch(std::move(description), inherited_state);
  if (outcome.signal != 0) {
    ::prctl(PR_SET_DUMPABLE, 0UL, 0UL, 0UL, 0UL);  // After SIGQUIT, mpiexec's core file would overwrite a rank's.
    raise_unblocked(outcome.signal);
  }
  return outcome.exit_code;
}

}  // namespace
}  // namespace starling::launcher

int main(int argc, char** argv) {
  try {
    return starling::launcher::run({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "starling: %s\n", starling::base::out_of_memory_message());
    return 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "starling: %s\n", error.what());
    return 1;
  }
}
