// One-sided operations on the network's endpoint, for the providers whose adapters serve them without the target.
#pragma once

#include <rdma/fi_atomic.h>

#include <deque>
#include <vector>

#include "transport/fabric/link_table.hpp"
#include "transport/rma_endpoint.hpp"

namespace starling::transport::fabric {

class RmaEndpoint final : public transport::RmaEndpoint {
 public:
  RmaEndpoint(LinkContext& context, LinkTable& links, std::size_t exposable_bytes);

  /// False if the provider would serve the operations in the target's software, where frames are faster. Also false in
  /// a job that tolerates failures, since nothing stops a failed rank's writes from landing late.
  [[nodiscard]] bool is_usable() const { return usable_; }

  [[nodiscard]] std::unique_ptr<MemoryRegistration> expose(std::span<std::byte> memory, bool is_shared) override;
  [[nodiscard]] bool prepare() override;
  [[nodiscard]] bool connect(job::Process process) override;
  [[nodiscard]] bool has_atomics() const override;
  [[nodiscard]] bool supports(Atomic atomic) const override;
  [[nodiscard]] std::size_t largest_transfer() const override;
  [[nodiscard]] LocalRegistration register_local(std::span<std::byte> memory, RmaOperation::Kind kind) override;
  [[nodiscard]] RmaOperation* take(RmaClient& client) override;
  void post(RmaOperation& operation, job::Process target) override;
  void give_back(RmaOperation& operation) override;
  void forget(const RmaClient& client) override;
  [[nodiscard]] bool is_busy() const override;

  /// Handles the completion of an operation of kind `one_sided`.
  void complete(OperationContext& context, int error);

  /// Whether the provider has refused an operation, for which `resume` must be called.
  [[nodiscard]] bool is_stalled() const { return !refused_.empty(); }
  /// Returns true if any operation was posted or has ended.
  bool resume();

 private:
  /// At a round trip of 2 microseconds, this many allow 32 million operations a second.
  static constexpr std::size_t most_operations = 64;

  struct Slot : OperationContext, RmaOperation {
    Slot() : OperationContext(OperationKind::one_sided) {}

    RmaClient* client = nullptr;
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    ssize_t refusal = 0;  ///< The result of the last attempt to post it.
  };

  struct alignas(4096) StagingMemory {
    std::array<std::array<std::byte, RmaOperation::staging_size>, most_operations> buffers;
  };

  bool try_post(Slot& slot);
  ssize_t post_atomic(Slot& slot);

  LinkContext& context_;
  LinkTable& links_;
  bool usable_;
  PinningAllowance exposable_;

  // These are made for the first window.
  std::unique_ptr<StagingMemory> staging_;
  std::shared_ptr<MemoryRegion> staging_region_;
  std::vector<Slot> slots_;

  std::vector<Slot*> spare_;
  std::vector<Slot*> refused_;
  std::deque<RmaClient*> waiting_;
  std::vector<Link*> connecting_;
};

}  // namespace starling::transport::fabric
