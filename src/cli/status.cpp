#include "cli/status.hpp"

#include <poll.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/channel.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/mapping.hpp"
#include "base/system_file.hpp"
#include "job/status.hpp"

namespace starling::cli {
namespace {

using base::Channel;

/// A job answers within five seconds, whatever its ranks do.
constexpr std::chrono::seconds reply_timeout{8};

std::set<std::string> socket_names() {
  const std::string table = base::read_system_file("/proc/net/unix");
  const std::string opening = " @" + job::status_socket_prefix();
  std::set<std::string> names;
  for (std::string_view rest = table; !rest.empty();) {
    const std::string_view line = base::take_field(rest, '\n');
    if (const std::size_t at = line.find(opening); at != std::string_view::npos) names.emplace(line.substr(at + 2));
  }
  return names;
}

/// Returns a connection to each of the user's jobs, keyed by the process that serves it. A job has several sockets here
/// if its launcher has taken this host for several.
std::multimap<int, Channel> connect_to_jobs() {
  std::multimap<int, Channel> jobs;
  std::set<std::string> reached;
  for (const std::string& name : socket_names()) {
    const std::string job = name.substr(0, name.rfind('-'));
    if (reached.contains(job)) continue;
    try {
      Channel channel = Channel::connect(name);
      const std::optional<pid_t> process = channel.trusted_peer();
      if (!process) continue;
      jobs.emplace(*process, std::move(channel));
      reached.insert(job);
    } catch (const base::Error&) {
      continue;  // The job has ended since it was listed.
    }
  }
  return jobs;
}

/// Returns an empty string if the job has ended meanwhile.
std::string read_status(int process, const Channel& channel, base::Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - base::Clock::now());
  pollfd source{channel.descriptor(), POLLIN, 0};
  base::checked(::poll(&source, 1, std::max(0, static_cast<int>(left.count()))), "wait for a job");
  job::StatusReply reply;
  base::Descriptor file;
  const Channel::ReceiveResult result = channel.receive(reply, Channel::Wait::no, {&file, 1});
  if (result == Channel::ReceiveResult::closed) return {};
  if (result == Channel::ReceiveResult::nothing_yet)
    return base::format("job {0}: no answer. Process {0}, or another that supervises the job, is stopped or busy\n",
                        process);
  const base::Mapping text(file, reply.size);
  return base::format("job {}: {}", process, std::string_view(static_cast<const char*>(text.address()), reply.size));
}

}  // namespace

std::string status_of_jobs(std::optional<int> only) {
  const base::Clock::time_point deadline = base::Clock::now() + reply_timeout;
  std::string text;
  for (const auto& [process, channel] : connect_to_jobs()) {
    if (only.value_or(process) == process) text += read_status(process, channel, deadline);
  }
  if (text.empty() && only) fail(ErrorClass::arg, "you have no job {} on this host", *only);
  return text.empty() ? "You have no job on this host.\n" : text;
}

}  // namespace starling::cli
