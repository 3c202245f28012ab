#include "comm/fault_tolerance.hpp"

#include <utility>
#include <vector>

#include "comm/bootstrap.hpp"
#include "pt2pt/drain.hpp"
#include "pt2pt/faults.hpp"

namespace starling::comm {
namespace {

Ref<const Group> group_within(const Communicator& communicator, std::vector<job::Process> members) {
  if (members.empty()) return empty_group();
  return base::make<Group>(std::move(members), communicator.group().session());
}

void adopt_flag(const recovery::Decision& decision, int& flag) {
  flag = decision.flag;
  if (!decision.unacknowledged) return;
  fail(ErrorClass::proc_failed, "{}, and not every survivor had called MPIX_Comm_ack_failed since",
       pt2pt::proc_failed(*decision.unacknowledged).what());
}

Ref<const Group> without(const Group& group, const std::vector<job::Process>& processes) {
  std::vector<int> ranks;
  for (const job::Process process : processes) {
    if (const std::optional<int> rank = group.rank_of(process)) ranks.push_back(*rank);
  }
  return ranks.empty() ? Ref<const Group>(group) : exclude(group, ranks);
}

}  // namespace

Ref<const Group> failed_group(const Communicator& communicator) {
  return group_within(communicator, communicator.failed_members());
}

Ref<const Group> acknowledged_group(Communicator& communicator) {
  const int count = communicator.acknowledge_failures(0);
  std::vector<job::Process> members = communicator.failed_members();
  members.resize(count);
  return group_within(communicator, std::move(members));
}

void agree(Communicator& communicator, int& flag) {
  communicator.count_agreement();
  adopt_flag(recovery::agree(communicator, flag), flag);
}

Ref<request::Request> start_agreement(Communicator& communicator, int& flag) {
  communicator.count_agreement();
  return recovery::start_agreement(communicator, flag,
                                   [&flag](const recovery::Decision& decision) { adopt_flag(decision, flag); });
}

Ref<Communicator> among_survivors(const Communicator& parent, Context call, const recovery::Decision& decision) {
  // A process may have had another decision, and have sent messages with other ranks before it died.
  for (const job::Process process : decision.ended) call = derive(call, process);
  const Ref<const Group> local = without(parent.group(), decision.ended);
  const Ref<const Group> remote = parent.inter() ? without(parent.peer_group(), decision.ended) : Ref<const Group>();
  const std::optional<int> rank = own_rank(*local);
  if (!rank || (remote && remote->size() == 0)) return {};
  return base::make<Communicator>(call, *rank, local, remote, parent.error_handler());
}

Ref<Communicator> shrink(Communicator& parent) {
  parent.count_agreement();
  const Context call = parent.next_context();
  return among_survivors(parent, call, recovery::agree(parent, 0));
}

Ref<request::Request> start_shrinking(Communicator& parent, std::function<void(Ref<Communicator>)> deliver) {
  parent.count_agreement();
  auto conclude = [&parent, call = parent.next_context(), deliver = std::move(deliver)](
                      const recovery::Decision& decision) { deliver(among_survivors(parent, call, decision)); };
  return recovery::start_agreement(parent, 0, std::move(conclude));
}

void finish_communicating(Communicator& communicator) {
  pt2pt::finish_transfers(communicator);
  pt2pt::await_delivery(communicator.peer_group());  // This serves the receives whose requests the peers have freed.
  if (recovery::agree(communicator, 0).revoked) {
    // The agreement has stopped the revocation from spreading, but some of its messages may be on their way.
    pt2pt::await_delivery(communicator.group());
    pt2pt::await_delivery(communicator.peer_group());
    recovery::agree(communicator, 0);
  }
  recovery::close_and_wait(communicator);
}

}  // namespace starling::comm
