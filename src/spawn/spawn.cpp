#include "spawn/spawn.hpp"

#include <unistd.h>

#include <algorithm>
#include <exception>

#include "base/handle_table.hpp"
#include "base/setting.hpp"
#include "base/system_file.hpp"
#include "coll/sequence/forms.hpp"
#include "comm/memory_kinds.hpp"
#include "comm/world.hpp"
#include "job/command_settings.hpp"
#include "job/environment.hpp"
#include "job/failures.hpp"
#include "job/protocol.hpp"
#include "job/spawn_request.hpp"
#include "job/starter.hpp"
#include "spawn/children.hpp"
#include "spawn/handshake.hpp"
#include "spawn/relatives.hpp"

namespace starling::spawn {
namespace {

using comm::find_hint;
using job::parent_port_variable;

const base::TextSetting universe_setting{job::universe_variable,
                                         {"a positive whole number", base::is_positive_number},
                                         "`MPI_UNIVERSE_SIZE`, unless the job is larger. `mpiexec -usize` sets it."};

/// This is the same limit as mpiexec's.
constexpr int largest_job = 1'000'000;

/// The time between checks of whether the new job has failed.
constexpr std::chrono::milliseconds poll_interval{100};

/// The info keys that mpiexec has an option for.
constexpr std::array<std::array<std::string_view, 2>, 7> options_for_keys{{
    {"host", "-host"},
    {"hostfile", "--hostfile"},
    {"wdir", "-wdir"},
    {"path", "-path"},
    {"appnum", "-appnum"},
    {"mpi_initial_errhandler", "-initial-errhandler"},
    {comm::memory_kinds_key, "-memory-alloc-kinds"},
}};

// The handle alone cannot identify the parent communicator, because a freed handle is eventually reused.
constinit base::Handle parent_handle = 0;
constinit comm::Context parent_context;

/// Returns the largest process count, up to the maximum, that the hint "soft" allows. The hint is a list of N,
/// FIRST:LAST or FIRST:LAST:STRIDE.
int process_count(const SpawnCommand& command) {
  const std::optional<std::string> soft = find_hint(command.hints, "soft");
  if (!soft) return command.most_processes;
  std::int64_t best = -1;
  for (std::string_view rest = *soft; !rest.empty();) {
    std::string_view triplet = base::take_field(rest, ',');
    const auto take = [&](std::optional<int> absent) -> std::int64_t {
      const std::optional<int> number =
          triplet.empty() ? absent : base::parse_number<int>(base::take_field(triplet, ':'));
      if (!number) fail(ErrorClass::info_value, "soft is \"{}\", but it must list N, A:B or A:B:STRIDE", *soft);
      return *number;
    };
    const std::int64_t first = take(std::nullopt);
    const std::int64_t last = take(static_cast<int>(first));
    const std::int64_t stride = std::max<std::int64_t>(std::abs(take(1)), 1);
    const std::int64_t limit = std::min<std::int64_t>(std::max(first, last), command.most_processes);
    const std::int64_t count = limit - ((limit - first) % stride + stride) % stride;
    if (count >= std::min(first, last)) best = std::max(best, count);
  }
  if (best < 0)
    fail(ErrorClass::spawn, "soft is \"{}\", which allows no number up to {}", *soft, command.most_processes);
  return static_cast<int>(best);
}

bool names_hosts(const SpawnCommand& command) {
  return find_hint(command.hints, "host").value_or("localhost") != "localhost" || find_hint(command.hints, "hostfile");
}

/// mpiexec would also detect a program that cannot run, but could report it only on standard error.
void require_runnable(const SpawnCommand& command) try {
  const job::Program program{
      command.words, {}, find_hint(command.hints, "wdir").value_or(""), find_hint(command.hints, "path").value_or("")};
  const job::Starter starter(program, {});
} catch (const base::Error& error) {
  throw base::Error(ErrorClass::spawn, error.what());
}

struct LaunchPlan {
  std::vector<std::string> arguments;
  bool other_hosts = false;
};

LaunchPlan plan_launch(const std::vector<SpawnCommand>& commands, std::vector<char>& started) {
  // The children share the CPUs with their parents, so they are not bound.
  LaunchPlan plan{{"--spawned", std::to_string(job::current().launcher), "--bind-to", "none"}};
  std::vector<std::string>& words = plan.arguments;
  if (const std::string shell = job::remote_shell_setting.read(); !shell.empty()) {
    words.insert(words.end(), {"--launcher-exec", shell});
  }
  bool any = false;
  for (int number = 0; const SpawnCommand& command : commands) {
    if (command.most_processes > largest_job - std::ssize(started)) {
      fail(ErrorClass::spawn, "a job has at most {} ranks", base::grouped(largest_job));
    }
    const std::size_t before = started.size();
    started.resize(before + command.most_processes);
    const int count = process_count(command);
    const int application = number++;
    if (count == 0) continue;
    std::fill_n(&started[before], count, 1);

    if (std::exchange(any, true)) words.emplace_back(":");
    words.insert(words.end(), {"-n", std::to_string(count), "-appnum", std::to_string(application)});
    for (const auto& [key, option] : options_for_keys) {
      if (const auto value = find_hint(command.hints, key)) words.insert(words.end(), {std::string(option), *value});
    }
    // Without -host, the command would inherit the previous command's hosts, or Slurm's. Where failures are tolerated,
    // the first mpiexec chooses its hosts.
    if (!find_hint(command.hints, "host") && !names_hosts(command) && !job::tolerates_failures()) {
      words.insert(words.end(), {"-host", "localhost"});
    }
    words.insert(words.end(), {"--words", std::to_string(command.words.size()), "--"});
    words.insert(words.end(), command.words.begin(), command.words.end());
    plan.other_hosts |= names_hosts(command);
  }
  if (!any) fail(ErrorClass::spawn, "no process is asked for");
  for (const SpawnCommand& command : commands) {
    if (!names_hosts(command)) require_runnable(command);
  }
  return plan;
}

std::vector<std::string> environment_with(const Port& port) {
  std::vector<std::string> environment{base::format("{}={}", parent_port_variable, port.name())};
  for (const std::string& entry : job::environment_entries()) {
    std::string_view rest = entry;
    const std::string_view name = base::take_field(rest, '=');
    if (name != parent_port_variable && name != job::error_handler_variable) environment.push_back(entry);
  }
  return environment;
}

/// `require_running` throws an Error if the job will never connect.
Ref<Communicator> accept_job(Port& port, const Communicator& local, const std::function<void()>& require_running) {
  while (true) {
    if (const base::Descriptor socket = port.accept_client({base::Clock::now() + poll_interval, &local})) {
      if (Ref<Communicator> roots = handshake_over(socket.get(), {.group = &local})) return roots;
    }
    require_running();
  }
}

Ref<Communicator> launch_child(const LaunchPlan& plan, const Communicator& local) {
  reap_children();
  Port port(plan.other_hosts);
  ChildLauncher child(plan.arguments, environment_with(port));
  Ref<Communicator> roots = accept_job(port, local, [&child] {
    if (const std::optional<int> code = child.exit_code()) {
      fail(ErrorClass::spawn, "the new job ended with code {} before it had called MPI_Init", *code);
    }
  });
  child.connected_to(job::name_of(roots->peer_group()[0]));
  return roots;
}

Ref<Communicator> launch_relative(const LaunchPlan& plan, const Communicator& local, std::uint64_t id) {
  Port port(plan.other_hosts || family_may_span_hosts());
  RelativeLauncher relative(id, plan.arguments, environment_with(port));
  return accept_job(port, local, [&relative] { relative.require_running(); });
}

/// What the root tells the other parents before it starts the job.
struct Announcement {
  std::int64_t processes = 0;
  std::uint64_t job = 0;  ///< The job's id, if the parents tolerate failures.
};

Ref<Communicator> meet_parents() {
  // The barrier comes before connecting to the parents, so that a rank that fails to start makes their spawn call fail
  // and does not end their job.
  coll::run<coll::barrier>(comm::world());
  return connect_groups(comm::world(), 0, [] {
    const WaitLimit limit{.group = &comm::world()};
    Ref<Communicator> roots = handshake_over(connect_to_port(job::text_in(parent_port_variable), limit).get(), limit);
    if (!roots) fail(ErrorClass::spawn, "the process that spawned this job has gone");
    return roots;
  });
}

}  // namespace

Ref<Communicator> start_job(Communicator& local, int root, const std::function<std::vector<SpawnCommand>()>& commands,
                            std::vector<char>& started) try {
  LaunchPlan plan;
  const comm::Info* hints = nullptr;
  // An error is deferred until every rank knows how many error codes it must fill in.
  std::exception_ptr deferred_error;
  try {
    if (local.rank() == root) {
      const std::vector<SpawnCommand> all = commands();
      plan = plan_launch(all, started);
      // The hints of several commands may disagree about the one communicator.
      if (all.size() == 1) hints = all.front().hints;
    }
  } catch (const base::Error&) {
    deferred_error = std::current_exception();
  }
  Announcement announcement{std::ssize(started), job::tolerates_failures() ? job::random_id() : 0};
  coll::run<coll::broadcast>(local, Buffer::of_value(announcement), root);
  try {
    started.resize(announcement.processes);
    coll::run<coll::broadcast>(local, Buffer::of_bytes(started.data(), announcement.processes), root);
    Ref<Communicator> children = connect_groups(local, root, [&] {
      if (deferred_error) std::rethrow_exception(deferred_error);
      return announcement.job == 0 ? launch_child(plan, local) : launch_relative(plan, local, announcement.job);
    });
    children->set_hints(hints);
    return children;
  } catch (const base::Error&) {
    // The call may have succeeded at the children, who would then wait for this parent for ever.
    if (announcement.job != 0) job::cancel_spawn(announcement.job);
    throw;
  }
} catch (const base::Error&) {
  std::ranges::fill(started, 0);
  throw;
}

[[gnu::hot]] void connect_to_parent() {
  if (!job::current().spawned) return;
  Ref<Communicator> parent;
  try {
    parent = meet_parents();
  } catch (const base::Error& error) {
    if (job::tolerates_failures()) abandon_own_job(error);
    throw;
  }
  parent->set_name("MPI_COMM_PARENT");
  parent_context = parent->context();
  parent_handle = base::HandleTable::publish(std::move(parent));
}

const Communicator* parent_communicator() {
  const auto* found = static_cast<Communicator*>(base::HandleTable::of(base::Kind::communicator).find(parent_handle));
  return found && found->context() == parent_context ? found : nullptr;
}

int universe_size() {
  const job::Job& job = job::current();
  if (const std::string text = universe_setting.read(); !text.empty()) return std::max(std::stoi(text), job.size);
  // The value must be the same on every rank, so the CPU count is used only on a single host. The universe always
  // allows at least one more process.
  return std::max(job.size + 1, job.hosts.single_host() ? static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)) : 0);
}

}  // namespace starling::spawn
