#include "rma/window.hpp"

#include <valgrind/memcheck.h>

#include <limits>

#include "base/resource_limits.hpp"
#include "comm/memory_kinds.hpp"
#include "comm/session.hpp"
#include "gpu/device.hpp"
#include "rma/hints.hpp"
#include "rma/window_table.hpp"

namespace starling::rma {

namespace {

RegionControl* make_control(std::byte* place, const comm::Communicator& comm, const OwnMemory& own,
                            const comm::Info* hints) {
  const bool mappable = static_cast<bool>(transport::shm::locate(own.base, own.size));
  const auto address = reinterpret_cast<std::uintptr_t>(own.base);
  return new (place) RegionControl{{accumulate_granularity(hints), mappable},
                                   {},
                                   base::address_space_is_limited(),
                                   own.device ? own.device->ipc().handle_of(address, own.size) : std::nullopt,
                                   {comm.size(), comm.rank()}};
}

}  // namespace

Window::Window(Ref<comm::Communicator> comm, Flavor flavor, const OwnMemory& own,
               std::unique_ptr<transport::shm::HeapBlock> block, const comm::Info* hints)
    : Object(base::Kind::window),
      ErrorSubject(base::Kind::window, comm::ErrorHandler::fatal()),
      comm_(std::move(comm)),
      flavor_(flavor),
      block_(std::move(block)),
      control_block_(RegionControl::size_for(comm_->size()), alignof(RegionControl)),
      host_lock_block_(HostLock::size_for(comm_->size()), alignof(HostLock)),
      own_{own.device ? nullptr : own.base,
           own.size,
           own.unit,
           make_control(control_block_.address(), *comm_, own, hints),
           reinterpret_cast<std::uintptr_t>(own.base),
           own.device != nullptr},
      narrow_unit_(static_cast<int>(std::min<Bytes>(own.unit, std::numeric_limits<int>::max()))),
      routes_(comm_->size()),
      device_(own.device),
      lost_(comm_->size()),
      epochs_(comm_->size(), lost_),
      memory_(own.size, own_.control->attachments, own.device),
      server_(*comm_, own_, memory_),
      hints_(default_hints()),
      heap_pin_(comm_->group()) {
  new (host_lock_block_.address()) HostLock(comm_->size());
  // Memcheck cannot see what an origin writes by cross-memory attach.
  if (flavor == Flavor::create) VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(own.base, own.size);
  if (const auto* session = comm::Session::of(comm_->group()))
    asserted_memory_kinds_.inherit(session->asserted_memory_kinds());
  set_hints(hints);
  WindowTable::instance().add(*this);
}

void Window::set_regions(std::vector<WindowRegion> regions, HostLock* host_lock) {
  regions_ = std::move(regions);
  // An inlined access is no DirectAccess, so another thread could let its target go on to free the program's memory.
  const bool needs_cover = flavor_ == Flavor::create && job::tolerates_failures() && base::threads_allowed;
  for (WindowRegion& region : regions_) region.inline_size = region.base && !needs_cover ? region.size : -1;
  host_lock_ = host_lock;
  server_.set_host_lock(host_lock);
}

void Window::handle_frame(const RmaHeader& header, std::span<const std::byte> payload) {
  if (header.opcode == Opcode::left || header.opcode == Opcode::left_ack) return handle_leaving(header);
  if (lost_.has(header.sender)) return;
  if (header.opcode == Opcode::reply || header.opcode == Opcode::refusal) {
    channel_to(header.sender).handle_frame(header, payload);
  } else if (header.opcode == Opcode::failure_notice) {
    errors_.note_from_origin(ExposureEnd{header.detail}, failure_at(header.sender, payload));
  } else {
    epochs_.synchronize_with_last_call();
    server_.serve(header, payload);
  }
}

ExposedMemory& Window::attachments() {
  if (flavor_ != Flavor::dynamic) fail(ErrorClass::rma_flavor, "win was not made by MPI_Win_create_dynamic");
  return memory_;
}

OriginChannel& Window::channel_to(int rank) {
  if (OriginChannel* known = find_channel(rank)) return *known;
  auto made = std::make_unique<OriginChannel>(*comm_, rank, flavor_ == Flavor::dynamic, errors_);
  std::atomic<OriginChannel*>& channel = routes_[rank].channel;
  if (const base::Lock lock(mutex_); !channel) channel = used_channels_.emplace_back(std::move(made)).get();
  if (lost_.has(rank)) channel.load()->abandon(lost_.error_for(rank));
  return *channel;
}

WorkQueue* Window::open_queue(int rank) {
  // An accumulate by cross-memory attach takes the target's spinlocks, which atomic instructions ignore.
  const RegionControl* control = regions_[rank].control;
  if (!control || control->accumulate_locks.uses_atomic_instructions() || control->address_space_is_limited)
    return nullptr;
  WorkQueue* queue = WorkQueue::to(comm_->group()[rank]);
  const base::Lock lock(mutex_);
  if (queue && !routes_[rank].queue) routes_[rank].queue = used_queues_.emplace_back(queue);
  return queue;
}

std::optional<DeviceRegion> Window::device_region(int rank, gpu::Device* device) {
  if (rank == comm_->rank()) return DeviceRegion{own_.remote_base, device_};
  if (!device) device = device_;
  return device ? device_mappings_.find_or_map(comm_->group()[rank], regions_[rank], *device) : std::nullopt;
}

std::string Window::name() const {
  const base::Lock lock(mutex_);
  return name_;
}

void Window::set_name(std::string_view name) {
  const base::Lock lock(mutex_);
  name_ = name;
}

void Window::set_hints(const comm::Info* given) {
  adopt_hints(given, *hints_);
  asserted_memory_kinds_.adopt(given);
}

Ref<comm::Info> Window::hints() const {
  Ref<comm::Info> info = hints_->copy();
  const comm::Session* session = comm::Session::of(comm_->group());
  info->set(comm::memory_kinds_key, session ? session->memory_kinds() : comm::provided_memory_kinds());
  asserted_memory_kinds_.report(*info);
  return info;
}

}  // namespace starling::rma
