#include "transport/fabric/endpoint.hpp"

#include <rdma/fi_cm.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "transport/fabric/offers.hpp"

namespace starling::transport::fabric {
namespace {

/// tcp stores a write before it reads on in the same socket, so there is no need to wait for a round trip
/// (net/pingpong-1MiB). An adapter that transmits in order may still store out of order, above all on a GPU.
std::uint64_t write_completion_for(const fi_info& offer) {
  const std::string_view provider = offer.fabric_attr->prov_name;
  const bool one_stream =
      (provider == "tcp" || provider == "tcp;ofi_rxm") && (offer.tx_attr->msg_order & FI_ORDER_SAW) != 0;
  return one_stream ? FI_INJECT_COMPLETE : FI_DELIVERY_COMPLETE;
}

/// The variable is set only while libfabric starts, which is when endpoints are opened.
bool removal_closes_connections(const fi_info& offer) {
  return std::string_view(offer.fabric_attr->prov_name).ends_with(";ofi_rxm") &&
         library().version >= FI_VERSION(1, 17) && is_switched_on("FI_AV_REMOVE_CLEANUP");
}

fi_msg_rma rma_message(std::span<const std::byte> bytes, void* descriptor, fi_addr_t peer, RemoteMemory remote,
                       OperationContext& operation) {
  operation.local = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  operation.remote = {remote.address, bytes.size(), remote.key};
  operation.descriptor = descriptor;
  return {&operation.local, &operation.descriptor, 1, peer, &operation.remote, 1, &operation, 0};
}

}  // namespace

Endpoint::Endpoint(Owned<fi_info> offer)
    : info_(std::move(offer)),
      write_completion_(write_completion_for(*info_)),
      can_disconnect_(removal_closes_connections(*info_)) {
  const auto action = [&](const char* what) { return base::format("{} ({} on {})", what, provider(), domain()); };
  fabric_ = make_owned<fid_fabric>(action("open a fabric"),
                                   [&](auto made) { return library().open_fabric(info_->fabric_attr, made, nullptr); });
  domain_ = make_owned<fid_domain>(action("open a domain"),
                                   [&](auto made) { return fi_domain(fabric_.get(), info_.get(), made, nullptr); });
  fi_av_attr attributes{};
  attributes.type = info_->domain_attr->av_type;
  addresses_ = make_owned<fid_av>(action("open an address vector"),
                                  [&](auto made) { return fi_av_open(domain_.get(), &attributes, made, nullptr); });
  open_queue();
  endpoint_ = make_owned<fid_ep>(action("open an endpoint"),
                                 [&](auto made) { return fi_endpoint(domain_.get(), info_.get(), made, nullptr); });
  check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), action("bind an address vector"));
  check(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), action("bind a completion queue"));
  check(fi_enable(endpoint_.get()), action("enable an endpoint"));
}

void Endpoint::open_queue() {
  fi_cq_attr attributes{};
  attributes.size = send_queue_size() + receive_queue_size();
  attributes.format = FI_CQ_FORMAT_MSG;
  attributes.wait_obj = FI_WAIT_FD;
  queue_ = make_owned<fid_cq>("open a completion queue", [&](auto made) {
    if (fi_cq_open(domain_.get(), &attributes, made, nullptr) == 0) return 0;
    attributes.wait_obj = FI_WAIT_NONE;
    return fi_cq_open(domain_.get(), &attributes, made, nullptr);
  });
  // opx accepts any wait object, and then has none.
  if (attributes.wait_obj != FI_WAIT_FD || fi_control(&queue_->fid, FI_GETWAIT, &wait_descriptor_) != 0) {
    wait_descriptor_ = -1;
  }
}

std::optional<IpAddress> Endpoint::ip_address() const { return ip_address_of(*info_); }

void Endpoint::get_address(std::span<std::byte> address) const {
  std::size_t size = address.size();
  check(fi_getname(&endpoint_->fid, address.data(), &size), "get an endpoint's address");
}

fi_addr_t Endpoint::insert(std::span<const std::byte> address) {
  const auto held = lock();
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int inserted = fi_av_insert(addresses_.get(), address.data(), 1, &peer, 0, nullptr);
  check(inserted == 0 ? -FI_EADDRNOTAVAIL : inserted, "use another rank's fabric address");
  return peer;
}

void Endpoint::disconnect(fi_addr_t peer) {
  const auto held = lock();
  check(fi_av_remove(addresses_.get(), &peer, 1, 0), "remove a dead rank's fabric address");
}

ssize_t Endpoint::receive(std::span<std::byte> buffer, void* descriptor, OperationContext& operation) {
  const auto held = lock();
  return fi_recv(endpoint_.get(), buffer.data(), buffer.size(), descriptor, FI_ADDR_UNSPEC, &operation);
}

ssize_t Endpoint::inject(std::span<const std::byte> bytes, fi_addr_t peer) {
  const auto held = lock();
  return fi_inject(endpoint_.get(), bytes.data(), bytes.size(), peer);
}

ssize_t Endpoint::send(std::span<const std::byte> bytes, void* descriptor, fi_addr_t peer, std::uint64_t completion,
                       OperationContext& operation) {
  const auto held = lock();
  operation.local = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  operation.descriptor = descriptor;
  const fi_msg message{&operation.local, &operation.descriptor, 1, peer, &operation, 0};
  return fi_sendmsg(endpoint_.get(), &message, FI_COMPLETION | completion);
}

ssize_t Endpoint::write(std::span<const std::byte> bytes, void* descriptor, fi_addr_t peer, RemoteMemory to,
                        OperationContext& operation) {
  const auto held = lock();
  const fi_msg_rma message = rma_message(bytes, descriptor, peer, to, operation);
  return fi_writemsg(endpoint_.get(), &message, FI_COMPLETION | write_completion_);
}

ssize_t Endpoint::read(std::span<std::byte> bytes, void* descriptor, fi_addr_t peer, RemoteMemory from,
                       OperationContext& operation) {
  const auto held = lock();
  const fi_msg_rma message = rma_message(bytes, descriptor, peer, from, operation);
  return fi_readmsg(endpoint_.get(), &message, FI_COMPLETION);
}

std::size_t Endpoint::read_completions(std::span<CompletionEntry, max_completions> completions) {
  const auto held = lock();
  std::array<fi_cq_msg_entry, max_completions> entries;
  const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
  if (count == -FI_EAGAIN) return 0;
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry entry{};
    const ssize_t result = fi_cq_readerr(queue_.get(), &entry, 0);
    if (result == -FI_EAGAIN) return 0;
    check(result, "read a failed completion");
    completions[0] = {static_cast<OperationContext*>(entry.op_context), 0,
                      entry.err == 0 ? FI_EOTHER : std::abs(entry.err)};
    return 1;
  }
  check(count, "read completions");
  for (ssize_t index = 0; index < count; ++index) {
    completions[index] = {static_cast<OperationContext*>(entries[index].op_context), entries[index].len, 0};
  }
  return count;
}

std::optional<Network::Sleep> Endpoint::prepare_to_sleep(std::chrono::microseconds polling_interval) {
  const auto held = lock();
  if (wait_descriptor_ < 0) return Network::Sleep{-1, polling_interval};
  fid* queue = &queue_->fid;
  const int result = fi_trywait(fabric_.get(), &queue, 1);
  if (result == -FI_EAGAIN) return std::nullopt;
  check(result, "prepare to wait for completions");
  // Other providers may miss a wake-up, as cxi does, or retransmit only when they are polled.
  const bool dependable = provider() == "tcp" || provider().ends_with(";ofi_rxm");
  return Network::Sleep{wait_descriptor_, dependable ? std::nullopt : std::optional(polling_interval)};
}

}  // namespace starling::transport::fabric
