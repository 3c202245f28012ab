// Divides the bytes of a two-phase access among its aggregators, and each aggregator's file domain into windows.
//
// A Lustre client locks extents of a file's object on each OST, so clients that take turns in one object keep revoking
// each other's locks. The partitioning is therefore group-cyclic. Think of the file as rows of one stripe per OST. The
// aggregators form groups, and each group has a range of consecutive rows. Within a group, each column belongs to one
// aggregator. So no stripe has two aggregators, and an aggregator has one OST unless there are more OSTs than
// aggregators.
//
// A file without stripes has one column, so each aggregator has one range of consecutive windows.
#pragma once

#include "io/striping.hpp"

namespace starling::io {

class FileDomains {
 public:
  /// `bounds` must not be empty, and `striping` is what `striping_within` returns for it.
  FileDomains(ByteRange bounds, const Striping& striping, Bytes largest_window, int most_aggregators);

  [[nodiscard]] int aggregators() const { return static_cast<int>(groups_ * group_size_); }
  [[nodiscard]] Bytes window_size() const { return window_size_; }

  // The remaining methods take an offset within the bounds.

  /// Returns a number below `aggregators()`.
  [[nodiscard]] int aggregator_of(Bytes offset) const;
  /// Each of an aggregator's windows has a later round than the one before it in the file.
  [[nodiscard]] Count round_of(Bytes offset) const;
  [[nodiscard]] Bytes end_of_window(Bytes offset) const;
  /// Returns where the bytes of this offset's aggregator end, or are interrupted by another's.
  [[nodiscard]] Bytes end_of_extent(Bytes offset) const;

 private:
  [[nodiscard]] Count row_of(Bytes offset) const { return offset / block_size_ / columns_ - first_row_; }
  [[nodiscard]] Count column_of(Bytes offset) const { return offset / block_size_ % columns_; }

  Count columns_;
  Bytes block_size_;  ///< A block is one stripe, or with only one column, as many as fit in a window.
  Bytes window_size_;
  Count columns_per_aggregator_;
  Count group_size_;
  Count first_row_;
  Count rows_per_group_;
  Count groups_;
};

}  // namespace starling::io
