#include "rma/creation.hpp"

#include <algorithm>

#include "coll/sequence/forms.hpp"
#include "comm/allgather.hpp"
#include "comm/attributes.hpp"
#include "comm/first_collective.hpp"
#include "comm/memory.hpp"
#include "datatype/checked.hpp"
#include "job/job.hpp"
#include "progress/engine.hpp"
#include "pt2pt/faults.hpp"
#include "rma/hints.hpp"
#include "rma/synchronization.hpp"

namespace starling::rma {
namespace {

using transport::shm::ForkMode;
using transport::shm::HeapBlock;
using transport::shm::HeapLocation;

/// Ranks in the same domain can map each other's heaps.
struct SharedMemoryDomain {
  std::uint64_t job = job::current().id;
  std::int64_t host = job::current().hosts.host_of(job::Process{job::current().rank});

  bool operator==(const SharedMemoryDomain&) const = default;
};

/// What a rank tells the others about its region.
struct RegionAnnouncement {
  SharedMemoryDomain domain;
  Bytes size = 0;
  Bytes unit = 1;
  HeapLocation memory;
  std::uintptr_t base = 0;
  HeapLocation control;
  HeapLocation host_lock;
  std::int32_t on_device = 0;
  std::int32_t lacks_memory = 0;
  AdapterAnnouncement adapter;
};

/// A window's memory at this rank.
struct LocalAllocation {
  OwnMemory region;
  std::unique_ptr<HeapBlock> block{};
  bool lacks_memory = false;
};

/// What a rank passed to MPI_Win_allocate_shared.
struct SharedWindowRequest {
  SharedMemoryDomain domain;
  Bytes size = 0;
  std::int64_t allows_noncontiguous = 0;
};

Ref<comm::Communicator> make_window_comm(comm::Communicator& parent) {
  return base::make<comm::Communicator>(parent.next_context(), parent.rank(), parent.group(), Ref<const job::Group>(),
                                        comm::ErrorHandler::fatal());
}

/// `parent` is the window's own communicator, unless this is the first collective of its creation.
template <typename T>
std::vector<T> gather_from_all(comm::Communicator& parent, const comm::Communicator& made, const T& own) {
  return comm::run_first_collective(made,
                                    [&] { return comm::allgather(parent, own, coll::CollectiveKind::win_create); });
}

LocalAllocation allocate_region(Bytes size, Bytes unit, const comm::Info* hints, ForkMode fork_mode) {
  LocalAllocation allocation{.region = {.size = size, .unit = unit}};
  const std::size_t alignment = comm::alignment_from(hints);
  try {
    allocation.block = std::make_unique<HeapBlock>(size, alignment, fork_mode);
    allocation.region.base = allocation.block->address();
  } catch (const base::Error&) {
    allocation.lacks_memory = true;
  }
  return allocation;
}

/// The first rank that wants memory allocates every rank's, so that its region has the alignment that was asked for.
LocalAllocation allocate_contiguous_region(comm::Communicator& comm, const std::vector<SharedWindowRequest>& requests,
                                           Bytes unit, const comm::Info* hints) {
  Bytes total = 0;
  Bytes before = 0;
  int owner = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    if (total == 0) owner = rank;
    if (rank == comm.rank()) before = total;
    total = datatype::checked_sum(total, requests[rank].size);
  }
  LocalAllocation allocation =
      comm.rank() == owner ? allocate_region(total, unit, hints, ForkMode::shared) : LocalAllocation{};
  HeapLocation place = transport::shm::locate(allocation.region.base, total);
  coll::run<coll::broadcast>(comm, Buffer::of_value(place), owner);

  std::byte* start = comm.rank() == owner ? allocation.region.base : transport::shm::map(place);
  allocation.region = {.base = start ? start + before : nullptr, .size = requests[comm.rank()].size, .unit = unit};
  return allocation;
}

void require_one_domain(const std::vector<SharedWindowRequest>& requests) {
  const auto outsider = std::ranges::find_if(
      requests, [&](const SharedWindowRequest& request) { return request.domain != requests[0].domain; });
  if (outsider == requests.end()) return;
  fail(ErrorClass::rma_shared,
       "ranks 0 and {} of comm cannot share memory. Split it by MPI_Comm_split_type with MPI_COMM_TYPE_SHARED",
       outsider - requests.begin());
}

void require_mapped(const Window& window) {
  for (int rank = 0; rank < window.comm().size(); ++rank) {
    if (window.region(rank).size > 0 && !window.region(rank).base) {
      fail(ErrorClass::no_mem, "the {} bytes of rank {} cannot be shared. See whether `ulimit -f` or `-v` is too low",
           base::grouped(window.region(rank).size), rank);
    }
  }
}

/// Returns false if some lock on this host cannot be mapped.
bool exchange_regions(comm::Communicator& parent, Window& window, bool lacks_memory, const comm::Info* hints) {
  if (window.flavor() == Flavor::create || window.flavor() == Flavor::allocate) window.open_adapters();
  AdapterRoutes* adapters = window.adapters();
  const bool wants_atomics = adapters && AccumulateLocks::asks_for_atomics(accumulate_granularity(hints));
  const WindowRegion& own = window.own();
  const RegionAnnouncement announcement{
      .domain = {},
      .size = own.size,
      .unit = own.unit,
      .memory = transport::shm::locate(own.base, own.size),
      .base = own.remote_base,
      .control = transport::shm::locate(own.control, sizeof(RegionControl)),
      .host_lock = transport::shm::locate(window.own_host_lock(), sizeof(HostLock)),
      .on_device = own.on_device,
      .lacks_memory = lacks_memory,
      .adapter = adapters ? adapters->announcement(wants_atomics) : AdapterAnnouncement{}};
  const std::vector<RegionAnnouncement> announcements = gather_from_all(parent, window.comm(), announcement);
  std::vector<WindowRegion> regions;
  regions.reserve(announcements.size());
  std::optional<std::byte*> host_lock;
  bool has_all_locks = true;
  for (const RegionAnnouncement& other : announcements) {
    const auto rank = static_cast<int>(regions.size());
    if (other.lacks_memory) {
      fail(ErrorClass::no_mem, "there is not enough memory at rank {}. See whether `ulimit -v` is too low", rank);
    }
    if (rank == window.comm().rank()) {
      regions.push_back(own);
      if (!host_lock) host_lock = window.own_host_lock();
      continue;
    }
    WindowRegion& region = regions.emplace_back(WindowRegion{
        .size = other.size, .unit = other.unit, .remote_base = other.base, .on_device = other.on_device != 0});
    // Only shared windows are mapped across the simulated hosts of STARLING_TRANSPORT.
    const job::Process process = window.comm().group()[rank];
    if (other.domain != announcement.domain ||
        (window.flavor() != Flavor::shared && !progress::engine().transports().shared_memory().index_of(process)))
      continue;
    if (!host_lock) host_lock = transport::shm::map(other.host_lock);
    region.control = reinterpret_cast<RegionControl*>(transport::shm::map(other.control));
    if (region.control) region.base = transport::shm::map(other.memory);
    has_all_locks &= region.control && *host_lock;
  }
  if (adapters) {
    std::vector<AdapterAnnouncement> all(announcements.size());
    std::ranges::transform(announcements, all.begin(), &RegionAnnouncement::adapter);
    adapters->learn(all, regions);
  }
  window.set_regions(std::move(regions), reinterpret_cast<HostLock*>(host_lock.value_or(nullptr)));
  return has_all_locks;
}

/// A rank for which this collective succeeds has a window, and may access a rank for which it fails.
std::vector<char> finish_creation(Window& window, char has_all_locks) try {
  return comm::allgather(window.comm(), has_all_locks, coll::CollectiveKind::win_create);
} catch (const base::Error& error) {
  if (error.error_class() == ErrorClass::proc_failed) window.leave();
  throw;
}

Ref<Window> open_window(comm::Communicator& parent, Ref<comm::Communicator> comm, Flavor flavor,
                        LocalAllocation allocation, const comm::Info* hints) {
  auto window = base::make<Window>(std::move(comm), flavor, allocation.region, std::move(allocation.block), hints);
  try {
    const char has_all_locks = exchange_regions(parent, *window, allocation.lacks_memory, hints) ? 1 : 0;
    const std::vector<char> all = finish_creation(*window, has_all_locks);
    if (std::ranges::count(all, 0) == 0) window->allow_host_lock();
    if (flavor == Flavor::shared) require_mapped(*window);
  } catch (...) {
    window->close();
    throw;
  }
  window->begin_use();
  return window;
}

}  // namespace

Ref<Window> create(comm::Communicator& parent, const Buffer& memory, Bytes unit, const comm::Info* hints) {
  const OwnMemory own{reinterpret_cast<std::byte*>(memory.start()), memory.size(), unit, memory.device};
  return open_window(parent, make_window_comm(parent), Flavor::create, {own}, hints);
}

Ref<Window> allocate(comm::Communicator& parent, Bytes size, Bytes unit, const comm::Info* hints) {
  LocalAllocation allocation = allocate_region(size, unit, hints, ForkMode::copied);
  return open_window(parent, make_window_comm(parent), Flavor::allocate, std::move(allocation), hints);
}

Ref<Window> create_dynamic(comm::Communicator& parent, const comm::Info* hints) {
  return open_window(parent, make_window_comm(parent), Flavor::dynamic, {}, hints);
}

Ref<Window> allocate_shared(comm::Communicator& parent, Bytes size, Bytes unit, const comm::Info* hints) {
  Ref<comm::Communicator> comm = make_window_comm(parent);
  const std::vector<SharedWindowRequest> requests = gather_from_all(
      parent, *comm, SharedWindowRequest{{}, size, comm::find_hint(hints, "alloc_shared_noncontig") == "true"});
  require_one_domain(requests);
  // In a noncontiguous window an empty region has no address. In a contiguous window it has that of the next region.
  LocalAllocation allocation{.region = {.unit = unit}};
  if (!std::ranges::all_of(requests, &SharedWindowRequest::allows_noncontiguous)) {
    allocation = allocate_contiguous_region(*comm, requests, unit, hints);
  } else if (size > 0) {
    allocation = allocate_region(size, unit, hints, ForkMode::shared);
  }
  return open_window(*comm, comm, Flavor::shared, std::move(allocation), hints);
}

WindowRegion shared_region(const Window& window, int rank) {
  if (window.flavor() == Flavor::dynamic) fail(ErrorClass::rma_flavor, "win is dynamic, and so has no parts to share");
  if (rank == pt2pt::no_process) {
    rank = 0;
    while (rank < window.comm().size() && window.region(rank).size == 0) ++rank;
    if (rank == window.comm().size()) rank = 0;
  }
  const WindowRegion& region = window.region(rank);
  return region.base ? region : WindowRegion{.unit = region.unit};
}

void detach(Window& window, const void* base, bool stays_accessible) {
  ExposedMemory& attachments = window.attachments();
  // The program may free the memory next, and a failure has left it no way to end the origins' epochs.
  if (window.lost().any() && window.epochs().may_be_exposed()) {
    end_epochs(window);
    window.leave();
  }
  attachments.detach(base, stays_accessible);
}

void prepare_to_free(Window& window) {
  // The error that has made the program break off may have come from a communicator, ahead of the notice.
  if (!progress::has_faults() && !window.lost().any()) window.epochs().require_closed();
  comm::Attributes(window).clear();
  if (progress::has_faults() || window.lost().any()) end_epochs(window);
  window.close_device_mappings();
  window.end_use();
  try {
    window.lost().require_all_present();
    coll::run<coll::barrier>({window.comm(), coll::CollectiveKind::win_free});
  } catch (const base::Error& error) {
    if (error.error_class() != ErrorClass::proc_failed) throw;
    window.leave();
  }
  window.close();
}

}  // namespace starling::rma
