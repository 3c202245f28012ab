#include "comm/bootstrap.hpp"

#include <algorithm>
#include <exception>
#include <vector>

#include "coll/sequence/forms.hpp"
#include "comm/connected_processes.hpp"
#include "comm/internal_context.hpp"
#include "job/failures.hpp"
#include "job/job.hpp"
#include "job/network_namespace.hpp"
#include "pt2pt/drain.hpp"
#include "recovery/operations.hpp"

namespace starling::comm {
namespace {

/// What each leader sends to the other leader about its own group.
struct GroupSummary {
  Context context;
  job::ProcessName first;
  std::int64_t size = 0;
  std::uint64_t job = 0;                ///< Zero if the members belong to several jobs.
  std::uint64_t network_namespace = 0;  ///< Zero if the members are in several namespaces.
};

/// What each leader then broadcasts to its own group.
struct IntercommParameters {
  Context context;
  std::int64_t remote_size = 0;
  std::int32_t one_job = 0;
  std::int32_t one_namespace = 0;
};

bool shares_network_namespace(job::Process process) {
  if (job::is_connected_process(process))
    return job::connected_process_address(process).network_namespace == job::network_namespace_id();
  const job::HostMap& hosts = job::current().hosts;
  return hosts.host_of(process) == hosts.host_of(this_process());
}

template <typename T>
std::span<std::byte> bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

template <typename T>
std::span<std::byte> bytes_of(std::vector<T>& values) {
  return std::as_writable_bytes(std::span(values));
}

IntercommParameters negotiate(LeaderLink& link) {
  const Group& group = link.local().group();
  GroupSummary own{unique_context(), job::name_of(group[0]), group.size(),
                   group.has_connected_processes() ? 0 : job::current().id,
                   std::ranges::all_of(members_of(group), shares_network_namespace) ? job::network_namespace_id() : 0};
  GroupSummary remote;
  link.exchange(bytes_of(own), bytes_of(remote), LeaderLink::Step::further);
  return {own.first < remote.first ? own.context : remote.context, remote.size, own.job != 0 && own.job == remote.job,
          own.network_namespace != 0 && own.network_namespace == remote.network_namespace};
}

Ref<const Group> exchange_ranks(LeaderLink& link, const IntercommParameters& parameters) {
  const Group& group = link.local().group();
  std::vector<job::Process> remote(parameters.remote_size);
  if (link.is_leader()) {
    std::vector<job::Process> ours = members_of(group);
    link.exchange(bytes_of(ours), bytes_of(remote), LeaderLink::Step::last);
  }
  link.share(bytes_of(remote));
  return base::make<Group>(std::move(remote), group.session());
}

/// Each member contributes its own address, so that it can first start to listen on enough interfaces for every process
/// that will connect to it.
Ref<const Group> exchange_addresses(LeaderLink& link, const IntercommParameters& parameters) {
  Communicator& local = link.local();
  const bool is_leader = link.is_leader();
  // A member that cannot listen continues with an empty address, so that all ranks fail and none hangs.
  job::ProcessAddress own{job::name_of(this_process())};
  std::exception_ptr failure;
  try {
    own = comm::own_address(parameters.one_namespace == 0);
  } catch (const base::Error&) {
    failure = std::current_exception();
  }
  std::vector<job::ProcessAddress> ours(is_leader ? local.size() : 1);
  std::vector<job::ProcessAddress> theirs(parameters.remote_size);
  coll::run<coll::gather>(local, coll::OrInPlace<Buffer>(Buffer::of_value(own)),
                          coll::Blocks(Buffer::of_value(ours[0])), link.leader());
  if (is_leader) link.exchange(bytes_of(ours), bytes_of(theirs), LeaderLink::Step::further);
  link.share(bytes_of(theirs));
  const auto is_empty = [](const job::ProcessAddress& address) { return address.card_size == 0; };
  bool any_failed = is_leader && (std::ranges::any_of(ours, is_empty) || std::ranges::any_of(theirs, is_empty));
  link.share(bytes_of(any_failed));
  if (failure) std::rethrow_exception(failure);
  if (any_failed) fail(ErrorClass::other, "one of the processes cannot listen for those of another job");
  return comm::group_from_addresses(theirs);
}

/// No launcher tells of deaths outside the family. Only a broken link does, and no other rank can be relied on to have
/// one.
void watch_unrelated(const Group& remote) {
  for (const job::Process member : members_of(remote)) {
    if (job::is_unrelated(member)) pt2pt::open_link(member);
  }
}

/// No process returns until every process has registered the addresses of the other group. The last barrier opens a
/// connection between the jobs. If either job fails, the other learns of it by losing that connection.
void await_both_groups(LeaderLink& link, const Communicator& result) {
  const Ref<Communicator> both = internal_duplicate(result, InternalTraffic::connection);
  coll::run<coll::barrier>(link.local());
  if (link.is_leader()) link.exchange({}, {}, LeaderLink::Step::last);
  try {
    link.share({});
  } catch (const base::Error&) {
    if (link.finished()) recovery::revoke(*both);  // The remote group has gone on to the barrier.
    throw;
  }
  if (job::tolerates_failures()) watch_unrelated(result.peer_group());
  // A revocation may have stopped some processes short of this barrier, and only some of the others can see it.
  const Ref<request::Request> barrier = coll::start<coll::barrier>(*both);
  progress::wait_until([&] { return barrier->complete() || link.revoked(); });
  if (!barrier->complete()) recovery::revoke(*both);
  if (const request::Outcome outcome = barrier->wait_for_outcome(); outcome.error) throw base::Error(*outcome.error);
}

Ref<Communicator> connect_groups_over(LeaderLink& link) {
  const Communicator& local = link.local();
  IntercommParameters parameters;
  if (link.is_leader()) parameters = negotiate(link);
  link.share(bytes_of(parameters));
  const Ref<const Group> remote = (parameters.one_job ? exchange_ranks : exchange_addresses)(link, parameters);
  for (const job::Process member : members_of(*remote)) {
    if (const auto rank = local.group().rank_of(member)) {
      fail(ErrorClass::comm, "rank {} of local_comm is in the remote group too, but the two must be disjoint", *rank);
    }
  }
  auto result =
      base::make<Communicator>(parameters.context, local.rank(), local.group(), remote, local.error_handler());
  if (!parameters.one_job) await_both_groups(link, *result);
  return result;
}

/// The result is the same in every job, because a group's members may belong to different jobs.
Context context_of_tag(std::uint64_t purpose, std::string_view tag) {
  Context context{0, purpose};
  for (const unsigned char character : tag) context = context.derive(character);
  return context;
}

void require_leader(const char* parameter, int leader, const Group& group) {
  if (leader < 0 || leader >= group.size()) {
    fail(ErrorClass::rank, "{} is {}, but its group has {} members", parameter, leader, group.size());
  }
}

Ref<Communicator> among_members(const Group& group, Context purpose, const ErrorHandler& error_handler) {
  const ErrorHandler& handler = error_handler.checked_for(base::Kind::communicator);
  const std::optional<int> rank = own_rank(group);
  if (!rank) return {};
  return base::make<Communicator>(agree_on_context(purpose, group, nullptr), *rank, group, Ref<const Group>(), handler);
}

}  // namespace

Context derive(Context context, job::Process process) {
  const job::ProcessName name = job::name_of(process);
  return context.derive(name.job).derive(name.rank);
}

Context agree_on_context(Context purpose, const Group& group, const Communicator* parent) {
  for (int rank = 0; rank < group.size(); ++rank) purpose = derive(purpose, group[rank]);
  const auto members =
      base::make<Communicator>(purpose, own_rank(group).value_or(0), group, Ref<const Group>(), ErrorHandler::fatal());
  if (parent) members->matcher().follow(parent->matcher());
  Context context = unique_context();
  coll::run<coll::broadcast>(*members, Buffer::of_value(context), 0);
  return context;
}

Ref<Communicator> create_intercommunicator(Communicator& local, int leader, const LeaderRoute& route) {
  LeaderLink link(local, leader, route);
  try {
    return connect_groups_over(link);
  } catch (const base::Error& error) {
    link.withdraw(error);
    throw;
  }
}

Ref<Communicator> create_from_group(const Group& group, std::string_view tag, const Info* hints,
                                    const ErrorHandler& error_handler) {
  Ref<Communicator> result = among_members(group, context_of_tag(1, tag), error_handler);
  if (result) result->set_hints(hints);
  return result;
}

Ref<Communicator> create_from_groups(const Group& local_group, int local_leader, const Group* remote_group,
                                     int remote_leader, std::string_view tag, const Info* hints,
                                     const ErrorHandler& error_handler) {
  if (local_group.size() == 0 || (remote_group && remote_group->size() == 0)) return {};
  require_leader("local_leader", local_leader, local_group);
  Ref<Communicator> leaders;
  if (own_rank(local_group) == local_leader) {
    if (!remote_group) fail(ErrorClass::group, "remote_group is MPI_GROUP_NULL");
    require_leader("remote_leader", remote_leader, *remote_group);
    const job::Process self = this_process();
    const job::Process other = (*remote_group)[remote_leader];
    const auto [low, high] = std::ranges::minmax(self, other, {}, job::name_of);
    leaders = base::make<Communicator>(derive(derive(context_of_tag(2, tag), low), high), 0, base::make<Group>(self, 1),
                                       base::make<Group>(std::vector{other}), ErrorHandler::fatal());
  }
  Ref<Communicator> local;
  try {
    local = among_members(local_group, context_of_tag(3, tag), error_handler);
  } catch (const base::Error& error) {
    if (leaders && error.error_class() == ErrorClass::proc_failed) withdraw_from_remote_leader({leaders.get()}, error);
    throw;
  }
  if (!local) fail(ErrorClass::group, "this process is not in local_group");
  Ref<Communicator> result = create_intercommunicator(*local, local_leader, {leaders.get()});
  result->set_hints(hints);
  return result;
}

}  // namespace starling::comm
