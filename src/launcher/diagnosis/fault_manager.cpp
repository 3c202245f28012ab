#include "launcher/diagnosis/fault_manager.hpp"

#include "base/text.hpp"
#include "launcher/daemons/lease_terms.hpp"
#include "launcher/events/notice_message.hpp"

namespace starling::launcher {
namespace {

using Kind = TreeMessage::Kind;

}  // namespace

/// A complaint waits for twice the timeout, by when a host that was lost as the link broke has been given up.
FaultManager::FaultManager(const JobDescription& description, Subtree& root, FailureTracker& failures,
                           job::Supervisor& supervisor)
    : rank_map_(description.rank_map),
      root_(root),
      failures_(failures),
      supervisor_(supervisor),
      clock_(LeaseTerms(description.plan).tick),
      notices_(description.job_id, description.plan.size(), 2 * description.plan.host_timeout()) {}

void FaultManager::handle(const TreeMessage& message) {
  const job::ProcessName process = notices_.log().name_of(message.subject, message.value);
  if (message.kind == Kind::claimed) {
    if (message.value > notices_.round()) supervisor_.ranks().round_begun();
    notices_.round_begun(message.value);
  } else if (message.kind == Kind::ended) {
    failures_.ended(message.subject);
    notices_.publish({process, message.detail != 0 ? job::Fate::finalized : job::Fate::failed});
  } else if (message.kind == Kind::exited && !failures_.aborting()) {
    notices_.gone(message.subject, message.detail);
  } else if (message.kind == Kind::unreachable) {
    std::string_view bytes = message.bytes;
    const job::ProcessName about = take_name(bytes);
    // No launcher can vouch for an unrelated process. Every rank shuts it out once it has the notice.
    if (message.detail != 0) notices_.publish({about, job::Fate::failed});
    notices_.complain({process, about, std::string(bytes)}, clock_.now());
  } else if (message.kind == Kind::notices) {
    for (const job::Notice& notice : notices_in(message)) notices_.publish(notice);
  } else if (message.kind == Kind::host_lost) {
    handle_lost_host(message.subject, message.bytes);
  }
  supervisor_.set_notice_count(notices_.log().count());
}

void FaultManager::watch(PollSet& poll_set) const {
  if (const std::optional<RunningClock::Time> time = notices_.next_judgement()) clock_.watch(poll_set, *time);
}

void FaultManager::serve() {
  spread_notices();
  judge_complaints();
}

void FaultManager::handle_lost_host(int host, std::string_view cause) {
  const std::vector<int> ranks = rank_map_.ranks_on(host);
  for (const int rank : ranks) {
    if (!failures_.aborting()) notices_.gone(rank, 0);
  }
  spread_notices();
  for (const int rank : ranks) supervisor_.ranks().exited(rank);
  failures_.host_lost(ranks, base::format("host {}: {}", rank_map_.hosts[host], cause));
}

void FaultManager::spread_notices() {
  const std::vector<job::Notice> notices = notices_.take_new();
  if (notices.empty()) return;
  root_.send_down(notices_message(notices));
  supervisor_.set_notice_count(notices_.log().count());
  for (const job::Notice& notice : notices) {
    if (notices_.log().round_of(notice.process) != notices_.round()) continue;
    supervisor_.ranks().ended(static_cast<int>(notice.process.rank), notice.fate);
  }
}

/// Nothing says which end of a broken link is at fault, so neither is sacrificed.
void FaultManager::judge_complaints() {
  while (const std::optional<NoticePublisher::Complaint> complaint = notices_.take_upheld(clock_.now())) {
    const bool own_job = notices_.log().round_of(complaint->about).has_value();
    if (own_job && !failures_.in_mpi(static_cast<int>(complaint->about.rank))) continue;  // It has closed its links.
    failures_.failed(
        1,
        base::format("rank {} cannot reach rank {}{}, although both are alive, so the job cannot go on: {}",
                     complaint->from.rank, complaint->about.rank, own_job ? "" : " of another job", complaint->cause));
  }
}

}  // namespace starling::launcher
