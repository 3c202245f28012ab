#include "launcher/family/spawned_job.hpp"

#include <sys/wait.h>

#include <csignal>

#include "base/channel.hpp"
#include "job/installation.hpp"
#include "launcher/family/first_mpiexec.hpp"

namespace starling::launcher {

SpawnedJob::SpawnedJob(const JobDescription& description, std::pair<base::Descriptor, base::Descriptor> sockets)
    : rank_map_(description.rank_map),
      link_(DaemonLink::End::upper, duplicate(sockets.first.get()), duplicate(sockets.first.get())),
      other_end_(std::move(sockets.second)) {}

SpawnedJob::SpawnedJob(const JobDescription& description, int number, const job::InheritedState& inherited_state,
                       std::deque<OutputCollector>& collectors, int source)
    : SpawnedJob(description, base::make_stream_pair()) {
  link_.send({TreeMessage::Kind::description, number, 0, 0, encode(description)});
  std::vector<StdioPipe> pipes(collectors.size());
  for (StdioPipe& pipe : pipes) pipe = make_output_pipe({});
  job::Program program;
  program.command = {job::prefix() + "/bin/mpiexec", std::string(spawned_job_option)};
  process_ = job::Starter(program, inherited_state)
                 .start({other_end_.get(), pipes.front().writing.get(), pipes.back().writing.get()}, {});
  other_end_ = {};
  for (std::size_t stream = 0; StdioPipe & pipe : pipes) collectors[stream++].attach(source, std::move(pipe.reading));
}

SpawnedJob::~SpawnedJob() {
  if (process_ == 0) return;
  send_signal(SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

void SpawnedJob::send_signal(int signal) const {
  // If SIGCHLD is ignored, a child that has exited is gone at once, and its id may be another process's.
  siginfo_t state{};
  if (::waitid(P_PID, process_, &state, WEXITED | WNOHANG | WNOWAIT) == 0) ::kill(process_, signal);
}

const std::string& SpawnedJob::host_of(int rank) const {
  return rank_map_.hosts[job::HostMap(rank_map_.runs).host_of(job::Process{rank})];
}

}  // namespace starling::launcher
