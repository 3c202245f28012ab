#include "job/recordings.hpp"

#include <unistd.h>

#include <thread>

#include "job/membership.hpp"
#include "job/source_lines.hpp"
#include "recording/collector.hpp"

namespace starling::job {
namespace {

constinit std::atomic<const base::Descriptor*> deposited = nullptr;
constinit pid_t depositor = 0;

}  // namespace

void deposit_recording(const base::Descriptor& file) {
  depositor = ::getpid();
  deposited = &file;
  if (const std::optional<base::Channel>& channel = membership().supervisor.channel) {
    channel->send(RankMessage{.kind = RankMessage::Kind::recording}, base::Channel::Wait::yes, {&file, 1});
  }
}

void save_recordings() {
  const base::Descriptor* file = deposited;
  if (!file || depositor != ::getpid()) return;
  if (!supervised()) {
    recording::Collector collector(1);
    collector.add(recording::snapshot(*file));
    for (const std::string& remark : collector.write(find_source_lines)) print_message(remark);
    return;
  }
  const SupervisorConnection& supervisor = membership().supervisor;
  if (!supervisor.send({.kind = RankMessage::Kind::recordings_wanted})) return;
  const auto deadline = base::Clock::now() + time_for_recordings;
  while (!supervisor.recordings_written && !supervisor.closed && base::Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    take_supervisor_requests();
  }
}

}  // namespace starling::job
