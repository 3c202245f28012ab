#include "job/job.hpp"

#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "base/mapping.hpp"
#include "base/setting.hpp"
#include "base/stack.hpp"
#include "job/command_settings.hpp"
#include "job/launcher.hpp"
#include "job/membership.hpp"
#include "job/output.hpp"
#include "job/protocol.hpp"
#include "job/recordings.hpp"

namespace starling::job {
namespace {

enum class Oversubscribed : std::uint8_t { automatic, yes, no };

const base::Setting<Oversubscribed, 3> oversubscribed_setting{
    "STARLING_OVERSUBSCRIBED",
    {"auto", "yes", "no"},
    "Whether to act as if a host had more ranks than CPUs: waiting ranks then yield at once, and collectives take "
    "fewer "
    "steps. `auto` counts the CPUs that the ranks may use. The ranks of a host must agree."};

class NoLauncher final : public Launcher {
 public:
  void publish(std::span<const std::byte> card) override { card_.assign(card.begin(), card.end()); }
  std::vector<std::byte> look_up(Process /*process*/) override { return card_; }
  void report_initialized(Model /*model*/) override {}
  void report_finalized() override {}
  bool abort(int /*exit_code*/, std::string_view /*reason*/) override {
    save_recordings();
    return false;
  }
  void leave() override { save_recordings(); }

 private:
  std::vector<std::byte> card_;
};

Launcher& launcher() {
  Membership& member = membership();
  if (member.launcher) return *member.launcher;  // Once the launcher is set, threads may call this concurrently.
  member.join_attempted = true;
  // Starling's mpiexec comes first, because its ranks may inherit some variables of the launcher that started it.
  for (const auto join : {join_mpiexec, join_foreign, join_alone}) {
    if (!member.launcher) member.launcher = join(member.job);
  }
  return *member.launcher;
}

bool tell_launcher_of_abort(int exit_code, std::string_view reason) noexcept {
  try {
    if (membership().join_attempted && !membership().launcher) return false;
    return launcher().abort(exit_code, reason);
  } catch (const std::exception&) {
    return false;
  }
}

void warn_unless_tolerant_as_asked(const Membership& member) {
  const std::string asked = fault_tolerance_setting.peek();
  if (asked == "no" || member.supervisor.notices || member.job.rank != 0 || member.job.size == 1) return;
  std::fprintf(
      stderr,
      "starling: warning: %s is \"%s\", but a rank's death will end this job. Only Starling's mpiexec can keep "
      "a job alive: start it with `mpiexec --with-ft ulfm`\n",
      fault_tolerance_setting.name, asked.c_str());
}

/// Unlike an exit handler, a library's destructor runs after all of the program's exit handlers and destructors, which
/// may call MPI_Finalize. The priority puts this after the library's other destructors, which may report findings.
[[gnu::destructor(101)]] void leave() noexcept {
  try {
    if (membership().launcher) membership().launcher->leave();
  } catch (const std::exception& failure) {
    print_reason(failure.what());
  }
}

}  // namespace

void print_message(std::string_view text) {
  std::fprintf(stderr, "starling: %.*s\n", static_cast<int>(text.size()), text.data());
}

void print_reason(std::string_view reason) {
  std::fprintf(stderr, "starling: rank %d: %.*s\n", membership().job.rank, static_cast<int>(reason.size()),
               reason.data());
}

std::unique_ptr<Launcher> join_alone(Job& job) {
  job = {.id = random_id(), .memory = base::make_memory_file("starling")};
  return std::make_unique<NoLauncher>();
}

void join_with(std::unique_ptr<Launcher> own_launcher, Job job) {
  membership().job = std::move(job);
  membership().launcher = std::move(own_launcher);
}

const Job& current() {
  Membership& member = membership();
  if (member.complete) return member.job;
  const std::lock_guard lock(member.joining);
  if (member.complete) return member.job;
  const Oversubscribed choice = oversubscribed_setting.read();
  launcher().complete(member.job);
  if (choice != Oversubscribed::automatic) member.job.oversubscribed = choice == Oversubscribed::yes;
  warn_unless_tolerant_as_asked(member);
  member.complete = true;
  return member.job;
}

ProcessName name_of(Process process) {
  return is_connected_process(process) ? connected_process_address(process).name
                                       : ProcessName{current().id, static_cast<int>(process)};
}

std::optional<Process> find_process(ProcessName name) {
  if (name.job != current().id) return find_connected_process(name);
  if (name.rank < 0 || name.rank >= current().size) return std::nullopt;
  return Process{static_cast<int>(name.rank)};
}

bool is_unrelated(Process process) {
  if (!is_connected_process(process)) return false;
  return current().family == 0 || connected_process_address(process).family != current().family;
}

void publish(std::span<const std::byte> card) { launcher().publish(card); }

std::vector<std::byte> look_up(Process process) {
  if (!is_connected_process(process)) return launcher().look_up(process);
  const ProcessAddress address = connected_process_address(process);
  return {address.card.begin(), address.card.begin() + address.card_size};
}

void report_initialized(Model model) { launcher().report_initialized(model); }

void report_finalized() { launcher().report_finalized(); }

void abort(int exit_code, std::string_view reason) {
  flush_output();
  if (!tell_launcher_of_abort(exit_code, reason)) print_reason(reason);
  // This flush comes last, because another thread may hold a stream's lock for ever. The launcher has been told by
  // then, and ends the job even if the flush blocks.
  std::fflush(nullptr);
  std::_Exit(exit_status(exit_code));
}

void abort_with_stack(int exit_code, std::string_view reason) {
  try {
    abort(exit_code, std::string(reason) + base::as_text(base::describe(base::current_stack())));
  } catch (const std::bad_alloc&) {
    abort(exit_code, reason);
  }
}

}  // namespace starling::job
