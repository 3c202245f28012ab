#include "cli/doctor/agent.hpp"

#include <sys/resource.h>

#include <thread>

#include "base/error.hpp"
#include "cli/doctor/inspection.hpp"
#include "cli/doctor/working_folder.hpp"
#include "job/cpus.hpp"

namespace starling::cli::doctor {
namespace {

/// Each rank has a slot of this many bytes in the host's shared file, for a line of JSON. Only probes run the engine,
/// so the file has no other use. Bytes that have not been written read as zeros, which JSON never holds.
constexpr off_t slot_size = 64 << 10;

/// `ulimit -f` bounds the shared file too. A limit this low keeps the probes from starting, and they say so.
bool may_write_slot(int index) {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return static_cast<rlim_t>((index + 1) * slot_size) <= limit.rlim_cur;
}

RankFacts describe_rank(const job::Job& job) { return {job.rank, job::allowed_cpus(), Probe().open_network(job)}; }

std::optional<RankFacts> await_neighbour(const job::Job& job, int index, Deadline deadline) {
  do {
    std::string slot(slot_size, '\0');
    base::checked(::pread(job.memory.get(), slot.data(), slot.size(), index * slot_size), "read another rank's facts");
    slot.resize(std::min(slot.find('\0'), slot.size()));
    if (slot.ends_with('\n')) return Json::parse(slot).get<RankFacts>();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  } while (base::Clock::now() < deadline);
  return std::nullopt;
}

}  // namespace

void report_to_leader(const job::Job& job) {
  const job::Process self{job.rank};
  const std::string line = encoded(describe_rank(job)) + '\n';
  const int index = job.hosts.neighbours(self)->rank_of(self).value_or(0);
  if (!may_write_slot(index)) return;
  base::checked(
      ::pwrite(job.memory.get(), line.data(), std::min<std::size_t>(line.size(), slot_size), index * slot_size),
      "write this rank's facts");
}

HostFacts describe_host(const job::Job& job, const std::string& marker) {
  HostFacts host = inspect_host();
  host.folder = inspect_folder(marker);
  host.rank_count = job.hosts.neighbours(job::Process{job.rank})->size();
  const Deadline deadline = after(local_step_limit + Seconds(5));
  host.ranks.push_back(describe_rank(job));
  host.gpus = Probe().describe_gpus();
  for (int index = 1; index < host.rank_count && may_write_slot(index); ++index) {
    if (std::optional<RankFacts> rank = await_neighbour(job, index, deadline)) host.ranks.push_back(std::move(*rank));
  }
  return host;
}

Json Agent::answer(const Json& request) {
  if (request.at("do") == "describe") return describe_host(job_, request.at("marker"));
  if (request.at("do") == "test" && probe_) return probe_->test_link(request.at("peer"), request.at("card"), timeout_);
  const NetworkFacts network = probe_.emplace().open_network(job_);
  return {{"card", probe_->card()}, {"error", network.error}};
}

void Agent::serve(Connection& rank_zero) {
  for (Json request; !(request = rank_zero.receive(Deadline::max())).is_null();) rank_zero.send(answer(request));
}

}  // namespace starling::cli::doctor
