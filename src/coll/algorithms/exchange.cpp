#include "coll/algorithms/exchange.hpp"

#include "datatype/device_reduction.hpp"
#include "gpu/driver.hpp"

namespace starling::coll {

void Exchange::receive_and_combine(int from, const datatype::Reduction& reduction, const Buffer& mine,
                                   const Buffer& result) {
  const bool message_is_left = from < rank();
  // A network carries long data best straight between buffers, but a reduction can be fused only with a receive of
  // frames (net/allreduce-1MiB).
  constexpr Bytes longest_fused_from_network = 64 * 1024;
  if (pt2pt::FusedReduction::suits(reduction) && !mine.on_device() && !result.on_device() &&
      (on_one_host() || result.size() <= longest_fused_from_network)) {
    start_receive(in_group(from), result, {&reduction, mine.data(), message_is_left});
  } else {
    staged_ = std::make_unique<StagedMessage>(reduction, mine, result, message_is_left);
    receive(from, staged_->message());
  }
}

void Exchange::combine_staged() {
  const std::unique_ptr<StagedMessage> staged = std::move(staged_);
  const Buffer message = staged->message();
  staged->message_is_left ? combine(staged->reduction, message, staged->mine, staged->result)
                          : combine(staged->reduction, staged->mine, message, staged->result);
}

void Exchange::combine(const datatype::Reduction& reduction, const Buffer& left, const Buffer& right,
                       const Buffer& result) try {
  if (!failed()) reduction.combine(left, right, result);
} catch (const gpu::Error& error) {
  fail_here(error);
}

void Exchange::copy(const Buffer& from, const Buffer& to) try {
  if (fit(rank(), from.size(), to) == from.size()) datatype::copy(from, to);
} catch (const gpu::Error& error) {
  fail_here(error);
}

bool Exchange::stays_on_device(const Buffer& buffer, const datatype::Reduction* reduction) const {
  return buffer.size() >= shortest_on_device && !segment() && (!reduction || datatype::has_device_kernel(*reduction));
}

void Exchange::fail_here(const base::Error& error) {
  note_failure(error);
  share_failure();
}

void Exchange::fail_in_segment() {
  if (failed()) return host_segment_->note_failed_call();
  note_failure(
      {ErrorClass::other, "the driver of a GPU has failed at another rank of this call, which has the details"});
}

void Exchange::leave_combining_tree() {
  const CombiningTree& tree = segment()->combining_tree();
  if (!tree.calls_match()) [[unlikely]] {
    segment()->note_mismatch();
    tree.for_each_arrival(segment()->epoch(), [&](const Slot& theirs) {
      if (theirs.call != segment()->call()) note_disagreement(theirs);
    });
  }
  segment()->end_epoch();
}

}  // namespace starling::coll
