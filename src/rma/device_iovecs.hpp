// How a target carries out a frame whose iovecs are partly or wholly on its GPUs.
//
// Each stretch of the iovecs that lies in one device's memory, or in the host's, becomes a buffer with a datatype of
// its own, so that it takes one copy however many runs it has. An accumulate is computed on the host.
#pragma once

#include <span>
#include <vector>

#include "rma/exposed_memory.hpp"
#include "rma/update.hpp"

namespace starling::rma {

class DeviceIovecs {
 public:
  /// The iovecs must lie within the ranges, and must outlive this.
  DeviceIovecs(AddressableRegion region, const ExposedRanges& ranges, std::span<const StridedIovec> iovecs);

  /// Throws a gpu::Error if a driver fails.
  void execute(const Piece& piece, const Update& update) const;

 private:
  struct Stretch {
    Ref<const datatype::Datatype> type;  ///< Its displacements are the iovecs' offsets.
    gpu::Device* device;
  };

  [[nodiscard]] Buffer buffer_of(const Stretch& stretch) const {
    return {region_.base, 1, stretch.type.get(), stretch.device};
  }
  // These take the first bytes of the packed form.
  void gather(std::span<std::byte> to) const;
  void scatter(std::span<const std::byte> from) const;

  AddressableRegion region_;
  std::span<const StridedIovec> iovecs_;
  std::vector<Stretch> stretches_;
};

}  // namespace starling::rma
