// One reliable-datagram endpoint with its address vector and completion queue. It hides the providers' differing rules
// on sizes and waiting.
//
// The provider is opened with FI_THREAD_DOMAIN, so that it need take no locks for a program without threads. Every call
// on any of its objects is therefore made under the endpoint's lock, which these functions take for themselves.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/lock.hpp"
#include "transport/fabric/library.hpp"
#include "transport/fabric/provider_choice.hpp"
#include "transport/fabric/registrar.hpp"
#include "transport/network.hpp"

namespace starling::transport::fabric {

class Link;

enum class OperationKind : std::uint8_t { receive, send, write, read, one_sided };

/// The context of a posted operation, which its completion points to. It must not move until then, and the provider may
/// use the fi_context2 meanwhile.
struct OperationContext : fi_context2 {
  explicit OperationContext(OperationKind which) : fi_context2{}, kind(which) {}

  OperationKind kind;
  Link* link = nullptr;  ///< Set for all but a receive.

  // A provider with FI_ASYNC_IOV may read these until the completion too.
  iovec local{};
  void* descriptor = nullptr;
  fi_rma_iov remote{};
};

struct CompletionEntry {
  OperationContext* operation;  ///< Null if an injection has failed.
  std::size_t size;             ///< The number of bytes received.
  int error;                    ///< Zero, or a libfabric error number.
};

class Endpoint {
 public:
  static constexpr std::size_t max_completions = 16;

  /// The size that is assumed for a queue of a provider that claims a larger one, or no limit at all.
  static constexpr std::size_t longest_queue = 16 * 1024;

  explicit Endpoint(Owned<fi_info> offer);

  /// It comes after a link's lock, and is never held while a frame is handled or an observer is told.
  [[nodiscard]] base::Lock<std::recursive_mutex> lock() const { return base::Lock(mutex_); }

  [[nodiscard]] std::string_view provider() const { return info_->fabric_attr->prov_name; }
  [[nodiscard]] std::string_view domain() const { return info_->domain_attr->name; }
  [[nodiscard]] std::size_t send_queue_size() const { return std::min(info_->tx_attr->size, longest_queue); }
  [[nodiscard]] std::size_t receive_queue_size() const { return std::min(info_->rx_attr->size, longest_queue); }
  [[nodiscard]] std::size_t largest_injection() const { return info_->tx_attr->inject_size; }
  [[nodiscard]] std::size_t largest_transfer() const { return info_->ep_attr->max_msg_size; }
  [[nodiscard]] bool reaches_device_memory() const { return (info_->caps & FI_HMEM) != 0; }
  [[nodiscard]] bool has_atomics() const { return (info_->caps & FI_ATOMIC) != 0 && (info_->mode & FI_ASYNC_IOV) == 0; }

  // These are for RmaEndpoint.
  [[nodiscard]] fid_ep& handle() const { return *endpoint_; }
  [[nodiscard]] fid_domain& domain_handle() const { return *domain_; }

  [[nodiscard]] std::optional<IpAddress> ip_address() const;
  void get_address(std::span<std::byte> address) const;
  fi_addr_t insert(std::span<const std::byte> address);

  /// Whether `disconnect` works. libfabric has no general way to cancel a send, a write or a read.
  [[nodiscard]] bool can_disconnect() const { return can_disconnect_; }

  /// Ends every transfer with the peer, in both directions, before it returns. Their completions may come later, or
  /// never. The address may not be used again. Do not call this if the provider has refused an operation for the peer
  /// with an error: the connection has gone by then, and ofi_rxm crashes if it has failed to begin another.
  void disconnect(fi_addr_t peer);

  [[nodiscard]] Registrar registrar() const { return {*info_, *domain_, *endpoint_, mutex_}; }

  // These return libfabric's result. After -FI_EAGAIN nothing has been posted, and completions must be read.
  ssize_t receive(std::span<std::byte> buffer, void* descriptor, OperationContext& operation);
  ssize_t inject(std::span<const std::byte> bytes, fi_addr_t peer);
  ssize_t send(std::span<const std::byte> bytes, void* descriptor, fi_addr_t peer, std::uint64_t completion,
               OperationContext& operation);
  /// Once a write has completed, its data is visible at the peer before any later send arrives.
  ssize_t write(std::span<const std::byte> bytes, void* descriptor, fi_addr_t peer, RemoteMemory to,
                OperationContext& operation);
  ssize_t read(std::span<std::byte> bytes, void* descriptor, fi_addr_t peer, RemoteMemory from,
               OperationContext& operation);

  /// Returns the number of completions read. This call also drives the provider's progress.
  std::size_t read_completions(std::span<CompletionEntry, max_completions> completions);

  /// See Network::prepare_to_sleep. The interval is for a provider that cannot be relied on to wake this process.
  std::optional<Network::Sleep> prepare_to_sleep(std::chrono::microseconds polling_interval);

  /// The provider may use posted buffers until this returns. Only destruction may follow.
  void stop() { endpoint_.reset(); }

 private:
  void open_queue();

  mutable std::recursive_mutex mutex_;

  // These are declared in the order of opening, so that they close in reverse.
  Owned<fi_info> info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  Owned<fid_ep> endpoint_;
  int wait_descriptor_ = -1;
  std::uint64_t write_completion_;
  bool can_disconnect_;
};

}  // namespace starling::transport::fabric
