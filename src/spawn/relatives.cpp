#include "spawn/relatives.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/system_file.hpp"
#include "job/environment.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "job/protocol.hpp"
#include "job/spawn_request.hpp"
#include "spawn/port_name.hpp"

namespace starling::spawn {
namespace {

std::string working_folder() {
  const std::unique_ptr<char, void (*)(void*)> path(::get_current_dir_name(), std::free);
  if (!path) base::fail_system("name the working folder");
  return path.get();
}

/// umask(2) cannot read the mask without changing it under the other threads.
int file_mask() {
  constexpr std::string_view label = "\nUmask:\t";
  constexpr int octal = 8;
  constexpr int private_mask = 077;
  const std::string status = base::read_system_file("/proc/self/status");
  const std::size_t start = status.find(label);
  if (start == std::string::npos) return private_mask;
  return static_cast<int>(std::strtol(&status[start + label.size()], nullptr, octal));
}

}  // namespace

RelativeLauncher::RelativeLauncher(std::uint64_t job, std::vector<std::string> arguments,
                                   std::vector<std::string> environment)
    : job_(job), next_notice_(job::notice_count()) {
  job::request_spawn({job, std::move(arguments), std::move(environment), working_folder(), file_mask()});
}

void RelativeLauncher::require_running() {
  while (next_notice_ < job::notice_count()) {
    const job::ProcessName ended = job::notice(next_notice_++).process;
    if (ended.job == job_) {
      fail(ErrorClass::spawn, "rank {} of the new job did not start, or ended before it had met its parents",
           ended.rank);
    }
  }
}

/// A spawned job has its parents' answer, in the addresses of the port that they opened for it.
bool family_may_span_hosts() {
  const job::Job& job = job::current();
  if (!job.hosts.single_host()) return true;
  if (!job.spawned) return false;
  const std::optional<transport::tcp::Card> card = parse_port_name(job::text_in(job::parent_port_variable));
  return !card || card->list_addresses() != std::vector{transport::IpAddress::loopback()};
}

void abandon_own_job(const base::Error& cause) {
  const ErrorClass kind = cause.error_class();
  // A port that leads nowhere usually means that the root has died, but may mean that a network is out of order.
  if (kind != ErrorClass::proc_failed && kind != ErrorClass::revoked) {
    std::fprintf(stderr, "starling: rank %d of a spawned job cannot meet its parents: %s\n", job::current().rank,
                 cause.what());
  }
  job::cancel_spawn(job::current().id);
  while (true) ::pause();
}

}  // namespace starling::spawn
