#include "bindings/collective_buffers.hpp"

namespace starling::bindings {
namespace {

Bytes in_bytes(Argument<Count> displacement, const Datatype& type) {
  Bytes bytes = 0;
  if (__builtin_mul_overflow(displacement.value, type.extent(), &bytes)) {
    refuse(ErrorClass::arg, displacement.name(), displacement.value, "so many extents are more than 2^63 bytes");
  }
  return bytes;
}

}  // namespace

Argument<Count> total_of(const std::vector<Count>& counts) {
  Count total = 0;
  for (const Count count : counts) {
    if (__builtin_add_overflow(total, count, &total)) fail(ErrorClass::count, "recvcounts add up to more than 2^63");
  }
  return {total, "the sum of recvcounts"};
}

template <typename Number, typename Displacement>
Blocks to_blocks(Argument<const void*> address, Argument<const Number*> counts,
                 Argument<const Displacement*> displacements, Argument<MPI_Datatype> type, int peers) {
  array_of(counts, peers);
  array_of(displacements, peers);
  const Datatype& element = to_committed(type);
  std::vector<Buffer> blocks(peers);
  for (Count peer = 0; peer < peers; ++peer) {
    blocks[peer] = buffer_at(address, in_bytes(displacements[peer], element), counts[peer], element);
  }
  return Blocks(std::move(blocks));
}

template <typename Number, typename Displacement>
Blocks to_blocks(Argument<const void*> address, Argument<const Number*> counts,
                 Argument<const Displacement*> displacements, Argument<const MPI_Datatype*> types, int peers) {
  array_of(counts, peers);
  array_of(displacements, peers);
  array_of(types, peers);
  std::vector<Buffer> blocks(peers);
  for (Count peer = 0; peer < peers; ++peer) {
    if (counts[peer].value == 0) continue;
    blocks[peer] = buffer_at(address, displacements[peer].value, counts[peer], to_committed(types[peer]));
  }
  return Blocks(std::move(blocks));
}

template <typename Number>
std::vector<Count> to_shares(Argument<const Number*> counts, const Communicator& communicator) {
  not_null(counts);
  std::vector<Count> shares(communicator.size());
  for (int rank = 0; rank < communicator.size(); ++rank) shares[rank] = to_count(counts[rank]);
  return shares;
}

template Blocks to_blocks(Argument<const void*>, Argument<const int*>, Argument<const int*>, Argument<MPI_Datatype>,
                          int);
template Blocks to_blocks(Argument<const void*>, Argument<const MPI_Count*>, Argument<const MPI_Aint*>,
                          Argument<MPI_Datatype>, int);
template Blocks to_blocks(Argument<const void*>, Argument<const int*>, Argument<const int*>,
                          Argument<const MPI_Datatype*>, int);
template Blocks to_blocks(Argument<const void*>, Argument<const MPI_Count*>, Argument<const MPI_Aint*>,
                          Argument<const MPI_Datatype*>, int);
template Blocks to_blocks(Argument<const void*>, Argument<const int*>, Argument<const MPI_Aint*>,
                          Argument<const MPI_Datatype*>, int);
template std::vector<Count> to_shares(Argument<const int*>, const Communicator&);
template std::vector<Count> to_shares(Argument<const MPI_Count*>, const Communicator&);

Buffer to_own_share(Argument<const void*> address, Argument<Count> count, Argument<MPI_Datatype> type,
                    const Communicator& communicator, bool in_place) {
  const Buffer whole = to_buffer(address, in_place ? total_of(count, communicator.size()) : count, type);
  return located(whole, communicator).slice(0, count.value);
}

Buffer to_own_share(Argument<const void*> address, const std::vector<Count>& counts, Argument<MPI_Datatype> type,
                    const Communicator& communicator, bool in_place) {
  const Argument own(counts[communicator.rank()], "recvcounts", communicator.rank());
  return located(to_buffer(address, in_place ? total_of(counts) : own, type), communicator).slice(0, own.value);
}

void refuse_one_sided(ArgumentName name, const Operation& operation) {
  fail(ErrorClass::op, "{} is {}, which is only for one-sided communication", name.text(), operation.name());
}

void checked_reduce_local(const Buffer& in, const Buffer& inout, const Operation& operation) {
  if (!Abi::lenient && same_start(in, inout)) fail(ErrorClass::buffer, "inbuf and inoutbuf are the same memory");
  datatype::reduce_local(in, inout, operation);
}

}  // namespace starling::bindings
