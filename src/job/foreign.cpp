// Running under a launcher that is not Starling's: detecting which one it is, and behaving as it expects of a task.
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "base/error.hpp"
#include "job/ancestry.hpp"
#include "job/bootstrap.hpp"
#include "job/customary_variables.hpp"
#include "job/environment.hpp"
#include "job/launcher.hpp"
#include "job/membership.hpp"
#include "job/process_manager.hpp"
#include "job/protocol.hpp"
#include "job/recordings.hpp"
#include "job/supervision/supervisor_thread.hpp"

namespace starling::job {
namespace {

/// A launcher may stop reading once it is told of an abort, so this first gives it up to a second to empty the pipe.
void wait_until_read(int stream) {
  struct stat status{};
  if (::fstat(stream, &status) < 0 || !S_ISFIFO(status.st_mode)) return;
  int unread = 0;
  for (int turn = 0; turn < 1000 && ::ioctl(stream, FIONREAD, &unread) == 0 && unread > 0; ++turn) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

class ForeignLauncher final : public Launcher {
 public:
  ForeignLauncher(std::unique_ptr<ProcessManager> manager, bool under_srun)
      : manager_(std::move(manager)), under_srun_(under_srun) {
    const auto record = [](int exit_code, void* destination) { *static_cast<int*>(destination) = exit_code; };
    if (::on_exit(record, &exit_code_) != 0) base::fail_system("register an exit handler", ENOMEM);
  }

  void complete(Job& job) override {
    auto [leader, supervised] = bootstrap(*manager_, job, under_srun_);
    if (leader) membership().supervisor.open(std::move(*leader));
    if (!supervised) return;
    if (!leader) {
      auto [own_end, supervisors_end] = base::Channel::make_pair();
      membership().supervisor.open(std::move(own_end));
      supervised->ranks.emplace(job.rank, std::move(supervisors_end));
    }
    supervisor_.emplace(job, std::move(*supervised), under_srun_, [this] { end_job_for_supervisor(); });
  }

  void publish(std::span<const std::byte> card) override {
    manager_->put("card", card);
    manager_->fence();
  }

  std::vector<std::byte> look_up(Process process) override { return manager_->get(static_cast<int>(process), "card"); }

  void report_initialized(Model /*model*/) override { set_finalized(false); }
  void report_finalized() override { set_finalized(true); }

  bool abort(int exit_code, std::string_view reason) override {
    if (forked()) return false;
    print_reason(reason);
    save_recordings();
    end_job(exit_code);
    return true;
  }

  /// MPI can start again after it is finalised, but PMI and PMIx cannot, so they are finalised only here, at exit. A
  /// rank that has skipped MPI_Finalize aborts the job, because Slurm and Hydra would let the others wait for it for
  /// ever.
  void leave() override {
    if (forked()) return;
    if (finalized_) {
      const SupervisorConnection& connection = membership().supervisor;
      if (connection.channel && connection.intact()) connection.channel->stop_sending();
      if (supervisor_) supervisor_->finish();
      return manager_->finalize();
    }
    std::fflush(stdout);
    abort(exit_code_ == 0 ? 1 : exit_code_,
          base::format("exited with code {} without calling MPI_Finalize", exit_code_));
  }

 private:
  [[nodiscard]] bool forked() const { return ::getpid() != owner_; }

  void set_finalized(bool finalized) {
    finalized_ = finalized;
    membership().supervisor.send({.kind = finalized ? RankMessage::Kind::finalized : RankMessage::Kind::initialized});
    if (supervisor_ && !forked()) supervisor_->report(!finalized);
  }

  void end_job(int exit_code) {
    wait_until_read(STDOUT_FILENO);
    wait_until_read(STDERR_FILENO);
    manager_->abort(exit_status(exit_code));
  }

  [[noreturn]] void end_job_for_supervisor() {
    try {
      end_job(1);
    } catch (const std::exception& failure) {
      print_reason(failure.what());
    }
    std::_Exit(1);
  }

  std::unique_ptr<ProcessManager> manager_;
  bool under_srun_;
  std::optional<SupervisorThread> supervisor_;
  pid_t owner_ = ::getpid();
  bool finalized_ = false;
  int exit_code_ = 0;
};

/// An environment variable that shows that this process is one of several tasks, even though PMI and PMIx are absent.
struct TaskIndicator {
  const char* variable;  ///< It holds the number of tasks, or any value if the launcher does not give that.
  const char* rank_variable;
  const char* explanation;
  bool (*applies)() = [] { return true; };
};

/// Other launchers start their daemons through Slurm, so Slurm's variables are tried last.
constexpr std::array indicators{
    TaskIndicator{"PMI_PORT", "PMI_ID", "Starling speaks PMI only on PMI_FD. Leave out Hydra's -pmi-port"},
    TaskIndicator{"PMI_SIZE", "PMI_RANK",
                  "the launcher offers only Cray's PMI, which Starling does not speak. Use srun --mpi=pmi2 or srun "
                  "--mpi=pmix, or Starling's mpiexec inside the allocation",
                  [] { return !text_in("PALS_APID").empty() && text_in("PMI_FD").empty(); }},
    TaskIndicator{
        "PMI_SIZE", "PMI_RANK",
        "PMI_FD is not an open socket. A program between the launcher and this one must pass that descriptor on"},
    TaskIndicator{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
                  "PMIX_NAMESPACE is not set. A program between mpirun and this one must pass the PMIX_ variables on"},
    TaskIndicator{
        "SLURM_STEP_NUM_TASKS", "SLURM_PROCID",
        "srun has given the tasks no way to find each other. Use srun --mpi=pmix or srun --mpi=pmi2, or Starling's "
        "mpiexec inside the allocation"},
};

/// Starling's mpiexec sets some of the indicators too, for programs that look for them.
bool set_by_mpiexec(const TaskIndicator& indicator) {
  return std::ranges::count(size_variables, indicator.variable) > 0 &&
         text_in(indicator.variable) == text_in(size_variable) &&
         text_in(indicator.rank_variable) == text_in(rank_variable);
}

/// A task count of one is ignored, because it may be left over from an outer launcher.
const TaskIndicator* find_indicator() {
  for (const TaskIndicator& indicator : indicators) {
    if (set_by_mpiexec(indicator) || !indicator.applies()) continue;
    if (!text_in(indicator.variable).empty() && number_in(indicator.variable) != 1) return &indicator;
  }
  return nullptr;
}

/// The only task of a job uses neither protocol, so a shell that is such a task can run many programs. The count must
/// come from the launcher that serves the protocol, because Slurm's count may be that of another launcher's daemons.
bool is_lone_task(bool pmi, std::string_view pmix_namespace) {
  if (pmi) return number_in("PMI_SIZE") == 1;
  if (pmix_namespace.empty()) return false;
  return number_in(pmix_namespace.starts_with("slurm.") ? "SLURM_STEP_NUM_TASKS" : "OMPI_COMM_WORLD_SIZE") == 1;
}

/// Hydra sets no PMI_JOBID, though it may start its proxies with srun.
bool served_by_slurm(bool pmi, std::string_view pmix_namespace) {
  if (!pmi) return pmix_namespace.starts_with("slurm.");
  return !text_in("SLURM_STEP_ID").empty() && !text_in("PMI_JOBID").empty();
}

/// The mark is made of variables that a rank's children inherit unchanged, but that a launcher started by the rank
/// would replace.
std::string mark_of_rank() {
  return base::format("starling-rank {:.90} {:.90}", text_in("PMIX_NAMESPACE"), text_in("PMI_PORT"));
}

}  // namespace

std::unique_ptr<Launcher> join_foreign(Job& job) {
  const std::optional<PmiSocket> pmi = PmiSocket::inherited();
  const std::string_view pmix = text_in("PMIX_NAMESPACE");
  const TaskIndicator* indicator = find_indicator();
  if (!pmi && pmix.empty() && !indicator) return nullptr;
  if (is_lone_task(pmi.has_value(), pmix)) return nullptr;
  if (descends_from_marked(mark_of_rank(), pmi ? pmi->creator : 0)) return nullptr;

  // The rank is set this early only so that the report of a failure to join can name it.
  job.rank = number_in(pmi ? "PMI_RANK" : pmix.empty() ? indicator->rank_variable : "PMIX_RANK").value_or(0);
  if (!pmi && pmix.empty()) {
    fail(ErrorClass::other, "this process is a task of a parallel job ({}={}), but {}. To run it on its own, unset {}",
         indicator->variable, text_in(indicator->variable), indicator->explanation, indicator->variable);
  }
  std::unique_ptr<ProcessManager> manager = pmi ? connect_pmi(*pmi) : connect_pmix();
  mark_this_process(mark_of_rank());
  const ProcessManager::Identity identity = manager->identity();
  job.rank = identity.rank;
  job.size = identity.size;
  job.application = identity.application;
  return std::make_unique<ForeignLauncher>(std::move(manager), served_by_slurm(pmi.has_value(), pmix));
}

}  // namespace starling::job
