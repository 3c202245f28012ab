// Copies to, from and within the memory of GPUs. Everything here throws a gpu::Error if the driver fails.
//
// Within one device a copy is one call of the driver, or one kernel if either side has gaps. Anything else is staged
// through pinned host memory, in a pipeline: the device fills or empties one buffer while the CPU works on the other.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "datatype/buffer.hpp"
#include "gpu/device.hpp"

namespace starling::datatype {

/// `copy`, where either buffer is on a device.
void copy_with_device(const Buffer& from, const Buffer& to, Bytes size);

/// The two halves of a pipeline. A short transfer borrows only the first.
class StagingBuffers {
 public:
  static constexpr Bytes capacity = gpu::StreamPool::staging_size;

  explicit StagingBuffers(gpu::Device& device) : device_(device) {}

  /// The half that has the piece with this number.
  gpu::StreamLease& operator[](Count piece) {
    std::optional<gpu::StreamLease>& half = halves_[piece % 2];
    return half ? *half : half.emplace(device_.streams());
  }

  /// The start of that half, as the device sees it.
  Buffer bytes(Count piece, Bytes size) {
    return Buffer::of_bytes(reinterpret_cast<std::uintptr_t>((*this)[piece].staging().data()), size, &device_);
  }

 private:
  gpu::Device& device_;
  std::array<std::optional<gpu::StreamLease>, 2> halves_;
};

/// Reads a range of a device buffer's packed form, in order.
class StagedReader {
 public:
  StagedReader(const Buffer& from, Bytes begin, Bytes end)
      : from_(from), begin_(begin), end_(end), staging_(*from.device) {}

  /// Returns some of the bytes from this offset on. They are valid until the next call, whose offset lies within them
  /// or at their end.
  std::span<const std::byte> read(Bytes offset);

 private:
  Buffer from_;
  Bytes begin_;
  Bytes end_;
  StagingBuffers staging_;
  Count pieces_started_ = 0;
};

/// Writes parts of a device buffer's packed form. Parts that follow one another go to the device together.
class StagedWriter {
 public:
  explicit StagedWriter(const Buffer& to) : to_(to), staging_(*to.device) {}

  /// Calls `fill(offset, bytes)` for each piece of the range.
  void write(Bytes offset, Bytes size, auto fill) {
    for (const Bytes end = offset + size; offset < end;) {
      const std::span room = room_at(offset);
      const Bytes piece = std::min(end - offset, std::ssize(room));
      fill(offset, room.first(piece));
      offset += piece;
      filled_ += piece;
      if (filled_ == StagingBuffers::capacity) start_piece();
    }
  }
  void write(std::span<const std::byte> from, Bytes offset);

  /// Returns once all that has been written is in the buffer.
  void finish();

 private:
  std::span<std::byte> room_at(Bytes offset);
  void start_piece();

  Buffer to_;
  StagingBuffers staging_;
  Count piece_ = 0;        ///< The number of the piece that is being filled.
  Bytes piece_start_ = 0;  ///< Its offset in the packed form.
  Bytes filled_ = 0;
};

}  // namespace starling::datatype
