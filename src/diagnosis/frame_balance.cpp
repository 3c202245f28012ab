#include "diagnosis/frame_balance.hpp"

#include "job/failures.hpp"
#include "job/job.hpp"
#include "pt2pt/engine.hpp"
#include "transport/rma_endpoint.hpp"

namespace starling::diagnosis {

FrameBalance count_frames() {
  const job::Job& job = job::current();
  const auto weight = [&](int sender, int receiver) {
    return pt2pt::Context{job.id, 0}.derive(sender).derive(receiver).low;
  };
  // A rank that has data on its way, or is closing its networks, is not blocked. Adding a frame that no other rank
  // will count keeps the balances from adding up to zero.
  FrameBalance count{.balance = progress::engine().quiescing() ? 1U : 0U};
  const auto paused = progress::engine().pause_polling();
  transport::Transports& transports = progress::engine().transports();
  if (const transport::RmaEndpoint* endpoint = transports.rma_endpoint()) {
    const base::Lock lock(transports.network_mutex());
    if (endpoint->is_busy()) ++count.balance;
  }
  pt2pt::engine().peers().for_each([&](pt2pt::Peer& peer) {
    if (job::has_ended(peer.process())) return;
    if (!peer.outgoing().empty() || peer.transfers().has_rdma()) ++count.balance;
    count.total += peer.frames_sent() + peer.frames_received();
    if (job::is_connected_process(peer.process())) return;
    const int rank = static_cast<int>(peer.process());
    count.balance += peer.frames_sent() * weight(job.rank, rank) - peer.frames_received() * weight(rank, job.rank);
  });
  return count;
}

}  // namespace starling::diagnosis
