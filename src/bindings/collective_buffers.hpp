// The arguments of collectives. An argument that is not significant at this rank may be anything, so it is never read.
// Its conversion is passed as a function, which is called only where the standard gives the argument a meaning.
#pragma once

#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "bindings/aliasing.hpp"
#include "bindings/buffers.hpp"
#include "bindings/ranks.hpp"
#include "coll/sequence/forms.hpp"
#include "datatype/reduction.hpp"
#include "tool/call.hpp"

namespace starling::bindings {

[[gnu::always_inline]] inline coll::CollectiveCall collective_call_of(const tool::Call& call,
                                                                      Communicator& communicator,
                                                                      coll::CallIdentity identity, int root = 0) {
  coll::CollectiveCall collective(communicator, identity);
  if (call.record()) [[unlikely]] {
    call.record()->add_precheck(collective, root);
  }
  return collective;
}

/// Converts a significant argument. Otherwise gives a default-constructed value, or nullopt if the type has none.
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
  if (root == coll::root_here || root == pt2pt::no_process) return std::nullopt;
  return or_in_place(address, is_root(communicator, root), convert);
}

/// Multiplies `count` by the number of ranks, and checks for overflow.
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

namespace outlined {

[[gnu::always_inline]] inline Blocks to_blocks(Argument<const void*> address, Argument<Count> count,
                                               Argument<MPI_Datatype> type, int peers) {
  return Blocks(outlined::to_buffer(address, total_of(count, peers), type).slice(0, peers > 0 ? count.value : 0));
}

/// The v and w forms are out of line already.
[[gnu::always_inline]] inline Blocks to_blocks(auto address, auto counts, auto displacements, auto types, int peers) {
  return bindings::to_blocks(address, counts, displacements, types, peers);
}

template <auto Algorithm, typename... Arguments>
[[gnu::noinline]] Ref<Request> start(const coll::CollectiveCall& collective, Arguments&&... arguments) {
  return coll::start<Algorithm>(collective, std::forward<Arguments>(arguments)...);
}

template <auto Algorithm, typename... Arguments>
[[gnu::noinline, gnu::cold]] Ref<Request> prepare(const coll::CollectiveCall& collective, Arguments&&... arguments) {
  return coll::prepare<Algorithm>(collective, std::forward<Arguments>(arguments)...);
}

}  // namespace outlined

/// One count for each rank of the local group.
template <typename Number>
std::vector<Count> to_shares(Argument<const Number*> counts, const Communicator& communicator);

/// The receive buffer of a reduce-scatter. With MPI_IN_PLACE it also holds the input, and is checked for that length.
/// It is located at that length too, since the share alone may be empty.
Buffer to_own_share(Argument<const void*> address, Argument<Count> count, Argument<MPI_Datatype> type,
                    const Communicator& communicator, bool in_place);
Buffer to_own_share(Argument<const void*> address, const std::vector<Count>& counts, Argument<MPI_Datatype> type,
                    const Communicator& communicator, bool in_place);

[[noreturn, gnu::cold]] void refuse_one_sided(ArgumentName name, const Operation& operation);

[[gnu::always_inline]] inline const Operation& to_reducing_operation(Argument<MPI_Op> handle) {
  const Operation& operation = to_object<Operation>(handle);
  // Of the predefined operations, only MPI_REPLACE and MPI_NO_OP do not commute.
  if (!operation.commutative() && operation.predefined()) refuse_one_sided(handle.name(), operation);
  return operation;
}

[[gnu::always_inline]] inline coll::Reduction to_reduction(const Operation& operation, const Datatype& type) {
  const Datatype* substitute = Abi::lenient ? leniency::substitute_type(operation, type) : nullptr;
  return {operation, substitute ? *substitute : type};
}

/// MPI_Reduce_local.
void checked_reduce_local(const Buffer& in, const Buffer& inout, const Operation& operation);

}  // namespace starling::bindings
