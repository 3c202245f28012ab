// The part of PmiServer that only a job which tolerates failures uses.
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "launcher/daemons/pmi_server.hpp"
#include "launcher/events/notice_message.hpp"

namespace starling::launcher {
namespace {

/// How long a killed process is waited for when the host is giving up. By then it runs none of its own code.
constexpr std::chrono::milliseconds dying_time{100};

bool has_unread_message(const base::Channel& channel) {
  int bytes = 0;
  return ::ioctl(channel.descriptor(), SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

}  // namespace

/// Returns false if the process has already gone.
bool PmiServer::watch_claimant(int rank, const RankConnection& connection) {
  RankEntry& entry = ranks_.at(rank);
  if (entry.round > 1) upward_.push_back({TreeMessage::Kind::claimed, rank, entry.round});
  const Claimant& claimant = entry.claimant.emplace(Claimant{ProcessHandle(connection.process), connection.process});
  if (claimant.handle) poller_.add(claimant.handle.descriptor(), ~rank);
  return static_cast<bool>(claimant.handle);
}

/// Returns true if the message needs nothing more.
bool PmiServer::note_for_claimant(const job::RankMessage& message, int rank, Claimant& claimant) {
  using Sent = job::RankMessage::Kind;
  const Sent kind = message.kind;
  if (kind == Sent::initialized || kind == Sent::finalized) claimant.finalized = kind == Sent::finalized;
  claimant.world |= kind == Sent::initialized && message.value == 0;
  claimant.aborted |= kind == Sent::abort;
  claimant.leaving |= kind == Sent::leaving;
  if (kind != Sent::unreachable) return kind == Sent::leaving;

  job::UnreachableProcess process;
  const int size = message.value;
  if (std::cmp_less(size, sizeof process) || std::cmp_greater(size, message.bytes.size())) return false;
  std::memcpy(&process, message.bytes.data(), sizeof process);
  TreeMessage complaint{TreeMessage::Kind::unreachable, rank, ranks_.at(rank).round, process.unrelated != 0 ? 1 : 0};
  put_name(complaint.bytes, {process.job, process.rank});
  complaint.bytes.append(message.bytes.data() + sizeof process, size - sizeof process);
  upward_.push_back(std::move(complaint));
  return true;
}

/// A process that has finalised may well live on as another program. Any other is almost always exiting already.
void PmiServer::claimant_disconnected(int rank, const Claimant& claimant) {
  if (claimant.finalized || !claimant.handle) return declare_end(rank);
  claimant.handle.kill();
  if (claimant.handle.has_exited()) declare_end(rank);
}

void PmiServer::check_claimant(int rank) {
  const RankEntry& entry = ranks_.at(rank);
  if (!entry.claimant || !entry.claimant->handle.has_exited()) return;
  if (entry.connection) read_connection(*entry.connection);
  if (entry.connection) disconnect(*entry.connection);  // A child of the process holds the socket.
  declare_end(rank);
}

void PmiServer::declare_end(int rank) {
  RankEntry& entry = ranks_.at(rank);
  const std::optional<Claimant> claimant = std::exchange(entry.claimant, std::nullopt);
  if (!claimant || !notices_) return;
  if (claimant->handle) poller_.remove(claimant->handle.descriptor());
  // An abort ends the job, so the others are not to begin a recovery.
  if (claimant->aborted) return;

  // A process that dies between two sessions has failed, since the others may need it for the next.
  const bool finalized = claimant->finalized && (claimant->world || claimant->leaving);
  add_notices(std::array{
      job::Notice{notices_->name_of(rank, entry.round), finalized ? job::Fate::finalized : job::Fate::failed}});
  upward_.push_back({TreeMessage::Kind::ended, rank, entry.round, finalized ? 1 : 0});
  // The subreaper's own child has an exit status to come, which says more.
  if (std::exchange(entry.in_mpi, false) && claimant->process != entry.child) {
    upward_.push_back({TreeMessage::Kind::disconnected, rank});
  }
}

void PmiServer::add_notices(std::span<const job::Notice> notices) {
  if (!notices_) return;
  bool any_new = false;
  for (const job::Notice& notice : notices) {
    if (!notices_->append(notice)) continue;
    any_new = true;
    if (const std::optional<int> round = notices_->round_of(notice.process)) {
      deliver_card(static_cast<int>(notice.process.rank), *round, "");
    }
  }
  if (!any_new) return;
  // A rank that computes reads nothing, and its socket must keep room for a card.
  for (const auto& [key, connection] : connections_) {
    if (!connection.rank || has_unread_message(connection.channel)) continue;
    connection.channel.send(job::SupervisorMessage{job::SupervisorMessage::Kind::notice}, base::Channel::Wait::no);
  }
}

void PmiServer::end_all_ranks() {
  for (const auto& [rank, entry] : ranks_) {
    if (entry.claimant) entry.claimant->handle.kill();
  }
  const base::Clock::time_point deadline = base::Clock::now() + dying_time;
  for (const auto& [rank, entry] : ranks_) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - base::Clock::now());
    if (entry.claimant && !entry.claimant->handle.has_exited(std::max(left, std::chrono::milliseconds::zero()))) {
      declare_end(rank);
    }
    check_claimant(rank);
    if (!entry.exited) rank_exited(rank, W_EXITCODE(0, SIGKILL));
  }
}

}  // namespace starling::launcher
