#include "cli/doctor/command.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "base/mapping.hpp"
#include "base/resource_limits.hpp"
#include "cli/doctor/analysis/sections.hpp"
#include "cli/doctor/coordinator.hpp"
#include "job/environment.hpp"

namespace starling::cli::doctor {
namespace {

void print_now(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  base::checked(std::fflush(stdout), "write to standard output");
}

/// A failure is only printed, and returned as false, so that it does not cost the user the rest of the run.
bool write_bug_report(const std::string& path, const Survey& survey, bool finished) {
  if (path.empty()) return true;
  const Json report{
      {"finished", finished}, {"findings", judge(survey)}, {"hosts", survey.hosts}, {"links", survey.links}};
  const std::string text = encoded(report, 1) + '\n';
  if (FILE* file = std::fopen(path.c_str(), "we")) {
    const bool written = std::fputs(text.c_str(), file) >= 0;
    if (std::fclose(file) == 0 && written) return true;
  }
  const std::string cause = base::describe_errno(errno);
  std::fprintf(stderr, "starling: cannot write %s: %s\n", base::printable(path).c_str(), cause.c_str());
  return false;
}

bool coordinate(const job::Job& job, const Options& options) {
  Coordinator coordinator(job, Seconds(options.timeout));
  const Survey& survey = coordinator.survey();
  coordinator.describe_hosts();
  // What is known so far is given at once, in case a link brings a host down.
  print_now(hosts_section(survey.hosts) + '\n');
  const bool writable = write_bug_report(options.output, survey, false);

  coordinator.test_links(options.all_pairs);
  const std::vector<Finding> findings = judge(survey);
  print_now(links_section(survey) + '\n' + findings_section(findings));
  const bool written = writable && write_bug_report(options.output, survey, true);
  return written && std::ranges::count(findings, Severity::fault, &Finding::severity) == 0;
}

/// For a host that rank 0 will not hear from.
void describe_alone(const job::Job& job, std::string_view why) {
  const HostFacts host = describe_host(job, "");
  print_now(base::format("{}  This host is on its own: {}\n\n", hosts_section({host}), base::printable(why)));
}

void follow(const job::Job& job, Seconds timeout) {
  Connection rank_zero;
  try {
    rank_zero = connect_to_rank_zero(job, timeout);
  } catch (const base::Error& error) {
    return describe_alone(job, error.what());
  }
  Agent(job, timeout).serve(rank_zero);
}

/// The tasks cannot find one another, so one of each host describes it, if the launcher says which that is.
void describe_without_job() {
  for (const char* variable : {"SLURM_LOCALID", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK"}) {
    if (job::number_in(variable) > 0) return;
  }
  job::Job alone;
  alone.memory = base::make_memory_file("starling");
  describe_alone(alone, "it cannot join the job");
}

const job::Job& join_job() {
  try {
    return job::current();
  } catch (const base::Error&) {
    describe_without_job();
    throw;
  }
}

}  // namespace

bool run(const Options& options) {
  // A low `ulimit -f` is to be reported, and must not kill the doctor.
  std::signal(SIGXFSZ, SIG_IGN);
  const job::Job& job = join_job();
  const job::Process self{job.rank};
  job::report_initialized();
  // Only rank 0 fails for a finding, since a launcher may end the job as soon as any rank does.
  bool healthy = true;
  if (job.rank == 0) {
    healthy = coordinate(job, options);
  } else if (job.hosts.neighbours(self)->rank_of(self) == 0) {
    follow(job, Seconds(options.timeout));
  } else {
    stay_off_control_network();
    report_to_leader(job);
  }
  job::report_finalized();
  return healthy;
}

}  // namespace starling::cli::doctor
