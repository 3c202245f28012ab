// The arguments of collectives. One that is not significant at this rank may be anything, so it is never looked at:
// its conversion comes as a function, which is called only where the standard gives the argument a meaning.
#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "bindings/buffers.hpp"
#include "bindings/ranks.hpp"
#include "coll/blocks.hpp"
#include "coll/forms.hpp"
#include "datatype/reduction.hpp"
#include "tool/call.hpp"

namespace starling::bindings {

using coll::Blocks;
using coll::OrInPlace;

[[gnu::always_inline]] inline coll::Occasion occasion_of(const tool::Call& call, Communicator& communicator,
                                                         coll::Intent intent, int root = 0) {
  coll::Occasion occasion(communicator, intent);
  if (call.record()) [[unlikely]] {
    call.record()->joins(occasion, root);
  }
  return occasion;
}

/// What the engine takes for an argument that is not significant: an empty one, or else none.
template <typename Convert, typename Value = std::invoke_result_t<Convert>>
auto only_if(bool significant, Convert convert) {
  using Result = std::conditional_t<std::is_default_constructible_v<Value>, Value, std::optional<Value>>;
  return significant ? Result(convert()) : Result();
}

/// Where MPI_IN_PLACE is not allowed, the conversion refuses it.
template <typename Convert, typename Value = std::invoke_result_t<Convert>>
[[gnu::always_inline]] inline OrInPlace<Value> or_in_place(const void* address, bool allowed, Convert convert) {
  if (Abi::in_place(address) && allowed) return std::nullopt;
  return convert();
}

/// The buffer that each rank sends to the root or receives from it. An intra-communicator's root has one too, which
/// may be in place.
template <typename Convert>
OrInPlace<Buffer> at_leaves(const void* address, const Communicator& communicator, int root, Convert convert) {
  if (root == coll::root_here || root == message::no_process) return std::nullopt;
  return or_in_place(address, is_root(communicator, root), convert);
}

/// `count` for each of so many ranks.
[[gnu::always_inline]] inline Argument<Count> total_of(Argument<Count> count, int ranks) {
  Count total = 0;
  if (__builtin_mul_overflow(to_count(count), ranks, &total)) {
    refuse(ErrorClass::count, count.name(), count.value, "so many for each rank are more than 2^63");
  }
  return {total, "the count for all ranks together"};
}
Argument<Count> total_of(const std::vector<Count>& counts);

// One block for each peer. The w form does not look at the datatype of a block whose count is 0.
[[gnu::always_inline]] inline Blocks to_blocks(Argument<const void*> address, Argument<Count> count,
                                               Argument<MPI_Datatype> type, int peers) {
  return Blocks(to_buffer(address, total_of(count, peers), type).slice(0, peers > 0 ? count.value : 0));
}
template <typename Number, typename Displacement>
Blocks to_blocks(Argument<const void*> address, Argument<const Number*> counts,
                 Argument<const Displacement*> displacements, Argument<MPI_Datatype> type, int peers);
template <typename Number, typename Displacement>
Blocks to_blocks(Argument<const void*> address, Argument<const Number*> counts,
                 Argument<const Displacement*> displacements, Argument<const MPI_Datatype*> types, int peers);

/// One count for each rank of the local group.
template <typename Number>
std::vector<Count> to_shares(Argument<const Number*> counts, const Communicator& communicator);

/// Where a reduce-scatter leaves this rank's share. In place, that is also where all the shares come from.
Buffer to_own_share(Argument<const void*> address, Argument<Count> count, Argument<MPI_Datatype> type,
                    const Communicator& communicator, bool in_place);
Buffer to_own_share(Argument<const void*> address, const std::vector<Count>& counts, Argument<MPI_Datatype> type,
                    const Communicator& communicator, bool in_place);

[[noreturn, gnu::cold]] void refuse_one_sided(Name name, const Operation& operation);

[[gnu::always_inline]] inline const Operation& to_reducing_operation(Argument<MPI_Op> handle) {
  const Operation& operation = to_object<Operation>(handle);
  // Of the predefined operations, only MPI_REPLACE and MPI_NO_OP do not commute.
  if (!operation.commutative() && operation.predefined()) refuse_one_sided(handle.name(), operation);
  return operation;
}

/// True only if there is certainly a byte that both have. Buffers with one address and different datatypes or
/// displacements may well be disjoint.
[[gnu::always_inline]] inline bool start_together(const Buffer& first, const Buffer& second) {
  return first.data() == second.data() && first.size() > 0 && second.size() > 0;
}
bool start_together(const Buffer& buffer, const Blocks& blocks);
[[gnu::always_inline]] inline bool start_together(const Blocks& first, const Blocks& second) {
  if (first.regular()) return start_together(first[0], second[0]);
  for (int peer = 0; peer < std::ssize(first.listed()); ++peer) {
    if (start_together(first[peer], second[peer])) return true;
  }
  return false;
}

[[noreturn, gnu::cold]] void refuse_aliased_buffers();

template <typename Data>
[[gnu::always_inline]] inline void require_apart(const OrInPlace<Data>& data, const Data& room,
                                                 const Communicator& /*communicator*/) {
  if (data && start_together(*data, room)) refuse_aliased_buffers();
}

/// A rank's own block, given where MPI_IN_PLACE belongs, is caught at every rank, so that none is left waiting.
void require_apart(const OrInPlace<Buffer>& own, const Blocks& blocks, const Communicator& communicator);
inline void require_apart(const Blocks& blocks, const OrInPlace<Buffer>& own, const Communicator& communicator) {
  require_apart(own, blocks, communicator);
}

/// MPI_Reduce_local.
void reduce_apart(const Buffer& in, const Buffer& inout, const Operation& operation);

}  // namespace starling::bindings
