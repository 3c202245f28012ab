#include "tool/call.hpp"

#include "check/checked_call.hpp"
#include "check/state.hpp"
#include "tool/profile.hpp"

namespace starling::tool {
namespace {

using pt2pt::HeaderFlags;

constinit thread_local int call_depth = 0;

profile::Volume volume_of(const Buffer& buffer) { return {buffer.size(), buffer.device ? buffer.size() : 0}; }

profile::Volume volume_of(const coll::Blocks& blocks, int count) {
  if (blocks.regular()) return volume_of(blocks.run(0, count));
  profile::Volume total;
  for (const Buffer& block : blocks.listed()) {
    total.size += block.size();
    total.on_device += volume_of(block).on_device;
  }
  return total;
}

/// Replaces the blocks for MPI_PROC_NULL neighbours with empty ones, because their addresses may be arbitrary.
coll::Blocks without_absent(const coll::Blocks& blocks, std::span<const int> neighbors) {
  std::vector<Buffer> present(neighbors.size());
  for (int edge = 0; edge < std::ssize(neighbors); ++edge) {
    if (neighbors[edge] != pt2pt::no_process) present[edge] = blocks[edge];
  }
  return coll::Blocks(std::move(present));
}

}  // namespace

[[gnu::hot]] void configure_instrumentation() {
  instrumentation_enabled = check::enabled() || profile::wanted();
  if (check::enabled()) pt2pt::SendHolder::current = &check::CheckerState::get().held_sends;
}

/// The part of a call's record that lives as long as the call's request.
class CallRecord::RequestRecord final : public request::CompletionCallback, public base::Pooled {
 public:
  RequestRecord(profile::Operation operation, std::unique_ptr<check::CheckedRequest> checked, bool active)
      : operation_(std::move(operation)), checked_(std::move(checked)), active_(active) {}

  void on_start() override {
    active_ = true;
    operation_.restart();
    if (checked_) checked_->start();
  }

  void on_completion(const request::Outcome& outcome) override {
    if (!std::exchange(active_, false)) return;
    operation_.complete(outcome.status);
    if (checked_) checked_->finish(outcome);
  }

 private:
  profile::Operation operation_;
  std::unique_ptr<check::CheckedRequest> checked_;
  bool active_;
};

CallRecord* CallRecord::open(const char* procedure, const void* return_address) {
  return new CallRecord(procedure, return_address);
}

void CallRecord::close(CallRecord* record) noexcept { delete record; }

CallRecord::CallRecord(const char* procedure, const void* return_address)
    : timer_(procedure, return_address, /*nested=*/call_depth > 0),
      checked_(check::enabled() ? std::make_unique<check::CheckedCall>(procedure, return_address) : nullptr) {
  ++call_depth;
}

CallRecord::~CallRecord() {
  --call_depth;
  if (starts_now_) operation_.record_start();
}

void CallRecord::reads(const Buffer& buffer) {
  reads_when_ready(buffer);
  if (checked_) checked_->reads(buffer);
}

void CallRecord::reads_when_ready(const Buffer& buffer) {
  operation_.reads = true;
  operation_.read = volume_of(buffer);
}

void CallRecord::reads(const coll::Blocks& blocks, int count) {
  operation_.reads = true;
  operation_.read = volume_of(blocks, count);
  for (int block = 0; checked_ && block < count; ++block) checked_->reads(blocks[block]);
}

void CallRecord::writes(const Buffer& buffer) {
  operation_.written = volume_of(buffer);
  if (checked_) checked_->writes(buffer);
}

void CallRecord::writes_partitions(const Buffer& buffer) {
  operation_.written = volume_of(buffer);
  if (checked_) checked_->writes_partitions(buffer);
}

void CallRecord::writes(const coll::Blocks& blocks, int count) {
  operation_.written = volume_of(blocks, count);
  for (int block = 0; checked_ && block < count; ++block) checked_->writes(blocks[block]);
}

void CallRecord::reads(const coll::Blocks& blocks, std::span<const int> destinations) {
  reads(without_absent(blocks, destinations), static_cast<int>(destinations.size()));
}

void CallRecord::writes(const coll::Blocks& blocks, std::span<const int> sources) {
  writes(without_absent(blocks, sources), static_cast<int>(sources.size()));
}

void CallRecord::replaces(const Buffer& buffer) {
  reads_when_ready(buffer);
  operation_.written = volume_of(buffer);
  if (checked_) checked_->replaces(buffer);
}

void CallRecord::sends_to(int rank, const pt2pt::PointToPointComm& comm) {
  operation_.comm = Ref<const pt2pt::PointToPointComm>(comm);
  operation_.destination = rank;
  operation_.communicates = rank != pt2pt::no_process;
  if (rank == pt2pt::no_process) {
    operation_.reads = false;
    operation_.read = {};
  }
  if (checked_) checked_->sends_to(rank);
}

void CallRecord::receives_from(int rank, const pt2pt::PointToPointComm* comm) {
  operation_.comm = Ref<const pt2pt::PointToPointComm>(comm);
  operation_.receives = true;
  if (checked_) checked_->receives_from(rank);
}

void CallRecord::accesses(rma::Window& window, const rma::Target& target) {
  operation_.communicates = true;
  if (target.rank == pt2pt::no_process) operation_ = {.site = operation_.site};
  if (checked_) checked_->accesses(window, target);
}

void CallRecord::is_root(bool is_root) {
  if (checked_) checked_->is_root(is_root);
}

void CallRecord::begin(StartMode start) {
  starts_now_ = start == StartMode::now;
  if (checked_) checked_->begin(starts_now_);
}

HeaderFlags CallRecord::sends_with(int tag, bool may_be_held) {
  operation_.send_tag = tag;
  return checked_ ? checked_->header_flags(may_be_held) : HeaderFlags();
}

void CallRecord::add_precheck(coll::CollectiveCall& collective, int root) {
  if (checked_) checked_->add_precheck(collective, root);
}

void CallRecord::received(const request::Outcome& outcome) {
  operation_.complete(outcome.status);
  if (checked_) checked_->received(outcome);
}

void CallRecord::accessed(const request::Request* pending, const datatype::Operation* operation) {
  if (checked_) checked_->accessed(pending, operation);
}

void CallRecord::made(base::Object* object) {
  if (!object || object->predefined()) return;
  if (checked_) checked_->made(*object);
  if (object->kind() != base::Kind::request) return;
  auto& request = static_cast<request::Request&>(*object);
  std::unique_ptr<check::CheckedRequest> checked = checked_ ? checked_->follow(request) : nullptr;
  if (checked || request.persistent() || operation_.receives) {
    request.set_callback(std::make_unique<RequestRecord>(operation_, std::move(checked), !request.persistent()));
  }
}

}  // namespace starling::tool
