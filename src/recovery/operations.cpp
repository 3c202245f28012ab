#include "recovery/operations.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "job/failures.hpp"
#include "job/rank_report.hpp"
#include "recovery/service.hpp"

namespace starling::recovery {
namespace {

/// Which of Value::flags this process contributes to.
std::size_t own_side(const Members& members) { return members.own < members.first->size() ? 0 : 1; }

std::vector<int> indexes_of(const Members& members, std::span<const Process> processes) {
  std::vector<int> indexes;
  for (const Process process : processes) {
    const std::optional<int> in_first = members.first->rank_of(process);
    indexes.push_back(in_first ? *in_first : members.first->size() + members.second->rank_of(process).value_or(0));
  }
  std::ranges::sort(indexes);
  return indexes;
}

Value contribution_of(pt2pt::PointToPointComm& comm, const Members& members, int flag) {
  Value value{.revoked = comm.revoked(), .tolerant = job::tolerates_failures()};
  value.flags[own_side(members)] = static_cast<std::uint32_t>(flag);
  if (!progress::has_faults()) return value;
  const int acknowledged = comm.acknowledge_failures(0);
  const std::vector<Process> failed = comm.failed_members();
  value.ended = indexes_of(members, failed);
  value.acknowledged = indexes_of(members, std::span(failed).first(acknowledged));
  return value;
}

Decision interpret(const Members& members, const Value& value) {
  Decision decision;
  decision.flag = static_cast<int>(value.flags[members.second ? 1 - own_side(members) : 0]);
  decision.revoked = value.revoked;
  for (const int member : value.ended) {
    const Process process = members[member];
    decision.ended.push_back(process);
    if (!decision.unacknowledged && !std::ranges::binary_search(value.acknowledged, member) &&
        pt2pt::faults().has_failed(process)) {
      decision.unacknowledged = process;
    }
  }
  return decision;
}

class AgreementRequest final : public request::Request, private PendingAgreement {
 public:
  AgreementRequest(pt2pt::PointToPointComm& comm, std::function<void(const Decision&)> conclude)
      : Request(&comm, State::pending), PendingAgreement(comm), conclude_(std::move(conclude)) {}

  void enter(int flag) {
    Value own = contribution_of(*pt2pt::communicator_of(*this), members(), flag);
    retain();
    service().start(*this, std::move(own));
  }

  [[nodiscard]] bool may_be_freed_while_pending() const override { return false; }

  void describe(progress::WaitReasons& reasons) const override {
    const pt2pt::PointToPointComm& comm = *pt2pt::communicator_of(*this);
    const std::string place = comm.has_title() ? " on " + comm.title(reasons.detail()) : "";
    for (const Process process : service().awaited(*this)) {
      reasons.add(base::format("{} in an agreement{}", job::format_rank(process), place));
    }
  }

 private:
  void resume() override {
    try {
      conclude_(interpret(members(), decision()));
    } catch (const base::Error& error) {
      outcome_.error = std::make_unique<base::Error>(error);
    }
    finish();
    release();
  }

  std::function<void(const Decision&)> conclude_;
};

/// Others would wait for a queued decision until this process next calls MPI, if it ever does.
void await_departure_of_decisions() {
  progress::wait_until([] { return service().decisions_have_left(); });
}

void await_closing(Context context) {
  progress::wait_until([context] { return !service().is_open(context); },
                       [context](progress::WaitReasons& reasons) {
                         for (const Process process : service().awaited_for_closing(context)) {
                           reasons.add(base::format("{} to free a communicator that has had an agreement, or finalise",
                                                    job::format_rank(process)));
                         }
                       });
}

}  // namespace

void revoke(const pt2pt::PointToPointComm& comm) { service().revoke(comm); }

Decision agree(pt2pt::PointToPointComm& comm, int flag) {
  Decision result;
  start_agreement(comm, flag, [&result](const Decision& decision) { result = decision; })->wait();
  await_departure_of_decisions();
  return result;
}

Ref<request::Request> start_agreement(pt2pt::PointToPointComm& comm, int flag,
                                      std::function<void(const Decision&)> conclude) {
  const auto request = base::make<AgreementRequest>(comm, std::move(conclude));
  request->enter(flag);
  progress::retry_refused_frames();
  return request;
}

void close(const pt2pt::PointToPointComm& comm) { service().close(comm.context()); }

void close_and_wait(const pt2pt::PointToPointComm& comm) {
  close(comm);
  await_closing(comm.context());
  await_departure_of_decisions();
}

void close_all_and_wait(const job::SessionBase* session) {
  for (const Context context : service().close_all(session)) await_closing(context);
  await_departure_of_decisions();
}

}  // namespace starling::recovery
