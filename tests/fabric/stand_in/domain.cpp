#include "domain.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "atomics.hpp"
#include "endpoint.hpp"
#include "region.hpp"

namespace fabric_stand_in {
namespace {

template <typename Object>
int close_object(fid* handle) {
  delete &object_of<Object>(handle);
  return 0;
}

int insert_address(fid_av* handle, const void* bytes, std::size_t count, fi_addr_t* peer, std::uint64_t /*flags*/,
                   void* /*context*/) {
  auto& addresses = static_cast<AddressVector&>(*handle);
  const Provider& provider = addresses.domain.provider;
  if (count != 1) misuse("fi_av_insert takes one address at a time here");
  Address address{};
  std::memcpy(&address, bytes, sizeof address);
  if (address.provider.data() != provider.name) misuse("an address of another provider was inserted");
  if (address.job != addresses.domain.job) misuse("a peer has another value of %s", provider.job_variable);
  if (provider.has_queue_for_each_peer) {
    // These are the sizes in prov/rxm/src/rxm.h. Each address is taken to be connected to.
    const int shared = addresses.wire_peers.empty() ? 4096 : 0;
    library().counters.receive_queue_bytes += (addresses.domain.shares_receive_queue ? shared : 128) * 16 * 1024;
  }
  *peer = addresses.wire_peers.size();
  addresses.wire_peers.push_back(addresses.domain.wire.peer_at(address.wire));
  return 1;
}

/// Only ofi_rxm defines what becomes of the operations in progress, and only if it is asked to.
int remove_address(fid_av* handle, fi_addr_t* peer, std::size_t count, std::uint64_t /*flags*/) {
  auto& addresses = static_cast<AddressVector&>(*handle);
  if (count != 1 || *peer >= addresses.wire_peers.size()) misuse("fi_av_remove takes one inserted address here");
  if (!addresses.domain.removal_closes_connections) misuse("an address was removed that may still be in use");
  addresses.domain.wire.disconnect(addresses.wire_peers[*peer]);
  return 0;
}

int reads_to_find_nothing = 0;

ssize_t read_queue(fid_cq* handle, void* buffer, std::size_t count) {
  auto& queue = static_cast<CompletionQueue&>(*handle);
  const auto earlier = std::ssize(queue.entries);
  queue.domain.wire.poll();
  if (queue.domain.provider.completes_out_of_order) std::reverse(queue.entries.begin() + earlier, queue.entries.end());
  if (reads_to_find_nothing > 0 && !queue.entries.empty()) {
    --reads_to_find_nothing;
    return -FI_EAGAIN;
  }
  std::size_t read = 0;
  for (; read < count && !queue.entries.empty() && queue.entries.front().error == 0; queue.entries.pop_front()) {
    const CompletionQueue::Entry& entry = queue.entries.front();
    entry.on_read();
    static_cast<fi_cq_msg_entry*>(buffer)[read++] = {entry.context, 0, entry.size};
  }
  if (read > 0) return static_cast<ssize_t>(read);
  return queue.entries.empty() ? -FI_EAGAIN : -FI_EAVAIL;
}

ssize_t read_error(fid_cq* handle, fi_cq_err_entry* error, std::uint64_t /*flags*/) {
  auto& entries = static_cast<CompletionQueue&>(*handle).entries;
  if (entries.empty() || entries.front().error == 0) return -FI_EAGAIN;
  entries.front().on_read();
  error->op_context = entries.front().context;
  error->err = entries.front().error;
  entries.pop_front();
  return 1;
}

int control_queue(fid* handle, int command, void* argument) {
  const auto& queue = object_of<CompletionQueue>(handle);
  const WaitDescriptor kind = queue.domain.provider.wait_descriptor;
  if (command != FI_GETWAIT || queue.wait_object != FI_WAIT_FD || kind == WaitDescriptor::ignored) return -FI_ENOSYS;
  *static_cast<int*>(argument) =
      kind == WaitDescriptor::silent ? queue.silent_descriptor : queue.domain.wire.wait_descriptor();
  return 0;
}

int try_wait(fid_fabric* /*fabric*/, fid** queues, int /*count*/) {
  const auto& queue = object_of<CompletionQueue>(*queues);
  const WaitDescriptor kind = queue.domain.provider.wait_descriptor;
  if (kind == WaitDescriptor::ignored) misuse("%s has no fi_trywait", queue.domain.provider.full_name);
  if (queue.wait_object != FI_WAIT_FD) return -FI_EINVAL;
  return queue.entries.empty() && (kind == WaitDescriptor::silent || queue.domain.wire.may_sleep()) ? 0 : -FI_EAGAIN;
}

int open_address_vector(fid_domain* domain, fi_av_attr* /*attributes*/, fid_av** made, void* /*context*/) {
  *made = new AddressVector(static_cast<Domain&>(*domain));
  return 0;
}

int open_queue(fid_domain* handle, fi_cq_attr* attributes, fid_cq** made, void* /*context*/) {
  auto& domain = static_cast<Domain&>(*handle);
  if (attributes->format != FI_CQ_FORMAT_MSG) misuse("completions have only FI_CQ_FORMAT_MSG here");
  if (attributes->wait_obj == FI_WAIT_FD && domain.provider.wait_descriptor == WaitDescriptor::refused) {
    return -FI_ENOSYS;
  }
  *made = new CompletionQueue(domain, attributes->wait_obj);
  return 0;
}

int open_domain(fid_fabric* /*fabric*/, fi_info* info, fid_domain** made, void* /*context*/) {
  const Provider& provider = provider_of(*info);
  if (provider.needs_cache_monitor && library().cache_monitor == "disabled") return -FI_ENOMEM;
  if (provider.job_variable && variable(provider.job_variable).empty()) {
    misuse("without %s, jobs that share a host take each other's packets", provider.job_variable);
  }
  const std::string broken = variable("STAND_IN_BROKEN");
  if (is_listed(provider.name, broken) || is_listed(info->domain_attr->name, broken)) return -FI_ENODEV;
  *made = new Domain(*info);
  library().device = std::string(provider.name) + " " + info->domain_attr->name;
  return 0;
}

int close_domain(fid* handle) {
  return object_of<Domain>(handle).children > 0 ? -FI_EBUSY : close_object<Domain>(handle);
}

struct Fabric : fid_fabric {
  using Handle = fid_fabric;

  Fabric() : fid_fabric{} {
    fid.ops = table_of<fi_ops>([](fi_ops& table) { table.close = close_object<Fabric>; });
    ops = table_of<fi_ops_fabric>([](fi_ops_fabric& table) {
      table.domain = open_domain;
      table.trywait = try_wait;
    });
  }
};

}  // namespace

Domain::Domain(const fi_info& info)
    : fid_domain{},
      provider(provider_of(info)),
      capabilities(info.caps),
      mode(info.mode),
      mr_mode(info.domain_attr->mr_mode),
      job(provider.job_variable ? std::hash<std::string>()(variable(provider.job_variable)) : 0),
      wire((info.caps & FI_REMOTE_COMM) != 0) {
  fid.ops = table_of<fi_ops>([](fi_ops& table) { table.close = close_domain; });
  ops = table_of<fi_ops_domain>([](fi_ops_domain& table) {
    table.av_open = open_address_vector;
    table.cq_open = open_queue;
    table.endpoint = open_endpoint;
    table.query_atomic = query_atomic;
  });
  mr = table_of<fi_ops_mr>([](fi_ops_mr& table) { table.regattr = register_region; });
}

AddressVector::AddressVector(Domain& its_domain) : fid_av{}, Child(its_domain) {
  fid.fclass = FI_CLASS_AV;
  fid.ops = table_of<fi_ops>([](fi_ops& table) { table.close = close_object<AddressVector>; });
  ops = table_of<fi_ops_av>([](fi_ops_av& table) {
    table.insert = insert_address;
    table.remove = remove_address;
  });
}

CompletionQueue::CompletionQueue(Domain& its_domain, fi_wait_obj its_wait_object)
    : fid_cq{}, Child(its_domain), wait_object(its_wait_object), silent_descriptor(::eventfd(0, EFD_CLOEXEC)) {
  fid.fclass = FI_CLASS_CQ;
  fid.ops = table_of<fi_ops>([](fi_ops& table) {
    table.close = close_object<CompletionQueue>;
    table.control = control_queue;
  });
  ops = table_of<fi_ops_cq>([](fi_ops_cq& table) {
    table.read = read_queue;
    table.readerr = read_error;
  });
}

STAND_IN_EXPORT void stand_in_delay_completions(int reads) { reads_to_find_nothing = reads; }

CompletionQueue::~CompletionQueue() { ::close(silent_descriptor); }

}  // namespace fabric_stand_in

STAND_IN_EXPORT int fi_fabric(fi_fabric_attr* /*attributes*/, fid_fabric** fabric, void* /*context*/) {
  *fabric = new fabric_stand_in::Fabric;
  return 0;
}
