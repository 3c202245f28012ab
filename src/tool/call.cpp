#include "tool/call.hpp"

#include <algorithm>

#include "check/buffer_use.hpp"
#include "check/collective_signatures.hpp"
#include "check/leaks.hpp"
#include "check/padding.hpp"
#include "check/signatures.hpp"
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
  RequestRecord(CallRecord& record, bool active)
      : operation_(record.operation_), buffer_use_(std::move(record.buffer_use_)), active_(active) {
    if (buffer_use_ && active) buffer_use_->checksum_reads();
  }

  void on_start() override {
    active_ = true;
    operation_.restart();
    if (!buffer_use_) return;
    buffer_use_->start();
    buffer_use_->checksum_reads();
  }

  void on_completion(const request::Outcome& outcome) override {
    if (!std::exchange(active_, false)) return;
    operation_.complete(outcome.status);
    if (buffer_use_) buffer_use_->finish(outcome);
  }

 private:
  profile::Operation operation_;
  std::unique_ptr<check::BufferUse> buffer_use_;
  bool active_;
};

CallRecord* CallRecord::open(const char* procedure, const void* return_address) {
  return new CallRecord(procedure, return_address);
}

void CallRecord::close(CallRecord* record) noexcept { delete record; }

CallRecord::CallRecord(const char* procedure, const void* return_address)
    : procedure_(procedure),
      return_address_(return_address),
      nested_(call_depth++ > 0),
      timer_(procedure, return_address, nested_) {}

CallRecord::~CallRecord() {
  --call_depth;
  if (starts_now_) operation_.record_start();
}

/// Returns null unless STARLING_CHECK is set.
check::BufferUse* CallRecord::buffer_use() {
  if (!buffer_use_ && check::enabled()) {
    buffer_use_ = std::make_unique<check::BufferUse>(base::call_site_of(procedure_, return_address_));
  }
  return buffer_use_.get();
}

void CallRecord::reads(const Buffer& buffer) {
  reads_when_ready(buffer);
  if (buffer_use()) buffer_use_->reads.push_back(buffer);
}

void CallRecord::reads_when_ready(const Buffer& buffer) {
  operation_.reads = true;
  operation_.read = volume_of(buffer);
}

void CallRecord::reads(const coll::Blocks& blocks, int count) {
  operation_.reads = true;
  operation_.read = volume_of(blocks, count);
  for (int block = 0; buffer_use() && block < count; ++block) buffer_use_->reads.push_back(blocks[block]);
}

void CallRecord::writes(const Buffer& buffer) {
  operation_.written = volume_of(buffer);
  if (buffer_use()) buffer_use_->writes.push_back(buffer);
}

void CallRecord::writes(const coll::Blocks& blocks, int count) {
  operation_.written = volume_of(blocks, count);
  for (int block = 0; buffer_use() && block < count; ++block) buffer_use_->writes.push_back(blocks[block]);
}

void CallRecord::reads(const coll::Blocks& blocks, std::span<const int> destinations) {
  reads(without_absent(blocks, destinations), static_cast<int>(destinations.size()));
}

void CallRecord::writes(const coll::Blocks& blocks, std::span<const int> sources) {
  writes(without_absent(blocks, sources), static_cast<int>(sources.size()));
}

void CallRecord::replaces(const Buffer& buffer) {
  reads_when_ready(buffer);
  writes(buffer);
  replaced_ = buffer;
}

void CallRecord::sends_to(int rank, const pt2pt::PointToPointComm& comm) {
  operation_.comm = Ref<const pt2pt::PointToPointComm>(comm);
  operation_.destination = rank;
  operation_.communicates = rank != pt2pt::no_process;
  if (rank == pt2pt::no_process) {
    operation_.reads = false;
    operation_.read = {};
    if (buffer_use_) buffer_use_->reads.clear();
  } else if (buffer_use_ && (replaced_ || !buffer_use_->reads.empty())) {
    const Buffer& data = replaced_ ? *replaced_ : buffer_use_->reads.front();
    signature_ = check::SignatureCode(data, data.size()).bits();
  }
}

void CallRecord::receives_from(int rank, const pt2pt::PointToPointComm* comm) {
  operation_.comm = Ref<const pt2pt::PointToPointComm>(comm);
  operation_.receives = true;
  if (rank == pt2pt::no_process && buffer_use_) buffer_use_->writes.clear();
}

void CallRecord::accesses(int rank) {
  one_sided_ = true;
  operation_.communicates = rank != pt2pt::no_process;
  if (rank != pt2pt::no_process) return;
  operation_ = {.site = operation_.site};
  buffer_use_.reset();
}

void CallRecord::is_root(bool is_root) {
  if (is_root && replaced_ && buffer_use_) std::swap(buffer_use_->reads, buffer_use_->writes);
}

void CallRecord::begin(StartMode start) {
  starts_now_ = start == StartMode::now;
  if (!buffer_use_) return;
  buffer_use_->keep_datatypes();
  // A nested call, such as one in a user's reduction function, may legitimately use the buffers of the outer call.
  if (start == StartMode::now && !nested_) buffer_use_->start();
}

HeaderFlags CallRecord::sends_with(int tag, bool may_be_held) {
  operation_.send_tag = tag;
  if (!buffer_use_) return {};
  return HeaderFlags(pt2pt::TrafficClass::point_to_point, signature_ | (may_be_held ? HeaderFlags::match_ack_bit : 0));
}

void CallRecord::add_precheck(coll::CollectiveCall& collective, int root) {
  if (!buffer_use()) return;
  precheck_ = check::make_signature_check(collective, root, *buffer_use_);
  collective.precheck = precheck_.get();
}

void CallRecord::received(const request::Outcome& outcome) {
  operation_.complete(outcome.status);
  if (buffer_use_) buffer_use_->finish(outcome);
}

void CallRecord::made(base::Object* object) {
  if (!object || object->predefined()) return;
  if (object->kind() == base::Kind::request) {
    auto& request = static_cast<request::Request&>(*object);
    // A flush or an unlock may complete the operation without the request's knowledge.
    if (one_sided_) buffer_use_.reset();
    if (buffer_use_ || request.persistent() || operation_.receives) {
      request.set_callback(std::make_unique<RequestRecord>(*this, !request.persistent()));
    }
  }
  if (!check::enabled()) return;
  const base::CallSite site = base::call_site_of(procedure_, return_address_);
  if (object->kind() == base::Kind::datatype) {
    const auto& type = static_cast<const datatype::Datatype&>(*object);
    if (!type.derived()) return;
    check::check_padding(type, site);
  }
  check::note_origin(*object, site);
}

}  // namespace starling::tool
