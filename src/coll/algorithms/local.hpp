// Collectives within this rank's own group, for other algorithms to build on. On an inter-communicator they leave the
// remote group out.
#pragma once

#include "coll/algorithms/collectives.hpp"
#include "coll/algorithms/packed.hpp"

namespace starling::coll {

Coroutine local_barrier(Exchange& exchange);
Coroutine local_broadcast(Exchange& exchange, const Buffer& buffer, int root);

/// The hierarchy, if there is one and this operation may be applied by hosts.
inline const Hierarchy* hierarchy_for(const Exchange& exchange, const Reduction& reduction) {
  const Hierarchy* hierarchy = exchange.hierarchy();
  return hierarchy && (hierarchy->keeps_order() || reduction.operation().commutative()) ? hierarchy : nullptr;
}

/// Reduces packed data. `result` is significant only at the root, and may be `mine`.
Coroutine local_reduce(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction, int root);

/// The slices of a reduction across hosts. Short data is one slice.
class HostSlices {
 public:
  HostSlices(const Hierarchy& hosts, Bytes size, const Reduction& reduction)
      : hosts_(hosts),
        unit_(reduction.unit()),
        units_(size / unit_),
        count_(size >= hosts.slice_count() * shortest_slice ? hosts.slice_count() : 1) {}

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int leader(int slice) const { return hosts_.slice_leader(slice); }
  [[nodiscard]] std::optional<int> own() const {
    return hosts_.own_slice().value_or(count_) < count_ ? hosts_.own_slice() : std::nullopt;
  }

  Slice operator[](int slice) const { return {start_of(slice), start_of(slice + 1) - start_of(slice)}; }

 private:
  /// In bytes. A shorter message is bound by the network's latency, which more leaders do not help
  /// (net/allreduce-1MiB).
  static constexpr Bytes shortest_slice = 64 * 1024;

  [[nodiscard]] Bytes start_of(int slice) const { return units_ * slice / count_ * unit_; }

  const Hierarchy& hosts_;
  Bytes unit_;
  Count units_;
  int count_;
};

/// Gives each slice's leader that slice of its host's reduction, at the slice's offset in `result`, which may be
/// `mine`. At the other ranks `result` may be empty.
Coroutine reduce_on_host(Exchange& exchange, const HostSlices& slices, Buffer mine, Buffer result,
                         const Reduction& reduction);

/// Gives rank 0 of each group of an inter-communicator the other group's reduction. `result` is significant only there.
Coroutine exchange_reductions(Exchange& exchange, Buffer mine, Buffer result, const Reduction& reduction);

}  // namespace starling::coll
