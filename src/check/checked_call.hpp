// The checker's part of the record of one MPI call (tool/call.hpp). It learns the call's arguments, and passes them to
// each of the checks.
#pragma once

#include <memory>
#include <optional>

#include "check/buffer_use.hpp"
#include "check/collective_order.hpp"
#include "check/threads.hpp"
#include "rma/operations.hpp"

namespace starling::check {

/// The checker's part of a request.
class CheckedRequest {
 public:
  CheckedRequest(const request::Request& request, std::shared_ptr<BufferUse> buffers, const CallSite& site);
  CheckedRequest(const CheckedRequest&) = delete;
  CheckedRequest& operator=(const CheckedRequest&) = delete;
  ~CheckedRequest();

  /// Called before each start of a persistent request.
  void start();
  void finish(const request::Outcome& outcome);

 private:
  const request::Request* unstarted_;  ///< Null once the request has been started.
  std::shared_ptr<BufferUse> buffers_;
};

class CheckedCall {
 public:
  CheckedCall(const char* procedure, const void* return_address);
  CheckedCall(const CheckedCall&) = delete;
  CheckedCall& operator=(const CheckedCall&) = delete;
  /// This may wait, if the call is a blocking collective.
  ~CheckedCall();

  /// This thread's innermost call.
  static CheckedCall& current();

  const CallSite& site();
  ExclusiveUse& exclusive_use() { return exclusive_use_; }

  // These follow CallRecord's functions of the same names.
  void reads(const Buffer& buffer) { buffers().reads.push_back(buffer); }
  void writes(const Buffer& buffer) { buffers().writes.push_back(buffer); }
  void writes_partitions(const Buffer& buffer);
  void replaces(const Buffer& buffer);
  void sends_to(int rank);
  void receives_from(int rank);
  void accesses(rma::Window& window, const rma::Target& target);
  void is_root(bool is_root);
  void begin(bool starts_now);
  [[nodiscard]] pt2pt::HeaderFlags header_flags(bool may_be_held) const;
  void add_precheck(coll::CollectiveCall& collective, int root);
  void received(const request::Outcome& outcome);
  void accessed(const request::Request* pending, const datatype::Operation* operation);
  void made(base::Object& object);

  /// For a request that the call has made.
  [[nodiscard]] std::unique_ptr<CheckedRequest> follow(const request::Request& request);

  /// Says that no other process can learn anything from this call. See one_sided/origin_accesses.hpp.
  void publishes_nothing() { publishes_ = false; }

 private:
  BufferUse& buffers();

  const char* procedure_;
  const void* return_address_;
  CheckedCall* outer_;  ///< The call whose callback has made this one, if any.
  int exceptions_;      ///< How many were in flight when the call began.
  bool publishes_ = true;
  std::optional<CallSite> site_;
  ExclusiveUse exclusive_use_;

  std::shared_ptr<BufferUse> buffers_;  ///< Null for a call without buffers.
  std::optional<Buffer> replaced_;
  std::uint32_t signature_ = 0;

  rma::Window* window_ = nullptr;  ///< Null unless the call accesses a target.
  rma::Target target_{};

  Ref<coll::Precheck> precheck_;
  std::optional<OrderCheck> order_check_;
};

}  // namespace starling::check
