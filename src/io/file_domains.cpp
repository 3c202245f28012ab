#include "io/file_domains.hpp"

#include <algorithm>

namespace starling::io {
namespace {

Count divide_rounding_up(Count dividend, Count divisor) { return (dividend - 1) / divisor + 1; }

Bytes block_size_for(const Striping& striping, Bytes largest_window) {
  if (striping.unit == 0) return largest_window;
  return striping.factor > 1 ? striping.unit : std::max<Count>(largest_window / striping.unit, 1) * striping.unit;
}

}  // namespace

FileDomains::FileDomains(ByteRange bounds, const Striping& striping, Bytes largest_window, int most_aggregators)
    : columns_(std::max<Count>(striping.factor, 1)),
      block_size_(block_size_for(striping, largest_window)),
      window_size_(std::min(largest_window, block_size_)),
      columns_per_aggregator_(divide_rounding_up(columns_, most_aggregators)),
      group_size_(divide_rounding_up(columns_, columns_per_aggregator_)),
      first_row_(bounds.start / block_size_ / columns_) {
  const Count rows = row_of(bounds.end - 1) + 1;
  rows_per_group_ = divide_rounding_up(rows, std::max<Count>(most_aggregators / columns_, 1));
  groups_ = divide_rounding_up(rows, rows_per_group_);
}

int FileDomains::aggregator_of(Bytes offset) const {
  return static_cast<int>(row_of(offset) / rows_per_group_ * group_size_ + column_of(offset) % group_size_);
}

Count FileDomains::round_of(Bytes offset) const {
  const Count earlier_blocks =
      row_of(offset) % rows_per_group_ * columns_per_aggregator_ + column_of(offset) / group_size_;
  return earlier_blocks * divide_rounding_up(block_size_, window_size_) + offset % block_size_ / window_size_;
}

Bytes FileDomains::end_of_window(Bytes offset) const {
  const Bytes within_block = offset % block_size_;
  return offset - within_block + std::min((within_block / window_size_ + 1) * window_size_, block_size_);
}

Bytes FileDomains::end_of_extent(Bytes offset) const {
  if (group_size_ > 1) return (offset / block_size_ + 1) * block_size_;
  return (first_row_ + (row_of(offset) / rows_per_group_ + 1) * rows_per_group_) * columns_ * block_size_;
}

}  // namespace starling::io
