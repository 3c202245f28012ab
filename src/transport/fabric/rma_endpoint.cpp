#include "transport/fabric/rma_endpoint.hpp"

#include <algorithm>
#include <bit>

#include "base/system_file.hpp"
#include "job/failures.hpp"
#include "transport/fabric/open.hpp"

namespace starling::transport::fabric {
namespace {

/// Every provider reports FI_PROGRESS_MANUAL, because it matches messages in software, so that attribute cannot tell.
/// The providers that need memory to be pinned are those that give its pages to an adapter. Of these, efa does so only
/// on some devices, and has options that say which from libfabric 1.18 on.
bool adapter_serves_rma(const Endpoint& endpoint) {
  if (!endpoint.registrar().pins_memory()) return false;
  if (endpoint.provider() != "efa") return true;
  constexpr int emulated_read = 1 - (0xefa << 16);  // This is FI_OPT_EFA_EMULATED_READ, which old headers lack.
  constexpr int emulated_write = emulated_read + 1;
  return std::ranges::all_of(std::array{emulated_read, emulated_write}, [&](int option) {
    bool emulated = true;
    std::size_t size = sizeof emulated;
    return fi_getopt(&endpoint.handle().fid, FI_OPT_ENDPOINT, option, &emulated, &size) == 0 && !emulated;
  });
}

/// An older kernel makes pinned private pages copy-on-write, and the parent's next store then leaves the adapter with
/// the child's page.
bool fork_leaves_pinned_pages() {
  const std::string release = base::read_system_file("/proc/sys/kernel/osrelease");
  std::string_view rest = release;
  const auto next_number = [&] { return base::parse_number<int>(base::take_field(rest, '.')).value_or(0); };
  return std::array{next_number(), next_number()} >= std::array{5, 12};
}

fi_op operation_of(Atomic atomic) {
  constexpr std::array operations{FI_ATOMIC_READ, FI_ATOMIC_WRITE, FI_CSWAP, FI_SUM, FI_MIN,
                                  FI_MAX,         FI_BAND,         FI_BOR,   FI_BXOR};
  return operations[static_cast<std::size_t>(atomic.function)];
}

fi_datatype datatype_of(Atomic atomic) {
  if (atomic.number == Atomic::Number::floating_point) return atomic.size == sizeof(float) ? FI_FLOAT : FI_DOUBLE;
  constexpr std::array with_sign{FI_INT8, FI_INT16, FI_INT32, FI_INT64};
  constexpr std::array without_sign{FI_UINT8, FI_UINT16, FI_UINT32, FI_UINT64};
  return (atomic.number == Atomic::Number::signed_integer ? with_sign : without_sign)[std::countr_zero(atomic.size)];
}

std::string_view describe_kind(RmaOperation::Kind kind) {
  return kind == RmaOperation::Kind::write  ? "write to"
         : kind == RmaOperation::Kind::read ? "read from"
                                            : "do an atomic on";
}

}  // namespace

RmaEndpoint::RmaEndpoint(LinkContext& context, LinkTable& links, std::size_t exposable_bytes)
    : context_(context),
      links_(links),
      usable_(!fabric_rma_setting.read() && !job::tolerates_failures() && adapter_serves_rma(context.endpoint)),
      exposable_{exposable_bytes} {}

/// This bypasses the cache, so that the key covers only the window, and lasts no longer.
std::unique_ptr<MemoryRegistration> RmaEndpoint::expose(std::span<std::byte> memory, bool is_shared) {
  const auto held = context_.endpoint.lock();
  if (!exposable_.allows(memory.size()) || (!is_shared && !fork_leaves_pinned_pages())) return nullptr;
  std::shared_ptr<MemoryRegion> region =
      context_.endpoint.registrar().register_on_host(memory, FI_REMOTE_READ | FI_REMOTE_WRITE);
  return region ? std::make_unique<CountedRegistration>(memory, std::move(region), exposable_) : nullptr;
}

bool RmaEndpoint::prepare() {
  if (staging_) return true;
  auto staging = std::make_unique_for_overwrite<StagingMemory>();
  staging_region_ =
      context_.endpoint.registrar().register_on_host(std::as_bytes(std::span(staging->buffers)), FI_READ | FI_WRITE);
  if (!staging_region_) return false;
  staging_ = std::move(staging);
  slots_.resize(most_operations);
  for (Slot& slot : slots_) {
    slot.staging = staging_->buffers[spare_.size()];
    spare_.push_back(&slot);
  }
  return true;
}

bool RmaEndpoint::connect(job::Process process) {
  Link& link = links_[process];
  if (link.open_address()) return true;
  std::erase_if(connecting_, [&](const Link* other) { return other == &link || other->open_address(); });
  connecting_.push_back(&link);
  link.connect();
  return false;
}

bool RmaEndpoint::has_atomics() const {
  return context_.endpoint.has_atomics() &&
         std::ranges::all_of(std::array<std::uint8_t, 4>{1, 2, 4, 8}, [&](auto size) {
           return supports({.function = Atomic::Function::compare_and_swap, .size = size});
         });
}

bool RmaEndpoint::supports(Atomic atomic) const {
  const auto held = context_.endpoint.lock();
  fi_atomic_attr attributes{};
  const std::uint64_t form =
      atomic.function == Atomic::Function::compare_and_swap ? FI_COMPARE_ATOMIC : FI_FETCH_ATOMIC;
  return fi_query_atomic(&context_.endpoint.domain_handle(), datatype_of(atomic), operation_of(atomic), &attributes,
                         form) == 0 &&
         attributes.count > 0 && attributes.size == atomic.size;
}

std::size_t RmaEndpoint::largest_transfer() const { return context_.endpoint.largest_transfer(); }

LocalRegistration RmaEndpoint::register_local(std::span<std::byte> memory, RmaOperation::Kind kind) {
  const auto held = context_.endpoint.lock();
  const std::shared_ptr<MemoryRegion> region =
      context_.registrations.find_or_register(memory, kind == RmaOperation::Kind::read ? FI_READ : FI_WRITE, nullptr);
  return {region, region ? region->descriptor() : nullptr};
}

RmaOperation* RmaEndpoint::take(RmaClient& client) {
  if (spare_.empty()) {
    waiting_.push_back(&client);
    return nullptr;
  }
  Slot* slot = spare_.back();
  spare_.pop_back();
  slot->client = &client;
  return slot;
}

void RmaEndpoint::give_back(RmaOperation& operation) {
  auto& slot = static_cast<Slot&>(operation);
  slot.registration = {};
  slot.client = nullptr;
  spare_.push_back(&slot);
}

void RmaEndpoint::post(RmaOperation& operation, job::Process target) {
  auto& slot = static_cast<Slot&>(operation);
  slot.link = &links_[target];
  slot.address = slot.link->open_address().value_or(FI_ADDR_NOTAVAIL);
  try_post(slot);
}

bool RmaEndpoint::try_post(Slot& slot) {
  const RmaOperation& operation = slot;
  void* descriptor = operation.registration ? operation.registration.descriptor : staging_region_->descriptor();
  switch (operation.kind) {
    case RmaOperation::Kind::write:
      slot.refusal = context_.endpoint.write(operation.local, descriptor, slot.address, operation.remote, slot);
      break;
    case RmaOperation::Kind::read:
      slot.refusal = context_.endpoint.read(operation.local, descriptor, slot.address, operation.remote, slot);
      break;
    case RmaOperation::Kind::atomic:
      slot.refusal = post_atomic(slot);
      break;
  }
  if (slot.refusal != 0) refused_.push_back(&slot);
  return slot.refusal == 0;
}

/// An endpoint that has atomics lacks FI_ASYNC_IOV, so the vectors may be on the stack.
ssize_t RmaEndpoint::post_atomic(Slot& slot) {
  const auto held = context_.endpoint.lock();
  const RmaOperation& operation = slot;
  Atomic::Values& values = operation.values();
  void* descriptor = staging_region_->descriptor();
  const fi_ioc operand{values.operand.data(), 1};
  const fi_ioc expected{values.expected.data(), 1};
  fi_ioc fetched{values.fetched.data(), 1};
  const fi_rma_ioc element{operation.remote.address, 1, operation.remote.key};
  const fi_msg_atomic message{.msg_iov = &operand,
                              .desc = &descriptor,
                              .iov_count = 1,
                              .addr = slot.address,
                              .rma_iov = &element,
                              .rma_iov_count = 1,
                              .datatype = datatype_of(operation.atomic),
                              .op = operation_of(operation.atomic),
                              .context = static_cast<OperationContext*>(&slot),
                              .data = 0};
  // Without delivery completion, the old value may come back while the new one is still in the adapter's cache.
  constexpr std::uint64_t flags = FI_COMPLETION | FI_DELIVERY_COMPLETE;
  fid_ep* endpoint = &context_.endpoint.handle();
  return message.op == FI_CSWAP
             ? fi_compare_atomicmsg(endpoint, &message, &expected, &descriptor, 1, &fetched, &descriptor, 1, flags)
             : fi_fetch_atomicmsg(endpoint, &message, &fetched, &descriptor, 1, flags);
}

void RmaEndpoint::complete(OperationContext& context, int error) {
  auto& slot = static_cast<Slot&>(context);
  if (!slot.client) {
    give_back(slot);
  } else if (error == 0) {
    slot.client->on_ended(slot, nullptr);
  } else {
    const base::Error failure(
        ErrorClass::other,
        base::format("{} could not {} the window of {}: {}", context_.endpoint.provider(),
                     describe_kind(slot.RmaOperation::kind), slot.link->describe_peer(), library().describe(error)));
    slot.client->on_ended(slot, &failure);
  }
  while (!spare_.empty() && !waiting_.empty()) {
    RmaClient* client = waiting_.front();
    waiting_.pop_front();
    client->on_room();
  }
}

bool RmaEndpoint::resume() {
  bool any = false;
  for (Slot* slot : std::exchange(refused_, {})) {
    if (slot->refusal == -FI_EAGAIN && slot->client) {
      any |= try_post(*slot);
    } else {
      complete(*slot, static_cast<int>(-slot->refusal));
      any = true;
    }
  }
  return any;
}

void RmaEndpoint::forget(const RmaClient& client) {
  std::erase(waiting_, &client);
  for (Slot& slot : slots_) {
    if (slot.client == &client) slot.client = nullptr;
  }
}

bool RmaEndpoint::is_busy() const {
  return !waiting_.empty() || std::ranges::any_of(slots_, &Slot::client) ||
         std::ranges::any_of(connecting_, &Link::is_unanswered);
}

}  // namespace starling::transport::fabric
