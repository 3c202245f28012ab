#include "pt2pt/peers/peer_table.hpp"

#include <algorithm>
#include <cstdlib>

#include "progress/wait.hpp"
#include "pt2pt/faults.hpp"
#include "transport/tcp/network.hpp"

namespace starling::pt2pt {
namespace {

constexpr Bytes mebibyte = Bytes{1} << 20;

/// The credit that all of a process's peers have between them, and the least and most that one has.
constexpr Bytes total_allowance = 256 * mebibyte;
constexpr Bytes least_allowance = mebibyte / 4;
constexpr Bytes most_allowance = 32 * mebibyte;

/// Both ends of a link between two jobs must have the same allowance, whatever the sizes of those jobs.
constexpr Bytes inter_job_allowance = 4 * mebibyte;

}  // namespace

PeerTable::PeerTable(transport::Transports& transports, const job::Job& job)
    : by_process_(static_cast<std::atomic<Peer*>*>(
                      std::calloc(job.size + job::max_connected_processes, sizeof(std::atomic<Peer*>))),
                  std::free),
      transports_(transports),
      allowance_(std::clamp(total_allowance / job.size, least_allowance, most_allowance)) {
  if (!by_process_) throw std::bad_alloc();
}

Peer& PeerTable::connect(job::Process process) {
  auto made = std::make_unique<Peer>(transports_, process,
                                     job::is_connected_process(process) ? inter_job_allowance : allowance_);
  std::atomic<Peer*>& entry = by_process_[static_cast<int>(process)];
  if (const base::Lock lock(mutex_); !entry) {  // Another thread may have been first.
    entry = (owned_[process] = std::move(made)).get();
  }
  Peer& peer = *entry;
  if (faults().has_ended(process)) peer.abandon();
  return peer;
}

std::vector<job::Process> PeerTable::in_use() {
  const base::Lock lock(mutex_);
  std::vector<job::Process> processes;
  processes.reserve(owned_.size());
  for (const auto& [process, peer] : owned_) processes.push_back(process);
  return processes;
}

bool PeerTable::disconnect(job::Process process) {
  std::atomic<Peer*>& entry = by_process_[static_cast<int>(process)];
  if (Peer* peer = entry) {
    peer->return_credit();
    ActiveTransfers& transfers = peer->transfers();
    if (!peer->outgoing().empty() || transfers.has_sends() || !transfers.receives().empty()) return false;
    if (peer->awaits_flush()) {
      // The flush list still points to the peer, so it cannot be destroyed yet.
      transports_.inter_job_network().link_to(process).close();
      return false;
    }
  }
  if (!transports_.inter_job_network().drop(process)) return false;
  const base::Lock lock(mutex_);
  entry = nullptr;
  owned_.erase(process);
  return true;
}

void PeerTable::add_to_flush_list(Peer& peer) {
  {
    const base::Lock lock(mutex_);
    newly_listed_.push_back(&peer);
    progress::engine().request_flush(true);
  }
  progress::notify();
}

bool PeerTable::flush(bool about_to_sleep) {
  if (const base::Lock lock(mutex_); !newly_listed_.empty()) {
    flush_list_.insert(flush_list_.end(), newly_listed_.begin(), newly_listed_.end());
    newly_listed_.clear();
  }
  bool moved = false;
  std::erase_if(flush_list_, [&](Peer* peer) {
    const auto lock = peer->lock();
    moved |= peer->flush(about_to_sleep);
    return !peer->awaits_flush();
  });
  const base::Lock lock(mutex_);
  progress::engine().request_flush(!flush_list_.empty() || !newly_listed_.empty());
  return moved;
}

}  // namespace starling::pt2pt
