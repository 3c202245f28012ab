#include "launcher/daemons/subreaper.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>

#include "job/customary_variables.hpp"
#include "job/environment.hpp"
#include "job/protocol.hpp"
#include "launcher/abi/redirection.hpp"
#include "launcher/daemons/lease_terms.hpp"
#include "launcher/daemons/process_tree.hpp"
#include "launcher/events/signals.hpp"
#include "launcher/placement/host_bindings.hpp"
#include "launcher/placement/topology.hpp"
#include "launcher/schedulers/inheritance.hpp"
#include "launcher/schedulers/rank_environment.hpp"
#include "launcher/stdio/buffering.hpp"
#include "launcher/stdio/input_relay.hpp"

namespace starling::launcher {
namespace {

using base::Channel;
using Event = Subreaper::Event;

struct Request {
  enum class Kind : std::uint32_t { signal, signal_through_ledger, reap, lease };

  Kind kind = Kind::signal;
  std::int32_t value = 0;
  Subreaper::SignalTarget target = Subreaper::SignalTarget::ranks;
  SignalSource source = SignalSource::mpiexec;
};

/// Gives this process the environment, file mask and folder that mpiexec has on its own host, for the ranks to inherit.
void adopt_context(const JobDescription& description, int host) {
  const ProcessContext& context = description.context;
  const int component = description.scheduler == Scheduler::slurm ? description.nodes[host].index : 0;
  // The environment points into these entries for as long as the process lasts.
  static const std::vector<std::string> entries =
      rank_environment(description.scheduler, {component, host == description.host_beside_mpiexec}, context.environment,
                       job::environment_entries());
  ::clearenv();
  for (const std::string& entry : entries) ::putenv(const_cast<char*>(entry.c_str()));
  ::umask(context.file_mask);
  if (::chdir(context.folder.c_str()) == 0) return;
  const int error = errno;
  const auto goes_elsewhere = [](const Application& each) { return each.program.directory.starts_with('/'); };
  if (!std::ranges::all_of(description.plan.applications, goes_elsewhere)) {
    base::fail_system("work in " + context.folder, error);
  }
}

void set_each(job::Starter& starter, std::span<const std::string_view> names, std::int64_t number) {
  for (const std::string_view name : names) starter.set_variable(name, std::to_string(number));
}

/// Returns what waitpid would say of a child that has ended.
int wait_status(const siginfo_t& child) {
  if (child.si_code == CLD_EXITED) return W_EXITCODE(child.si_status, 0);
  return W_EXITCODE(0, child.si_status) | (child.si_code == CLD_DUMPED ? WCOREFLAG : 0);
}

/// The code that runs in the subreaper's own process.
class SubreaperProcess {
 public:
  SubreaperProcess(const Channel& launcher, const Plan& plan) : launcher_(launcher), plan_(plan) {}

  /// Returns false if the subreaper is told to end before all the ranks have started.
  [[nodiscard]] bool start_ranks(const Subreaper::Setup& setup);
  void report(Event::Kind kind, int value, std::string_view text) const;
  /// Reaps children and delivers signals. Returns false if it has to stop while there are children left.
  [[nodiscard]] bool supervise();
  void kill_everything() const;

 private:
  [[nodiscard]] bool start_rank(int rank, job::Starter& starter, const job::Cpus& cpus, int input,
                                const std::vector<Destination>& destinations);
  void deliver(int signal, Subreaper::SignalTarget target) const;
  [[nodiscard]] bool reap();
  [[nodiscard]] std::set<pid_t> ranks_and(const std::vector<pid_t>& others) const;

  const Channel& launcher_;
  const Plan& plan_;
  pid_t held_ = 0;  ///< A rank that has exited, and that may not be reaped yet.
  /// The ranks that are not reaped yet, whose process ids therefore cannot have been reused.
  std::map<pid_t, int> ranks_;
};

bool SubreaperProcess::start_ranks(const Subreaper::Setup& setup) {
  const Plan& plan = setup.description.plan;
  if (setup.host != 0 || !plan.slots.empty()) adopt_context(setup.description, setup.host);
  if (setup.host != 0) check_assumed_parts(plan);
  // Every program is found, on every host that needs it, before any runs.
  std::map<int, job::Starter> starters;
  for (const int rank : setup.ranks) {
    const int index = plan.application_of(rank);
    starters.try_emplace(index, plan.applications[index].program, setup.inherited_state);
  }
  for (auto& [index, starter] : starters) {
    limit_inheritance(plan.applications[index], starter);
    starter.set_variable(job::launcher_variable, setup.socket_name);
    set_each(starter, job::size_variables, plan.size());
    set_each(starter, job::local_size_variables, std::ssize(setup.ranks));
    for (const char* name : job::foreign_launcher_variables) starter.unset_variable(name);
    redirect_loading(starter);
    limit_buffering(starter);
  }
  const base::Descriptor no_input(base::checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  StdioPipe relay;
  if (setup.host != 0 && setup.host == setup.description.input_host()) {
    relay.reading = take_offered_input(setup.description.input_socket);
    if (!relay.reading) relay = make_pipe();
  }
  if (relay.writing) make_nonblocking(relay.writing.get());
  launcher_.send(Event{Event::Kind::prepared}, Channel::Wait::yes, {&relay.writing, relay.writing ? 1U : 0U});
  relay.writing = {};

  Subreaper::MachineShare share;
  if (launcher_.receive(share, Channel::Wait::yes) != Channel::ReceiveResult::message) return false;
  const HostBindings bindings = host_bindings(plan, setup.ranks, {share.ranks_before, share.machine_ranks});
  if (!bindings.warning.empty()) report(Event::Kind::warned, 0, bindings.warning);
  const int input = relay.reading ? relay.reading.get() : STDIN_FILENO;
  for (int index = 0; const int rank : setup.ranks) {
    if (!start_rank(rank, starters.at(plan.application_of(rank)), bindings.cpus[index++],
                    rank == plan.input_rank ? input : no_input.get(), setup.description.destinations)) {
      return false;
    }
  }
  return true;
}

/// Returns false if the launcher has gone.
bool SubreaperProcess::start_rank(int rank, job::Starter& starter, const job::Cpus& cpus, int input,
                                  const std::vector<Destination>& destinations) {
  std::vector<base::Descriptor> reading;
  std::vector<base::Descriptor> writing;
  for (const Destination& destination : destinations) {
    StdioPipe pipe = make_output_pipe(destination);
    reading.push_back(std::move(pipe.reading));
    writing.push_back(std::move(pipe.writing));
  }
  set_each(starter, job::rank_variables, rank);
  set_each(starter, job::local_rank_variables, std::ssize(ranks_));  // No rank is reaped until all have started.
  const pid_t process = starter.start({input, writing.front().get(), writing.back().get()}, cpus);
  ranks_[process] = rank;
  Event event{Event::Kind::started, rank, process};
  if (plan_.displays.bindings) cpu_list_text(cpus).copy(event.text.data(), event.text.size() - 1);
  return launcher_.send(event, Channel::Wait::yes, reading);
}

void SubreaperProcess::report(Event::Kind kind, int value, std::string_view text) const {
  Event event{.kind = kind, .value = value};
  text.copy(event.text.data(), event.text.size() - 1);
  launcher_.send(event, Channel::Wait::yes);
}

bool SubreaperProcess::supervise() {
  const Signals deaths{SIGCHLD};
  const std::array sent_to_all{Signals(warning_signals), Signals(ending_signals)};
  SignalLedger ledger;
  std::map<int, Subreaper::SignalTarget> targets;
  RunningClock clock(LeaseTerms(plan_).tick);
  std::optional<RunningClock::Time> expiry;
  while (reap()) {
    PollSet poll_set;
    poll_set.for_input(launcher_.descriptor());
    poll_set.for_input(deaths.descriptor());
    for (const Signals& signals : sent_to_all) poll_set.for_input(signals.descriptor());
    poll_set.until(ledger.next_due());
    if (expiry) clock.watch(poll_set, *expiry);
    poll_set.sleep();

    const base::Clock::time_point now = base::Clock::now();
    while (deaths.take()) {
    }
    for (const Signals& signals : sent_to_all) {
      if (!poll_set.ready(signals.descriptor())) continue;
      while (const auto received = signals.take()) ledger.witnessed(received->signal, now);
    }
    for (const int signal : ledger.take_due(now)) deliver(signal, targets[signal]);

    Request request;
    const Channel::ReceiveResult result = launcher_.receive(request, Channel::Wait::no);
    if (result == Channel::ReceiveResult::closed) return false;
    if (result == Channel::ReceiveResult::nothing_yet) {
      if (expiry && clock.now() >= *expiry) return false;
    } else if (request.kind == Request::Kind::lease) {
      expiry = clock.now() + RunningClock::Time(request.value);
    } else if (request.kind == Request::Kind::reap) {
      ::waitpid(std::exchange(held_, 0), nullptr, WNOHANG);
    } else if (request.kind == Request::Kind::signal_through_ledger) {
      targets[request.value] = request.target;
      ledger.requested(request.value, request.source, now);
    } else {
      deliver(request.value, request.target);
    }
  }
  return true;
}

void SubreaperProcess::deliver(int signal, Subreaper::SignalTarget target) const {
  const bool all = target == Subreaper::SignalTarget::descendants;
  for (const pid_t process : ranks_and(all ? ProcessTree().descendants() : std::vector<pid_t>{}))
    ::kill(process, signal);
}

/// Returns false when there is no child left.
bool SubreaperProcess::reap() {
  while (held_ == 0) {
    siginfo_t child{};
    if (::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0) return false;
    if (child.si_pid == 0) break;
    const auto rank = ranks_.extract(child.si_pid);
    if (rank && plan_.tolerates_failures()) {
      held_ = child.si_pid;
    } else {
      ::waitpid(child.si_pid, nullptr, 0);
    }
    if (rank) launcher_.send(Event{Event::Kind::exited, rank.mapped(), wait_status(child)}, Channel::Wait::yes);
  }
  return true;
}

/// This kills one generation at a time. Each death makes that process's children the subreaper's own, so no process can
/// escape by forking.
void SubreaperProcess::kill_everything() const {
  for (std::set<pid_t> generation = ranks_and(ProcessTree().children());;) {
    std::erase_if(generation, [](pid_t process) { return ::kill(process, SIGKILL) < 0; });
    if (generation.empty()) return;
    for (const pid_t process : generation) ::waitpid(process, nullptr, 0);
    const std::vector<pid_t> orphans = ProcessTree().children();
    generation = {orphans.begin(), orphans.end()};
  }
}

std::set<pid_t> SubreaperProcess::ranks_and(const std::vector<pid_t>& others) const {
  std::set<pid_t> processes(others.begin(), others.end());
  for (const auto& [process, rank] : ranks_) processes.insert(process);
  return processes;
}

[[noreturn]] void run_subreaper(const Subreaper::Setup& setup, const Channel& launcher) noexcept {
  sigset_t all{};
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::signal(SIGCHLD, SIG_DFL);  // If SIGCHLD were ignored, the kernel would discard the ranks' statuses.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL);
  // The process has a name of its own, so that it survives `killall -9 mpiexec` and clears up.
  ::prctl(PR_SET_NAME, "starling-keeper", 0UL, 0UL, 0UL);

  SubreaperProcess parent(launcher, setup.description.plan);
  try {
    const bool started = parent.start_ranks(setup);
    if (setup.description.scheduler == Scheduler::none) ::setsid();
    if (started && parent.supervise()) ::_exit(0);
  } catch (const job::CannotRun& error) {
    parent.report(Event::Kind::failed, error.exit_code(), error.what());
  } catch (const std::exception& error) {
    parent.report(Event::Kind::failed, 1, error.what());
  }
  parent.kill_everything();
  ::_exit(0);
}

}  // namespace

Subreaper::Subreaper(const Setup& setup, std::pair<Channel, Channel> ends)
    : channel_(std::move(ends.first)), process_(base::checked(::fork(), "start a process")) {
  if (process_ != 0) return;
  ::close(channel_.descriptor());
  run_subreaper(setup, ends.second);
}

Subreaper::~Subreaper() {
  channel_ = Channel(base::Descriptor());
  ::waitpid(process_, nullptr, 0);
}

/// If hundreds of signals are already queued, this one is dropped, as the kernel would drop it.
void Subreaper::send_signal(int signal, SignalTarget target) const {
  channel_.send(Request{Request::Kind::signal, signal, target}, Channel::Wait::no);
}

void Subreaper::send_signal_once(int signal, SignalTarget target, SignalSource source) const {
  channel_.send(Request{Request::Kind::signal_through_ledger, signal, target, source}, Channel::Wait::no);
}

void Subreaper::renew_lease(int milliseconds) const {
  channel_.send(Request{Request::Kind::lease, milliseconds}, Channel::Wait::no);
}

void Subreaper::allow_reaping() const { channel_.send(Request{Request::Kind::reap}, Channel::Wait::yes); }

}  // namespace starling::launcher
