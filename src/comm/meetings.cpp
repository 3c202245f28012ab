#include "comm/meetings.hpp"

#include <algorithm>
#include <exception>
#include <vector>

#include "coll/forms.hpp"
#include "comm/aside.hpp"
#include "job/job.hpp"
#include "job/place.hpp"
#include "message/guests.hpp"
#include "message/point_to_point.hpp"

namespace starling::comm {
namespace {

/// What a leader tells the other about its group.
struct Introduction {
  Context context;
  job::Name first;
  std::int64_t size = 0;
  std::uint64_t job = 0;    ///< Zero if the members are of several.
  std::uint64_t place = 0;  ///< The same.
};

/// What it then passes on to its own.
struct Terms {
  Context context;
  std::int64_t remote_size = 0;
  std::int32_t one_job = 0;
  std::int32_t one_place = 0;
};

bool is_here(job::Process process) {
  if (job::is_guest(process)) return job::passport_of(process).place == job::this_place();
  const job::HostMap& hosts = job::current().hosts;
  return hosts.host_of(process) == hosts.host_of(this_process());
}

void swap_with_leader(const Bridge& bridge, const Buffer& data, const Buffer& room) {
  const Ref<Communicator> aside = aside_from(*bridge.communicator, Errand::leaders);
  message::send_receive(*aside, data, bridge.remote_leader, message::Postmark::internal(bridge.tag), room,
                        bridge.remote_leader, bridge.tag);
}

Terms negotiate(const Group& group, const Bridge& bridge) {
  const Introduction own{mint_context(), job::name_of(group[0]), group.size(),
                         group.has_guests() ? 0 : job::current().id,
                         std::ranges::all_of(members_of(group), is_here) ? job::this_place() : 0};
  Introduction remote;
  swap_with_leader(bridge, Buffer::of_value(own), Buffer::of_value(remote));
  return {own.first < remote.first ? own.context : remote.context, remote.size, own.job != 0 && own.job == remote.job,
          own.place != 0 && own.place == remote.place};
}

Ref<const Group> swap_ranks(Communicator& local, int leader, const Bridge& bridge, const Terms& terms) {
  std::vector<job::Process> remote(terms.remote_size);
  if (local.rank() == leader) {
    swap_with_leader(bridge, Buffer::of_values(members_of(local.group())), Buffer::of_values(remote));
  }
  coll::run<coll::broadcast>(local, Buffer::of_values(remote), leader);
  return base::make<Group>(std::move(remote), local.group().session());
}

/// Each member gives its own, so it listens widely enough for all that are to meet it.
Ref<const Group> swap_passports(Communicator& local, int leader, const Bridge& bridge, const Terms& terms) {
  const bool leads = local.rank() == leader;
  // A member that cannot listen goes on with an empty passport, so that all fail and none waits.
  job::Passport own{job::name_of(this_process())};
  std::exception_ptr failure;
  try {
    own = message::own_passport(terms.one_place == 0);
  } catch (const base::Error&) {
    failure = std::current_exception();
  }
  std::vector<job::Passport> ours(leads ? local.size() : 1);
  std::vector<job::Passport> theirs(terms.remote_size);
  coll::run<coll::gather>(local, coll::OrInPlace<Buffer>(Buffer::of_value(own)),
                          coll::Blocks(Buffer::of_value(ours[0])), leader);
  if (leads) swap_with_leader(bridge, Buffer::of_values(ours), Buffer::of_values(theirs));
  coll::run<coll::broadcast>(local, Buffer::of_values(theirs), leader);
  const auto is_empty = [](const job::Passport& passport) { return passport.card_size == 0; };
  bool any_failed = leads && (std::ranges::any_of(ours, is_empty) || std::ranges::any_of(theirs, is_empty));
  coll::run<coll::broadcast>(local, Buffer::of_value(any_failed), leader);
  if (failure) std::rethrow_exception(failure);
  if (any_failed) fail(ErrorClass::other, "one of the processes cannot listen for those of another job");
  Ref<const Group> remote = message::welcome(theirs);

  // Nobody goes on until everybody knows everybody.
  coll::run<coll::barrier>(local);
  if (leads) swap_with_leader(bridge, {}, {});
  coll::run<coll::barrier>(local);
  return remote;
}

/// The same in every job, since a group's members need not be of one.
Context context_of_tag(std::uint64_t purpose, std::string_view tag) {
  Context context{0, purpose};
  for (const unsigned char letter : tag) context = context.derive(letter);
  return context;
}

void require_leader(const char* parameter, int leader, const Group& group) {
  if (leader < 0 || leader >= group.size()) {
    fail(ErrorClass::rank, "{} is {}, but its group has {} members", parameter, leader, group.size());
  }
}

Ref<Communicator> among_members(const Group& group, Context purpose, const ErrorHandler& error_handler) {
  const ErrorHandler& handler = error_handler.suiting(base::Kind::communicator);
  const std::optional<int> rank = own_rank(group);
  if (!rank) return {};
  return base::make<Communicator>(agree_on_context(purpose, group), *rank, group, Ref<const Group>(), handler);
}

}  // namespace

Context derive(Context context, job::Process process) {
  const job::Name name = job::name_of(process);
  return context.derive(name.job).derive(name.rank);
}

Context agree_on_context(Context purpose, const Group& group) {
  for (int rank = 0; rank < group.size(); ++rank) purpose = derive(purpose, group[rank]);
  const auto meeting =
      base::make<Communicator>(purpose, own_rank(group).value_or(0), group, Ref<const Group>(), ErrorHandler::fatal());
  Context context = mint_context();
  coll::run<coll::broadcast>(*meeting, Buffer::of_value(context), 0);
  return context;
}

Ref<Communicator> create_intercommunicator(Communicator& local, int leader, const Bridge& bridge) {
  Terms terms;
  if (local.rank() == leader) terms = negotiate(local.group(), bridge);
  coll::run<coll::broadcast>(local, Buffer::of_value(terms), leader);
  const Ref<const Group> remote = (terms.one_job ? swap_ranks : swap_passports)(local, leader, bridge, terms);
  for (const job::Process member : members_of(*remote)) {
    if (const auto rank = local.group().rank_of(member)) {
      fail(ErrorClass::comm, "rank {} of local_comm is in the remote group too, but the two must be disjoint", *rank);
    }
  }
  auto result = base::make<Communicator>(terms.context, local.rank(), local.group(), remote, local.error_handler());
  // This leaves a connection between the jobs, whose loss tells each of the other's failure.
  if (!terms.one_job) coll::run<coll::barrier>(*result);
  return result;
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
  const Ref<Communicator> local = among_members(local_group, context_of_tag(3, tag), error_handler);
  if (!local) fail(ErrorClass::group, "this process is not in local_group");
  Ref<Communicator> result = create_intercommunicator(*local, local_leader, {leaders.get()});
  result->set_hints(hints);
  return result;
}

}  // namespace starling::comm
