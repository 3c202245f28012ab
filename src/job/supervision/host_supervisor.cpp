#include "job/supervision/host_supervisor.hpp"

#include <algorithm>

#include "base/host_name.hpp"
#include "base/system_file.hpp"
#include "job/recordings.hpp"

namespace starling::job {
namespace {

std::vector<int> ranks_of(const HostSupervisor::Connections& connections) {
  std::vector<int> ranks;
  ranks.reserve(connections.ranks.size());
  for (const auto& [rank, channel] : connections.ranks) ranks.push_back(rank);
  return ranks;
}

std::vector<std::string> own_command() {
  const std::string line = base::read_system_file("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string_view rest = line; !rest.empty();) words.emplace_back(base::take_field(rest, '\0'));
  return words;
}

}  // namespace

HostSupervisor::HostSupervisor(const Job& job, Connections connections)
    : job_size_(job.size),
      links_(std::move(connections.links)),
      supervisor_(*this, job.size, ranks_of(connections), links_.has_parent()) {
  for (auto& [rank, channel] : connections.ranks) {
    const pid_t process = channel.trusted_peer().value_or(0);
    ranks_.emplace(rank, LocalRank{std::move(channel), process});
  }
  if (!ranks_.empty()) status_server_.emplace(job.id);
}

bool HostSupervisor::any_using_mpi() const {
  return links_.any_subtree_in_use() ||
         std::ranges::any_of(ranks_, [](const auto& entry) { return entry.second.using_mpi; });
}

void HostSupervisor::watch(PollSet& poll_set) const {
  for (const auto& [rank, local] : ranks_) poll_set.for_input(local.channel.descriptor());
  links_.watch(poll_set);
  inspector_.watch(poll_set);
  if (status_server_) status_server_->watch(poll_set);
  poll_set.until(supervisor_.deadline());
}

void HostSupervisor::serve(const PollSet& poll_set) {
  for (auto entry = ranks_.begin(); entry != ranks_.end();) {
    auto& [rank, local] = *entry;
    if (!poll_set.ready(local.channel.descriptor()) || read_messages(rank, local)) {
      ++entry;
      continue;
    }
    if (local.using_mpi) note_death(rank);
    send_recording(local);
    supervisor_.ranks().exited(rank);
    entry = ranks_.erase(entry);
  }
  if (const std::optional<int> rank = links_.serve(poll_set, supervisor_)) note_death(*rank);
  for (const auto& [rank, text] : inspector_.serve(poll_set)) supervisor_.ranks().inspected(rank, text);
  if (status_server_ && status_server_->serve(poll_set)) supervisor_.ask_for_status();
  supervisor_.advance(base::Clock::now());
  links_.report_subtree(any_using_mpi());
}

/// The ranks that wait for a dead one are not deadlocked.
void HostSupervisor::note_death(int rank) {
  if (!dead_rank_) dead_rank_ = rank;
  supervisor_.stop_detecting();
}

bool HostSupervisor::ask_for_recordings() {
  supervisor_.ask_for_recordings();
  supervisor_.advance(base::Clock::now());
  return recordings_written_;
}

void HostSupervisor::send_recording(LocalRank& local) {
  if (const base::Descriptor file = std::move(local.recording)) {
    std::string snapshot = recording::snapshot(file, largest_snapshot);
    has_unwritten_recording_ |= snapshot.size() > sizeof(recording::Header::Identity);
    supervisor_.add_recording(std::move(snapshot));
  }
}

bool HostSupervisor::read_messages(int rank, LocalRank& local) {
  using Result = base::Channel::ReceiveResult;
  for (RankMessage message;;) {
    base::Descriptor file;
    const Result result = local.channel.receive(message, base::Channel::Wait::no, {&file, 1});
    if (result != Result::message) return result == Result::nothing_yet;
    if (!inspector_.observe(rank, message)) handle(rank, local, message, std::move(file));
  }
}

void HostSupervisor::handle(int rank, LocalRank& local, const RankMessage& message, base::Descriptor file) {
  const RankMessage::Kind kind = message.kind;
  if (kind == RankMessage::Kind::initialized) {
    local.using_mpi = true;
    supervisor_.ranks().initialized(rank, local.process, base::host_name());
  } else if (kind == RankMessage::Kind::finalized) {
    local.using_mpi = false;
  } else if (const std::optional<ReportedState> reported = message.rank_state()) {
    supervisor_.ranks().state_reported(rank, reported->state, reported->report);
  } else if (kind == RankMessage::Kind::finding) {
    supervisor_.add_finding(rank, message.payload().value_or(""));
  } else if (kind == RankMessage::Kind::checked) {
    supervisor_.add_checked();
  } else if (kind == RankMessage::Kind::recording) {
    local.recording = std::move(file);
    has_recordings_ = true;
  } else if (kind == RankMessage::Kind::recordings_wanted) {
    supervisor_.ask_for_recordings();
  }
}

/// A rank whose socket is full has not been reading, and is skipped.
void HostSupervisor::send_to_ranks(SupervisorMessage::Kind kind) const {
  for (const auto& [rank, local] : ranks_) local.channel.send(SupervisorMessage{kind}, base::Channel::Wait::no);
}

void HostSupervisor::send_down(const LinkMessage& message) {
  links_.send(TreeLinks::Peer::child, message);
  if (message.kind == LinkMessage::Kind::release_sends) {
    send_to_ranks(SupervisorMessage::Kind::release_sends);
  } else if (message.kind == LinkMessage::Kind::recording_query) {
    for (auto& [rank, local] : ranks_) send_recording(local);
  } else if (message.kind == LinkMessage::Kind::recordings_written) {
    recordings_written_ = true;
    send_to_ranks(SupervisorMessage::Kind::recordings_written);
  } else if (message.kind != LinkMessage::Kind::status) {
    send_query(message);
  } else if (status_server_) {
    status_server_->answer(status_heading(job_size_, started_, own_command()) + message.bytes);
  }
}

void HostSupervisor::send_query(const LinkMessage& query) {
  using Phase = RankInspector::Subject::Phase;
  std::vector<RankInspector::Subject> subjects;
  for (const auto& [rank, local] : ranks_) {
    subjects.push_back({rank, local.process, local.using_mpi ? Phase::using_mpi : Phase::after_mpi});
    if (!local.using_mpi) continue;
    local.channel.send(SupervisorMessage{SupervisorMessage::Kind::query, query.value}, base::Channel::Wait::no);
  }
  if (query.kind == LinkMessage::Kind::status_query) inspector_.begin(subjects);
}

}  // namespace starling::job
