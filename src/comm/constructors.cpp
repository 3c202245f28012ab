#include "comm/constructors.hpp"

#include <algorithm>
#include <vector>

#include "coll/sequence/forms.hpp"
#include "comm/allgather.hpp"
#include "comm/attributes.hpp"
#include "comm/bootstrap.hpp"
#include "comm/internal_context.hpp"
#include "job/job.hpp"

namespace starling::comm {
namespace {

/// Gives each of the disjoint groups in one call a context of its own.
Context context_for(Context call, const Group& group) { return derive(call, group[0]); }

Ref<Communicator> make_child(const Communicator& parent, Context context, Ref<const Group> group,
                             const Ref<const Group>& remote_group = {}) {
  const std::optional<int> rank = own_rank(*group);
  if (!rank) return {};
  return base::make<Communicator>(context, *rank, std::move(group), remote_group, parent.error_handler());
}

void require_subset(const Group& group, const Communicator& parent) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (!parent.group().rank_of(group[rank])) fail(ErrorClass::group, "rank {} of group is not in comm's group", rank);
  }
}

struct ColorAndKey {
  static constexpr Color no_color = -1;
  Color color;
  std::int64_t key;
};

/// Returns the members that passed this colour, ordered by key and then by rank.
Ref<const Group> members_with(Color color, const Group& group, const std::vector<ColorAndKey>& choices) {
  std::vector<int> ranks;
  for (int rank = 0; rank < group.size(); ++rank) {
    if (choices[rank].color == color) ranks.push_back(rank);
  }
  std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(choices[rank].key, rank); });
  return include(group, ranks);
}

Ref<Communicator> split_intercommunicator(Communicator& parent, ColorAndKey own) {
  const Context call = parent.next_context();
  const auto side = make_child(parent, context_for(parent.next_context(), parent.group()), parent.group());
  side->matcher().follow(parent.matcher());
  const std::vector<ColorAndKey> local = allgather(*side, own);
  const std::vector<ColorAndKey> remote = allgather(parent, own);
  if (own.color == ColorAndKey::no_color) return {};
  const Ref<const Group> remote_group = members_with(own.color, parent.peer_group(), remote);
  if (remote_group->size() == 0) return {};
  return make_child(parent, call.derive(own.color), members_with(own.color, parent.group(), local), remote_group);
}

}  // namespace

Ref<Communicator> duplicate(Communicator& parent, const Info* hints) {
  parent.require_not_revoked();
  auto child = base::make<Communicator>(parent.next_context(), parent.rank(), parent.group(),
                                        Ref<const Group>(parent.inter() ? &parent.peer_group() : nullptr),
                                        parent.error_handler());
  if (hints) child->set_hints(hints);
  child->set_topology(parent.topology());
  Attributes(parent).copy_to(Attributes(*child));
  return child;
}

StartedDuplicate start_duplicate(Communicator& parent, const Info* hints) try {
  return {duplicate(parent, hints), base::make<request::CompleteRequest>(&parent)};
} catch (const base::Error& error) {
  if (error.error_class() != ErrorClass::revoked) throw;
  return {{}, base::make<request::CompleteRequest>(&parent, error)};
}

Ref<Communicator> create(Communicator& parent, const Group& group) {
  require_subset(group, parent);
  parent.require_not_revoked();
  const std::optional<int> rank = own_rank(group);
  if (parent.inter()) return split_intercommunicator(parent, {rank ? 0 : ColorAndKey::no_color, rank.value_or(0)});
  const Context call = parent.next_context();
  if (!rank) return {};
  return make_child(parent, context_for(call, group), group);
}

Ref<Communicator> create_among_members(Communicator& parent, const Group& group, int tag) {
  require_subset(group, parent);
  if (!own_rank(group)) return {};
  parent.require_not_revoked();
  const Context purpose = internal_context(parent, InternalTraffic::group_creation).derive(tag);
  return make_child(parent, agree_on_context(purpose, group, &parent), group);
}

Ref<Communicator> split(Communicator& parent, std::optional<Color> color, int key) {
  const ColorAndKey own{color.value_or(ColorAndKey::no_color), key};
  if (parent.inter()) return split_intercommunicator(parent, own);
  const Context call = parent.next_context();
  const std::vector<ColorAndKey> choices = allgather(parent, own, coll::CollectiveKind::comm_split);
  if (!color) return {};
  return make_child(parent, call.derive(*color), members_with(*color, parent.group(), choices));
}

Ref<Communicator> merge(Communicator& intercommunicator, bool high) {
  const Context context = intercommunicator.next_context();
  const bool remote_high = allgather(intercommunicator, int{high})[0] != 0;
  const Group& local = intercommunicator.group();
  const Group& remote = intercommunicator.peer_group();
  const bool local_first = std::pair(high, job::name_of(local[0])) < std::pair(remote_high, job::name_of(remote[0]));
  return make_child(intercommunicator, context, local_first ? group_union(local, remote) : group_union(remote, local));
}

}  // namespace starling::comm
