#include "coll/sequence/segment_setup.hpp"

#include <algorithm>

#include "coll/algorithms/local.hpp"
#include "coll/sequence/registry.hpp"
#include "job/job.hpp"

namespace starling::coll {
namespace {

/// Rank 0 broadcasts this, and then its map of the CPUs, so that no other rank need load hwloc.
struct SegmentAnnouncement {
  transport::shm::HeapLocation place;
  std::uint32_t cpu_count;
  std::uint32_t synthetic;
};

/// Every rank then tells the others this.
struct SegmentMember {
  job::Locality locality;
  bool has_mapped;
  bool has_membarrier;
};

job::Locality own_locality(const job::CpuMap& map) {
  if (map.cpus.empty()) return {};
  const job::Process self{job::current().rank};
  return map.locality_of(job::allowed_cpus(), job::current().hosts.neighbours(self)->rank_of(self).value_or(0));
}

}  // namespace

Coroutine set_up_segment(Exchange& exchange, SegmentManager& manager, std::vector<job::Process> processes) {
  const int rank = exchange.rank();
  const Segment::Shape shape{exchange.size(), exchange.oversubscribed()};
  const transport::shm::HeapLocation place = manager.begin_setup(shape, rank, std::move(processes));
  // Two ranks have one tree wherever they are, and so have ranks that share CPUs.
  const bool explores = place && shape.ranks > 2 && !shape.oversubscribed;
  job::CpuMap map = explores ? CollectiveRegistry::instance().segment_pool().cpu_map() : job::CpuMap();
  SegmentAnnouncement announcement{place, static_cast<std::uint32_t>(map.cpus.size()), map.synthetic};
  const Buffer announced = Buffer::of_value(announcement);
  co_await local_broadcast(exchange, announced, 0);
  map.cpus.resize(announcement.cpu_count);
  map.synthetic = announcement.synthetic != 0;
  const Buffer cpus = Buffer::of_values(map.cpus);
  if (!map.cpus.empty()) co_await local_broadcast(exchange, cpus, 0);

  std::byte* memory = manager.map(announcement.place);
  if (memory) Segment::initialize_slots(memory, shape, rank);
  std::vector<SegmentMember> members(shape.ranks);
  // Beside a context switch a fence costs nothing, whereas membarrier interrupts every CPU.
  std::optional<transport::shm::Membarrier> membarrier;
  if (!shape.oversubscribed) membarrier.emplace();
  members[rank] = {own_locality(map), memory != nullptr, membarrier && membarrier->registered()};
  const OrInPlace<Buffer> in_place;
  const Blocks blocks(Buffer::of_value(members.front()));
  co_await allgather(exchange, in_place, blocks);

  std::unique_ptr<Segment> segment;
  if (std::ranges::all_of(members, &SegmentMember::has_mapped)) {
    std::vector<job::Locality> localities(shape.ranks);
    std::ranges::transform(members, localities.begin(), &SegmentMember::locality);
    if (!std::ranges::all_of(members, &SegmentMember::has_membarrier)) membarrier.reset();
    segment = std::make_unique<Segment>(memory, shape, rank, localities, membarrier);
  }
  manager.finish_setup(std::move(segment));
}

}  // namespace starling::coll
