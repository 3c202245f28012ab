#include "check/checked_call.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <string_view>

#include "check/collective_signatures.hpp"
#include "check/one_sided/conflicts.hpp"
#include "check/one_sided/operations.hpp"
#include "check/one_sided/window_memory.hpp"
#include "check/signatures.hpp"
#include "check/state.hpp"

namespace starling::check {
namespace {

using pt2pt::HeaderFlags;

constinit thread_local CheckedCall* innermost_call = nullptr;

coll::CollectiveForm form_of(std::string_view collective) {
  if (collective.starts_with("MPI_I")) return coll::CollectiveForm::nonblocking;
  const bool persistent = collective.ends_with("_init") || collective.ends_with("_init_c");
  return persistent ? coll::CollectiveForm::persistent : coll::CollectiveForm::blocking;
}

/// The commonest procedures that involve no other process.
bool is_local(std::string_view procedure) {
  constexpr auto prefixes =
      std::to_array<std::string_view>({"MPI_Comm_rank", "MPI_Comm_size", "MPI_Type_", "MPI_Group_", "MPI_Info_"});
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return procedure.starts_with(prefix); });
}

}  // namespace

CheckedRequest::CheckedRequest(const request::Request& request, std::shared_ptr<BufferUse> buffers,
                               const CallSite& site)
    : unstarted_(request.persistent() ? &request : nullptr), buffers_(std::move(buffers)) {
  if (unstarted_) note_persistent_request(request, site);
}

CheckedRequest::~CheckedRequest() {
  if (unstarted_) forget_unstarted(unstarted_);
}

void CheckedRequest::start() {
  if (unstarted_) forget_unstarted(std::exchange(unstarted_, nullptr));
  if (!buffers_) return;
  buffers_->start();
  buffers_->watch_reads();
}

void CheckedRequest::finish(const request::Outcome& outcome) {
  if (!buffers_) return;
  buffers_->finish();
  buffers_->check_signature(outcome);
}

CheckedCall::CheckedCall(const char* procedure, const void* return_address)
    : procedure_(procedure),
      return_address_(return_address),
      outer_(innermost_call),
      exceptions_(std::uncaught_exceptions()) {
  if (!outer_ && thread_level_applies(procedure)) exclusive_use_.check_thread_level(site());
  innermost_call = this;
}

CheckedCall::~CheckedCall() {
  if (order_check_) order_check_->finish(std::uncaught_exceptions() == exceptions_);
  if (publishes_ && !is_local(procedure_)) CheckerState::get().windows.clock.publish();
  innermost_call = outer_;
}

CheckedCall& CheckedCall::current() { return *innermost_call; }

const CallSite& CheckedCall::site() {
  if (!site_) site_ = base::call_site_of(procedure_, return_address_);
  return *site_;
}

BufferUse& CheckedCall::buffers() {
  if (!buffers_) buffers_ = std::make_shared<BufferUse>(site());
  return *buffers_;
}

void CheckedCall::writes_partitions(const Buffer& buffer) {
  writes(buffer);
  buffers_->readable_early = true;
}

void CheckedCall::replaces(const Buffer& buffer) {
  writes(buffer);
  replaced_ = buffer;
}

void CheckedCall::sends_to(int rank) {
  if (!buffers_) return;
  if (rank == pt2pt::no_process) {
    buffers_->reads.clear();
  } else if (replaced_ || !buffers_->reads.empty()) {
    const Buffer& data = replaced_ ? *replaced_ : buffers_->reads.front();
    signature_ = SignatureCode(data, data.size()).bits();
  }
}

void CheckedCall::receives_from(int rank) {
  if (rank == pt2pt::no_process && buffers_) buffers_->writes.clear();
}

void CheckedCall::accesses(rma::Window& window, const rma::Target& target) {
  if (target.rank == pt2pt::no_process) return buffers_.reset();
  window_ = &window;
  target_ = target;
  buffers().one_sided = true;
  // MPI_Compare_and_swap, which alone reads two buffers, may have its result where the value to compare is.
  std::vector<Buffer>& read = buffers_->reads;
  if (read.size() == 2 && read.back().address == buffers_->writes.front().address) read.pop_back();
}

void CheckedCall::is_root(bool is_root) {
  if (is_root && replaced_) std::swap(buffers_->reads, buffers_->writes);
}

void CheckedCall::begin(bool starts_now) {
  if (!buffers_) return;
  buffers_->keep_datatypes();
  // A nested call, such as one in a user's reduction function, may legitimately use the buffers of the outer call.
  if (starts_now && !outer_) buffers_->start();
}

HeaderFlags CheckedCall::header_flags(bool may_be_held) const {
  if (!buffers_) return {};
  return HeaderFlags(pt2pt::TrafficClass::point_to_point, signature_ | (may_be_held ? HeaderFlags::match_ack_bit : 0));
}

void CheckedCall::add_precheck(coll::CollectiveCall& collective, int root) {
  const coll::CollectiveForm form = form_of(procedure_);
  if (base::concurrent()) exclusive_use_.claim_collectives(collective.comm, site());
  const bool all_check = all_ranks_check(collective.comm);
  if (all_check && collective.comm.size() > 1) order_check_.emplace(collective, form, site());
  if (collective.identity.kind() != coll::CollectiveKind::barrier) {
    precheck_ = make_signature_check(collective, root, buffers());
  } else if (all_check && form == coll::CollectiveForm::blocking) {
    precheck_ = make_passive_target_check(collective.comm.group(), site());
  }
  collective.precheck = precheck_.get();
}

void CheckedCall::received(const request::Outcome& outcome) {
  if (buffers_) buffers_->check_signature(outcome);
}

void CheckedCall::accessed(const request::Request* pending, const datatype::Operation* operation) {
  if (window_) check_access(*window_, target_, buffers_, operation, pending);
}

void CheckedCall::made(base::Object& object) {
  if (object.kind() == base::Kind::datatype) {
    const auto& type = static_cast<const datatype::Datatype&>(object);
    if (!type.derived()) return;
    note_padding(type, site());
  }
  if (object.kind() == base::Kind::window) begin_checking(static_cast<rma::Window&>(object), site());
  note_origin(object, site());
}

std::unique_ptr<CheckedRequest> CheckedCall::follow(const request::Request& request) {
  if (!buffers_ && !request.persistent()) return nullptr;
  if (window_) {
    complete_with_request(*window_, target_.rank, *buffers_);
  } else if (!request.persistent()) {
    buffers_->watch_reads();
  }
  return std::make_unique<CheckedRequest>(request, std::move(buffers_), site());
}

}  // namespace starling::check
