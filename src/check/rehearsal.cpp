#include "check/rehearsal.hpp"

#include "base/text.hpp"
#include "check/signatures.hpp"
#include "topology/neighbor_collectives.hpp"

namespace starling::check {
namespace {

using coll::Kind;

struct Pledge {
  Bytes size;
  std::uint32_t code;
  std::int32_t rank;  ///< Whose it is, in the team.
};

bool reduces(Kind kind) {
  return kind == Kind::reduce || (kind >= Kind::allreduce && kind <= Kind::reduce_scatter_block);
}

class Rehearsal final : public coll::Prelude {
 public:
  Rehearsal(const coll::Occasion& occasion, int root, const Activity& activity)
      : team_(occasion.team), kind_(occasion.intent.kind()), root_(root), site_(activity.site()) {
    if (kind_ == Kind::reduce_scatter) {
      expect({activity.writes.front().slice(0, 1)});  // The shares differ, and in place nothing gives their sum.
    } else if (kind_ == Kind::reduce_scatter_block) {
      expect(activity.writes);
    } else if (kind_ == Kind::bcast || reduces(kind_)) {
      expect(activity.reads.empty() ? activity.writes : activity.reads);
    } else {
      for (const Buffer& buffer : activity.reads) sent_.push_back(pledge_of(buffer));
      expect(activity.writes);
    }
  }

  /// A persistent collective's arguments do not change, so once is enough.
  coll::Routine run(coll::Exchange& exchange) override {
    if (std::exchange(done_, true)) co_return;
    // What nothing is sent to keeps its own pledge, and so agrees.
    std::vector<Pledge> received = expected_;
    const Buffer room = Buffer::of_bytes(received.data(), received.empty() ? 0 : sizeof(Pledge));
    const Buffer data = Buffer::of_bytes(sent_.data(), sent_.empty() ? 0 : sizeof(Pledge));
    const Arguments arguments{.data = sent_.empty() ? std::nullopt : std::optional(data),
                              .room = received.empty() ? std::nullopt : std::optional(room),
                              .blocks_to_send = sent_.empty() ? std::nullopt : std::optional(coll::Blocks(data)),
                              .blocks_to_fill = coll::Blocks(room)};
    co_await swap_pledges(exchange, arguments);
    for (std::size_t block = 0; block < received.size(); ++block) compare(received[block], block);
  }

 private:
  /// In each of the forms that algorithms take, which must outlast them.
  struct Arguments {
    coll::OrInPlace<Buffer> data;
    coll::OrInPlace<Buffer> room;
    coll::OrInPlace<coll::Blocks> blocks_to_send;
    coll::Blocks blocks_to_fill;
    Buffer no_data{};
    coll::Blocks no_blocks{};

    [[nodiscard]] const Buffer& or_none(const coll::OrInPlace<Buffer>& buffer) const {
      return buffer ? *buffer : no_data;
    }
    [[nodiscard]] const coll::Blocks& sent_blocks() const { return blocks_to_send ? *blocks_to_send : no_blocks; }
  };

  [[nodiscard]] Pledge pledge_of(const Buffer& buffer) const {
    return {buffer.size(), SignatureCode(buffer, buffer.size()).bits(), team_.rank()};
  }

  void expect(const std::vector<Buffer>& buffers) {
    for (const Buffer& buffer : buffers) {
      expected_.push_back(pledge_of(buffer));
      types_.emplace_back(buffer.type);
    }
  }

  coll::Routine swap_pledges(coll::Exchange& exchange, const Arguments& given) const {
    if (kind_ == Kind::bcast || reduces(kind_)) {
      return coll::broadcast(exchange, given.or_none(given.room), kind_ == Kind::bcast ? root_ : 0);
    }
    if (kind_ <= Kind::gatherv) return coll::gather(exchange, given.data, given.blocks_to_fill, root_);
    if (kind_ <= Kind::scatterv) return coll::scatter(exchange, given.sent_blocks(), given.room, root_);
    if (kind_ <= Kind::allgatherv) return coll::allgather(exchange, given.data, given.blocks_to_fill);
    if (kind_ <= Kind::alltoallw) return coll::alltoall(exchange, given.blocks_to_send, given.blocks_to_fill);
    const topology::Topology* topology = &topology::of(static_cast<const comm::Communicator&>(team_));
    if (kind_ <= Kind::neighbor_allgatherv) {
      return topology::allgather(exchange, topology, given.or_none(given.data), given.blocks_to_fill);
    }
    return topology::alltoall(exchange, topology, given.sent_blocks(), given.blocks_to_fill);
  }

  void compare(const Pledge& theirs, std::size_t block) const {
    const Pledge& own = expected_[block];
    if (theirs.size == own.size && SignatureCode(theirs.code).agrees_with(SignatureCode(own.code))) return;
    report(Mistake::signature, site_, [&] {
      return base::format("the type signatures differ: rank {} of {} gives {}, but rank {} expects {}", theirs.rank,
                          team_.title(), SignatureCode(theirs.code).describe(theirs.size), own.rank,
                          spell_signature({0, 0, types_[block].get()}, own.size));
    });
  }

  const coll::Team& team_;  ///< The collective keeps it.
  Kind kind_;
  int root_;
  CallSite site_;
  bool done_ = false;
  std::vector<Pledge> sent_;
  std::vector<Pledge> expected_;
  std::vector<Ref<const datatype::Datatype>> types_;  ///< Of what is expected.
};

}  // namespace

Ref<coll::Prelude> rehearse(const coll::Occasion& occasion, int root, const Activity& activity) {
  const coll::Team& team = occasion.team;
  const Kind kind = occasion.intent.kind();
  if (kind == Kind::barrier || (reduces(kind) && team.inter())) return {};
  if (team.group().has_guests() || team.peers().has_guests()) return {};
  return base::make<Rehearsal>(occasion, root, activity);
}

}  // namespace starling::check
