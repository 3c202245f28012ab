#include "launcher/family/family.hpp"

#include <algorithm>
#include <csignal>

#include "base/system_file.hpp"
#include "launcher/events/notice_message.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

}  // namespace

Family::Family(const JobDescription& first_job, const job::InheritedState& inherited_state)
    : first_job_(first_job), inherited_state_(inherited_state), slots_(first_job.rank_map) {}

void Family::observe(const TreeMessage& message) {
  if (message.kind == Kind::host_lost) {
    slots_.host_lost(first_job_.rank_map.hosts[message.subject]);
  } else if (message.kind == Kind::spawn || message.kind == Kind::cancel_spawn) {
    requests_.push_back({message, slots_.host_of(message.subject)});
  }
}

void Family::send_down(const TreeMessage& message) {
  if (message.kind == Kind::output_credit) return collectors_[message.value].add_credit(message.detail);
  if (message.kind == Kind::start) return slots_.host_started(message.subject, {message.detail, message.value});
  if (message.kind == Kind::notices) {
    for (const job::Notice& notice : notices_in(message)) record(notice);
  }
  ending_ |= message.kind == Kind::terminate;
  const bool status_query = message.kind == Kind::query && message.detail != 0;
  for (Member& member : members_) {
    if (status_query) member.status.reset();
    if (message.kind == Kind::signal || message.kind == Kind::terminate || status_query ||
        (message.kind == Kind::notices && member.started)) {
      member.job->link().send(message);
    } else if (message.kind == Kind::pause || message.kind == Kind::resume) {
      member.job->send_signal(message.kind == Kind::pause ? SIGTSTP : SIGCONT);
    } else if (message.kind == Kind::kill) {
      member.job->send_signal(SIGKILL);
    }
  }
}

bool Family::owe_status() const {
  return std::ranges::any_of(members_, [](const Member& member) { return !member.status; });
}

std::string Family::exchange_status(const std::string& /*own*/) {
  std::string text;
  for (const Member& member : members_) {
    const std::string status = member.status.value_or("its mpiexec is stopped or busy\n");
    if (!status.empty()) text += base::format("spawned job {}: {}", member.number, status);
  }
  return text;
}

void Family::watch(PollSet& poll_set) const {
  if (!requests_.empty()) poll_set.until(base::Clock::now());
  for (const Member& member : members_) member.job->link().watch(poll_set);
  for (const OutputCollector& collector : collectors_) collector.watch(poll_set);
}

void Family::serve(const PollSet& poll_set) {
  const std::vector<RankRequest> requests = std::exchange(requests_, {});
  for (OutputCollector& collector : collectors_) collector.serve(poll_set);
  for (auto member = members_.begin(); member != members_.end();) {
    DaemonLink& link = member->job->link();
    link.serve(poll_set);
    while (const std::optional<TreeMessage> message = link.receive()) handle(*member, *message);
    if (link.closed()) bury(*member);
    member = member->job ? std::next(member) : members_.erase(member);
  }
  for (const auto& [message, host] : requests) {
    if (message.kind == Kind::cancel_spawn) {
      cancel(base::parse_number<std::uint64_t>(message.bytes).value_or(0));
    } else if (!ending_) {
      start(job::SpawnRequest::decode(message.bytes), host);
    }
  }
}

void Family::start(const job::SpawnRequest& request, const std::string& asking_host) {
  while (collectors_.size() < first_job_.destinations.size()) {
    collectors_.emplace_back(static_cast<int>(collectors_.size()), upward_);
  }
  Member member{request.job, ++last_number_};
  try {
    const JobDescription description = describe_spawned_job(request, asking_host, first_job_, slots_, member.slots);
    member.job =
        std::make_unique<SpawnedJob>(description, member.number, inherited_state_, collectors_, source_of(member));
    members_.push_back(std::move(member));
  } catch (const base::Error& error) {
    upward_.push_back({Kind::output, source_of(member), static_cast<int>(collectors_.size()) - 1, 0,
                       base::format("starling: spawned job {}: {}\n", member.number, error.what())});
    release_slots(member);
    upward_.push_back(notices_message(std::vector<job::Notice>{{{member.id, 0}, job::Fate::failed}}));
  }
}

/// The slots are free at once, since the parents may well try again before the job has gone.
void Family::cancel(std::uint64_t id) {
  if (id == first_job_.job_id + 1) {  // A job that tolerates no failure has spawned this one.
    upward_.push_back({.kind = Kind::failed, .value = 1, .bytes = "the job has not met the ranks that spawned it"});
  }
  Member* member = find(id);
  if (!member || std::exchange(member->cancelled, true)) return;
  member->job->link().send({Kind::terminate, 0, SIGTERM});
  release_slots(*member);
}

void Family::handle(Member& member, const TreeMessage& message) {
  if (message.kind == Kind::prepared) {
    member.started = true;
    member.job->link().send(notices_message(notices_));
  } else if (message.kind == Kind::notices || (message.kind == Kind::finished && !member.cancelled)) {
    upward_.push_back(message);
  } else if (message.kind == Kind::status) {
    member.status = message.bytes;
  } else if (message.kind == Kind::host_lost) {
    slots_.host_lost(message.bytes);
  } else if (message.kind == Kind::spawn || message.kind == Kind::cancel_spawn) {
    requests_.push_back({message, member.job->host_of(message.subject)});
  } else if (message.kind == Kind::failed && !member.cancelled) {
    ending_ = true;
    upward_.push_back({.kind = Kind::failed,
                       .value = message.value,
                       .bytes = base::format("spawned job {} has failed, so the others are ended too", member.number)});
  }
}

/// A spawned rank gives its slot back however it ends.
void Family::record(const job::Notice& notice) {
  notices_.push_back(notice);
  const auto [id, rank] = notice.process;
  if (id == first_job_.job_id + 1) {
    if (notice.fate == job::Fate::failed) slots_.vacate(static_cast<int>(rank));
  } else if (Member* member = find(id)) {
    if (const std::optional<int> slot = std::exchange(member->slots.at(rank), std::nullopt)) slots_.vacate(*slot);
  }
}

void Family::release_slots(Member& member) {
  for (std::optional<int>& held : member.slots) {
    if (const std::optional<int> slot = std::exchange(held, std::nullopt)) slots_.vacate(*slot);
  }
}

void Family::bury(Member& member) {
  member.job.reset();
  for (OutputCollector& collector : collectors_) collector.catch_up(source_of(member));
  // A job that could not start may have been given a slot on a host that has gone unnoticed. Its slots are not reused.
  if (member.started) release_slots(member);
  if (ending_) return;
  // The ranks that have no notice yet have died with their mpiexec, or were never started.
  std::vector<job::Notice> notices;
  notices.reserve(member.slots.size());
  for (int rank = 0; rank < std::ssize(member.slots); ++rank) notices.push_back({{member.id, rank}, job::Fate::failed});
  upward_.push_back(notices_message(notices));
}

Family::Member* Family::find(std::uint64_t id) {
  const auto member = std::ranges::find(members_, id, &Member::id);
  return member == members_.end() ? nullptr : &*member;
}

}  // namespace starling::launcher
