#include "launcher/family/spawned_description.hpp"

#include "launcher/options/command_line.hpp"

namespace starling::launcher {
namespace {

/// The request's paths, and its "localhost", are meant as the asking rank sees them.
void resolve_named_hosts(Application& application, const std::string& folder, const std::string& asking_host) {
  if (const std::string path = std::exchange(application.hostfile, {}); !path.empty()) {
    application.hosts = read_hostfile(path.starts_with('/') ? path : folder + '/' + path);
  }
  for (HostSlots& entry : application.hosts) {
    if (entry.host == "localhost") entry.host = asking_host;
  }
}

}  // namespace

JobDescription describe_spawned_job(const job::SpawnRequest& request, const std::string& asking_host,
                                    const JobDescription& first_job, Slots& slots, HeldSlots& held) {
  const std::vector<std::string_view> words(request.arguments.begin(), request.arguments.end());
  Plan plan = parse_command_line(words).plan;
  if (plan.applications.empty()) fail(ErrorClass::arg, "no program is named");
  for (Application& application : plan.applications) {
    resolve_named_hosts(application, request.folder, asking_host);
    const bool names_hosts = !application.hosts.empty();
    for (int rank = 0; rank < application.ranks; ++rank) {
      const std::optional<int> slot = held.emplace_back(names_hosts ? std::nullopt : slots.take());
      plan.slots.push_back(slot ? slots.place_of(*slot) : MachineSlot{});
      if (!first_job.plan.rank_cpus.empty())
        plan.rank_cpus.push_back(slot ? first_job.plan.rank_cpus[*slot] : CpuList{});
      if (!names_hosts) application.hosts.push_back({slot ? slots.host_of(*slot) : asking_host});
    }
  }
  if (!plan.remote_shell.replaces_scheduler || first_job.plan.remote_shell.replaces_scheduler) {
    plan.remote_shell = first_job.plan.remote_shell;
  }
  plan.interfaces = first_job.plan.interfaces;
  plan.fault_tolerance = first_job.plan.fault_tolerance;
  plan.host_timeout_seconds = first_job.plan.host_timeout_seconds;

  JobDescription description = describe_job(std::move(plan));
  description.plan.policy = first_job.plan.policy;  // It is set last, since it must choose the CPUs but not the hosts.
  description.job_id = request.job - 1;             // The id is that of the first round.
  description.plan.cpus_variable = first_job.plan.cpus_variable;
  description.destinations = first_job.destinations;
  description.family = first_job.family;
  description.context.environment = request.environment;
  description.context.folder = request.folder;
  description.context.file_mask = request.file_mask;
  // A description is valid only with these, which the job's own mpiexec fills in once its job step has started.
  if (description.scheduler == Scheduler::slurm) description.invitations.resize(description.rank_map.hosts.size());
  return description;
}

}  // namespace starling::launcher
