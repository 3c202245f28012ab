#include "transport/shm/endpoint.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "job/protocol.hpp"
#include "transport/shm/numa.hpp"

namespace starling::transport::shm {
namespace {

std::size_t memory_size(int processes) {
  if (processes > max_processes) {
    fail(ErrorClass::other, "{} ranks are on one host, but the limit is {}", base::grouped(processes),
         base::grouped(max_processes));
  }
  return processes * sizeof(Region);
}

/// Ranks that disagreed would choose different algorithms for one collective.
void agree_on_load(Region& first, bool oversubscribed) {
  using Load = Region::HostLoad;
  const Load own = oversubscribed ? Load::oversubscribed : Load::cpu_for_each_rank;
  Load agreed = Load::unknown;
  if (first.host_load.compare_exchange_strong(agreed, own, std::memory_order_relaxed) || agreed == own) return;
  fail(ErrorClass::other,
       "the ranks of this host disagree on whether it is oversubscribed. Give STARLING_OVERSUBSCRIBED the same value "
       "on all of them");
}

Region& placed_locally(Region& own) {
  prefer_own_numa_node(std::as_bytes(std::span(&own, 1)));
  return own;
}

}  // namespace

Endpoint::Endpoint(const base::Descriptor& memory, Ref<const job::Group> processes, job::Process self,
                   bool oversubscribed)
    : processes_(std::move(processes)),
      index_(index_of(self).value_or(0)),
      token_(job::random_id()),
      memory_(memory, memory_size(processes_->size())),
      own_(placed_locally(region(index_))),
      rings_(regions(), index_, oversubscribed, polled_, membarrier_) {
  agree_on_load(region(0), oversubscribed);
  for (int lane = 0; lane < Inbox::lane_count(size()); ++lane) {
    lanes_[lane] = own_.inbox.lane(lane, size()).reader();
    polled_.add(lanes_[lane]);
  }
  own_.doorbell = doorbell_.name();
  own_.pid = ::getpid();
  own_.token = token_;
  own_.token_address = reinterpret_cast<std::uintptr_t>(&token_);
  if (membarrier_.registered()) {
    fast_path_flags_ = Region::uses_membarrier;
    own_.wakeup_flags.fetch_or(Region::uses_membarrier, std::memory_order_acq_rel);
  }
}

/// The header holds the grant that the sender accepts, or none if the frame fills a cancelled reservation.
bool Endpoint::handle_own(int sender, const Frame& frame) {
  rings_.on_acceptance(sender, static_cast<Grant>(frame.header[0]));
  return true;
}

void Endpoint::pass_inbox_frame(RingReader& lane) {
  const int sender = lane.sender();
  if (lane.pop()) wake_stalled_senders();
  rings_.count_inbox_frame(sender, lane.take_counts());
}

void Endpoint::after_release(RingReader& ring) {
  wake_stalled_senders();
  rings_.count_release(ring);
}

void Endpoint::recover_from_death_of(int index) {
  own_.inbox.lane(Inbox::lane_of(index, size()), size()).cancel_reservations(index, lane_from(index).position());
  rings_.on_death(index);
}

bool Endpoint::has_frames_from(int index) {
  return ring_has_earlier_frames(index) ||
         own_.inbox.lane(Inbox::lane_of(index, size()), size()).has_slots_of(index, lane_from(index).position());
}

void Endpoint::announce_sleep() {
  own_.wakeup_flags.fetch_or(Region::asleep, std::memory_order_acq_rel);  // Pairs with the read-modify-write in wake.
  membarrier_.heavy_fence();
}

void Endpoint::end_sleep() { own_.wakeup_flags.fetch_and(~Region::asleep, std::memory_order_relaxed); }

void Endpoint::wake(Region& other) const {
  if (other.wakeup_flags.fetch_and(~Region::asleep, std::memory_order_acq_rel) & Region::asleep) {
    doorbell_.ring(other.doorbell);
  }
}

void Endpoint::wake_stalled_senders() {
  own_.stalled.take_all([&](int index) { wake(region(index)); });
}

}  // namespace starling::transport::shm
