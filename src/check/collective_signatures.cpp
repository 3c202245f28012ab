#include "check/collective_signatures.hpp"

#include "base/text.hpp"
#include "check/signatures.hpp"
#include "topology/neighbor_collectives.hpp"

namespace starling::check {
namespace {

using coll::CollectiveKind;

struct BlockDescriptor {
  Bytes size;
  std::uint32_t code;
  std::int32_t rank;  ///< The rank that the descriptor comes from.
};

bool reduces(CollectiveKind kind) {
  return kind == CollectiveKind::reduce ||
         (kind >= CollectiveKind::allreduce && kind <= CollectiveKind::reduce_scatter_block);
}

class SignatureCheck final : public coll::Precheck {
 public:
  SignatureCheck(const coll::CollectiveCall& collective, int root, const BufferUse& buffers)
      : comm_(collective.comm), kind_(collective.identity.kind()), root_(root), site_(buffers.site()) {
    if (kind_ == CollectiveKind::reduce_scatter) {
      // Only one element is compared, because the ranks' counts differ and an in-place call does not give their sum.
      expect({buffers.writes.front().slice(0, 1)});
    } else if (kind_ == CollectiveKind::reduce_scatter_block) {
      expect(buffers.writes);
    } else if (kind_ == CollectiveKind::bcast || reduces(kind_)) {
      expect(buffers.reads.empty() ? buffers.writes : buffers.reads);
    } else {
      for (const Buffer& buffer : buffers.reads) sent_.push_back(descriptor_of(buffer));
      expect(buffers.writes);
    }
  }

  /// A persistent collective's arguments do not change, so only its first start is checked.
  coll::Coroutine run(coll::Exchange& exchange) override {
    if (std::exchange(done_, true)) co_return;
    // A block that receives nothing keeps its own descriptor, and so matches.
    std::vector<BlockDescriptor> received = expected_;
    const Buffer receive_buffer = Buffer::of_bytes(received.data(), received.empty() ? 0 : sizeof(BlockDescriptor));
    const Buffer data = Buffer::of_bytes(sent_.data(), sent_.empty() ? 0 : sizeof(BlockDescriptor));
    const DescriptorBuffers arguments{
        .data = sent_.empty() ? std::nullopt : std::optional(data),
        .receive_buffer = received.empty() ? std::nullopt : std::optional(receive_buffer),
        .blocks_to_send = sent_.empty() ? std::nullopt : std::optional(coll::Blocks(data)),
        .blocks_to_fill = coll::Blocks(receive_buffer)};
    co_await exchange_descriptors(exchange, arguments);
    for (std::size_t block = 0; block < received.size(); ++block) compare(received[block], block);
  }

 private:
  /// The descriptors, in each of the argument types that the algorithms take. This must outlive the algorithm.
  struct DescriptorBuffers {
    coll::OrInPlace<Buffer> data;
    coll::OrInPlace<Buffer> receive_buffer;
    coll::OrInPlace<coll::Blocks> blocks_to_send;
    coll::Blocks blocks_to_fill;
    Buffer no_data{};
    coll::Blocks no_blocks{};

    [[nodiscard]] const Buffer& or_none(const coll::OrInPlace<Buffer>& buffer) const {
      return buffer ? *buffer : no_data;
    }
    [[nodiscard]] const coll::Blocks& sent_blocks() const { return blocks_to_send ? *blocks_to_send : no_blocks; }
  };

  [[nodiscard]] BlockDescriptor descriptor_of(const Buffer& buffer) const {
    return {buffer.size(), SignatureCode(buffer, buffer.size()).bits(), comm_.rank()};
  }

  void expect(const std::vector<Buffer>& buffers) {
    for (const Buffer& buffer : buffers) {
      expected_.push_back(descriptor_of(buffer));
      types_.emplace_back(buffer.type);
    }
  }

  coll::Coroutine exchange_descriptors(coll::Exchange& exchange, const DescriptorBuffers& given) const {
    if (kind_ == CollectiveKind::bcast || reduces(kind_)) {
      return coll::broadcast(exchange, given.or_none(given.receive_buffer), kind_ == CollectiveKind::bcast ? root_ : 0);
    }
    if (kind_ <= CollectiveKind::gatherv) return coll::gather(exchange, given.data, given.blocks_to_fill, root_);
    if (kind_ <= CollectiveKind::scatterv)
      return coll::scatter(exchange, given.sent_blocks(), given.receive_buffer, root_);
    if (kind_ <= CollectiveKind::allgatherv) return coll::allgather(exchange, given.data, given.blocks_to_fill);
    if (kind_ <= CollectiveKind::alltoallw) return coll::alltoall(exchange, given.blocks_to_send, given.blocks_to_fill);
    const topology::VirtualTopology* topology = &topology::of(static_cast<const comm::Communicator&>(comm_));
    if (kind_ <= CollectiveKind::neighbor_allgatherv) {
      return topology::allgather(exchange, topology, given.or_none(given.data), given.blocks_to_fill);
    }
    return topology::alltoall(exchange, topology, given.sent_blocks(), given.blocks_to_fill);
  }

  void compare(const BlockDescriptor& theirs, std::size_t block) const {
    const BlockDescriptor& own = expected_[block];
    if (theirs.size == own.size && SignatureCode(theirs.code).agrees_with(SignatureCode(own.code))) return;
    report(FindingKind::signature, site_, [&] {
      return base::format("the type signatures differ: rank {} of {} gives {}, but rank {} expects {}", theirs.rank,
                          comm_.title(), SignatureCode(theirs.code).describe(theirs.size), own.rank,
                          describe_signature({0, 0, types_[block].get()}, own.size));
    });
  }

  const coll::CollectiveComm& comm_;  ///< The collective keeps the communicator alive.
  CollectiveKind kind_;
  int root_;
  CallSite site_;
  bool done_ = false;
  std::vector<BlockDescriptor> sent_;
  std::vector<BlockDescriptor> expected_;
  std::vector<Ref<const datatype::Datatype>> types_;  ///< The datatypes of the expected blocks.
};

}  // namespace

Ref<coll::Precheck> make_signature_check(const coll::CollectiveCall& collective, int root, const BufferUse& buffers) {
  const coll::CollectiveComm& comm = collective.comm;
  const CollectiveKind kind = collective.identity.kind();
  if (reduces(kind) && comm.inter()) return {};
  if (comm.group().has_connected_processes() || comm.peer_group().has_connected_processes()) return {};
  return base::make<SignatureCheck>(collective, root, buffers);
}

}  // namespace starling::check
