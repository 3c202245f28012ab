#include "check/collective_order.hpp"

#include <array>

#include "base/text.hpp"
#include "check/state.hpp"
#include "coll/sequence/forms.hpp"
#include "job/failures.hpp"
#include "progress/wait_reasons.hpp"

namespace starling::check {
namespace {

using coll::CollectiveForm;

struct RankCall {
  CollectiveForm form;
  coll::CollectiveKind kind;
  int rank;

  /// The codes are ordered by form first.
  [[nodiscard]] std::uint64_t code() const {
    return std::uint64_t{static_cast<std::uint8_t>(form)} << 40 | std::uint64_t{static_cast<std::uint8_t>(kind)} << 32 |
           static_cast<std::uint32_t>(rank);
  }
  static RankCall of(std::uint64_t code) {
    return {static_cast<CollectiveForm>(code >> 40), static_cast<coll::CollectiveKind>(code >> 32 & 0xff),
            static_cast<int>(code & 0xffffffff)};
  }
};

/// Calls that differ but have the same form are found by their own messages, and end the job.
class FormComparison final : public coll::Precheck {
 public:
  FormComparison(const coll::CollectiveComm& comm, RankCall own, const CallSite& site)
      : comm_(comm), own_(own), site_(site) {}

  coll::Coroutine run(coll::Exchange& exchange) override {
    std::array least{own_.code(), ~own_.code()};
    co_await coll::allreduce_min(exchange, least);
    const RankCall other = RankCall::of(~least[1]);
    if (least[0] != own_.code() || other.form == own_.form) co_return;
    report(FindingKind::collective_order, site_, [&] {
      return base::format(
          "in its place, rank {} of {} called {}. Every rank must make its collective calls in the same order, whether "
          "they block or not",
          other.rank, comm_.title(), coll::procedure_name(other.kind, other.form));
    });
  }

 private:
  const coll::CollectiveComm& comm_;  ///< The order check keeps the communicator alive.
  RankCall own_;
  CallSite site_;
};

coll::Coroutine no_algorithm(coll::Exchange& /*exchange*/) { co_return; }

const coll::CollectiveComm& comm_of(const request::Request& order_check) {
  return *static_cast<const coll::CollectiveComm*>(order_check.owner());
}

void hold_until_complete(const request::Request& order_check) {
  CheckerState::get().held_sends.hold_call(order_check, [&](progress::WaitReasons& reasons) {
    reasons.add("the others to make the same collective call on " + comm_of(order_check).title());
  });
}

}  // namespace

bool all_ranks_check(const coll::CollectiveComm& comm) {
  return !comm.inter() && !comm.group().has_connected_processes() && !job::tolerates_failures();
}

OrderCheck::OrderCheck(const coll::CollectiveCall& collective, CollectiveForm form, const CallSite& site)
    : is_held_(form == CollectiveForm::blocking &&
               collective.identity.kind() < coll::CollectiveKind::neighbor_allgather) {
  const RankCall own{form, collective.identity.kind(), collective.comm.rank()};
  // As a precheck's, the comparison's messages are not taken for the program's.
  const auto comparison = base::make<FormComparison>(collective.comm, own, site);
  coll::CollectiveCall call(collective.comm);
  call.precheck = comparison.get();
  const auto request = coll::store(call, CollectiveForm::order_check, no_algorithm, coll::SegmentUse::never);
  request->start();
  request_ = request;
}

void OrderCheck::finish(bool succeeded) {
  if (is_held_ && succeeded && CheckerState::get().held_sends.is_holding()) hold_until_complete(*request_);
  auto& pending = CheckerState::get().order_checks;
  const std::lock_guard lock(pending.mutex);
  while (!pending.requests.empty() && pending.requests.front()->complete()) pending.requests.pop_front();
  if (!request_->complete()) pending.requests.push_back(std::move(request_));
}

void await_order_checks(const job::SessionBase* session) {
  auto& pending = CheckerState::get().order_checks;
  std::vector<Ref<request::Request>> awaited;
  if (const std::lock_guard lock(pending.mutex); !pending.requests.empty()) {
    const auto belongs = [&](const auto& request) { return comm_of(*request).group().session().get() == session; };
    std::ranges::copy_if(pending.requests, std::back_inserter(awaited), belongs);
    std::erase_if(pending.requests, belongs);
  }
  for (const Ref<request::Request>& request : awaited) {
    hold_until_complete(*request);
    if (!request->complete()) return;  // The hold has been released.
  }
}

}  // namespace starling::check
