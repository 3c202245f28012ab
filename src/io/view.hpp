// The bytes of a file that one rank sees: copies of a filetype, laid end to end from a displacement.
//
// A position counts only the bytes that are seen, and an offset counts all the file's. Between the two stands a
// datatype::Cursor whose addresses are offsets, so a view takes no more memory than its filetype. A view never changes.
#pragma once

#include "datatype/cursor.hpp"
#include "io/representation.hpp"
#include "io/storage.hpp"

namespace starling::io {

/// No access reaches this offset, so that sums of two offsets do not overflow.
inline constexpr Bytes offset_limit = Bytes{1} << 62;

/// `count` runs of `size` bytes, `stride` apart.
struct Stripes {
  Bytes offset;
  Bytes size;
  Count count;
  Bytes stride;
};

class View final : public base::Object {
 public:
  /// An Error if the standard does not allow these datatypes, which it is stricter about for a file that is writable.
  View(Bytes displacement, const Datatype& etype, const Datatype& filetype, const Representation& representation,
       bool writable);

  // As the user gave them.
  [[nodiscard]] Bytes displacement() const { return displacement_; }
  [[nodiscard]] const Datatype& etype() const { return *etype_; }
  [[nodiscard]] const Datatype& filetype() const { return *filetype_; }
  [[nodiscard]] const Representation& representation() const { return representation_; }

  /// Of an etype in the file. At least 1.
  [[nodiscard]] Bytes etype_size() const { return etype_size_; }
  [[nodiscard]] bool empty() const { return tile_->size() == 0; }

  /// The position of an etype. An Error of class arg unless `size` bytes from there all have valid offsets.
  [[nodiscard]] Bytes position_of(Count etype_index, Bytes size) const;

  /// The index of the first etype that starts at or after the end of a file of this size.
  [[nodiscard]] Count etypes_within(Bytes file_size) const;

  [[nodiscard]] Bytes offset_of(Bytes position) const;

  // What follows takes a range of positions, which is not empty.

  /// Whether every byte lies after the one before. It may not where the filetype or its copies overlap.
  [[nodiscard]] bool ascending(Range positions) const;

  /// The offsets from the first byte to the last. The range is ascending.
  [[nodiscard]] Range hull(Range positions) const {
    return {offset_of(positions.start), offset_of(positions.end - 1) + 1};
  }

  /// The start of an ascending range: as much as lies before the offset.
  [[nodiscard]] Range before(Bytes offset, Range positions) const;

  [[nodiscard]] Count runs_in(Range positions) const;

  /// The view as a buffer in memory, up to the range's end, if the file's first byte were at `address`.
  [[nodiscard]] Buffer laid_over(std::uintptr_t address, Range positions) const {
    return {address + displacement_, (positions.end - 1) / tile_->size() + 1, tile_.get()};
  }

  /// Calls `visit` with Stripes in order, for as long as it returns true.
  void walk(Range positions, auto visit) const {
    datatype::Cursor cursor(laid_over(0, positions), positions.start);
    for (Bytes left = positions.size(); left > 0;) {
      const datatype::Batch batch = cursor.next(left);
      left -= batch.size();
      const auto visit_run = [&](std::uintptr_t address, Bytes size) {
        return visit(Stripes{static_cast<Bytes>(address), size, 1, 0});
      };
      const Stripes rows{static_cast<Bytes>(batch.address), batch.row_size, batch.count, batch.stride};
      if (!(batch.list ? batch.for_each_run(visit_run) : visit(rows))) return;
    }
  }

 private:
  Bytes displacement_;
  Ref<const Datatype> etype_;
  Ref<const Datatype> filetype_;
  const Representation& representation_;
  Ref<const Datatype> tile_;  ///< The filetype as it lies in the file.
  Bytes etype_size_;
  bool tile_ascends_;
};

}  // namespace starling::io
