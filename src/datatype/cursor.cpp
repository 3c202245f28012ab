#include "datatype/cursor.hpp"

#include <algorithm>

namespace starling::datatype {

Cursor::Cursor(const Buffer& buffer, Bytes position) {
  const Layout whole = buffer.layout();
  if (whole.list && whole.list->depth > std::ssize(shallow_levels_)) deep_levels_.resize(whole.list->depth);
  levels_end_ = deep_levels_.empty() ? shallow_levels_.data() : deep_levels_.data();
  descend(whole, buffer.address, position);
}

void Cursor::descend(const Layout& top, std::uintptr_t origin, Bytes position) {
  for (const Layout* layout = &top;;) {
    const auto [offset, count, stride, body_size, list] = *layout;
    const Count body = position < body_size ? 0 : position / body_size;
    position -= body * body_size;
    origin += offset + static_cast<std::uintptr_t>(body) * stride;
    if (!list || list->flat()) {
      rows_ = {origin, count - body, stride, body_size, list, 0, list ? list->run_offsets.size() : 0};
      within_row_ = position;
      return;
    }
    const std::size_t part = position == 0 ? 0 : list->item_at(position);
    *levels_end_++ = {list, origin, count - body, stride, part};
    position -= list->starts[part];
    layout = &list->parts[part];
  }
}

void Cursor::enter_next_part() {
  for (;; --levels_end_) {
    Level& level = levels_end_[-1];
    if (++level.part == level.list->parts.size()) {
      if (--level.bodies_left == 0) continue;
      level.part = 0;
      level.address += level.stride;
    }
    return descend(level.list->parts[level.part], level.address, 0);
  }
}

Batch Cursor::next(Bytes limit) {
  if (rows_.count == 0) enter_next_part();

  Batch batch = rows_;
  Count rows_finished = 0;
  if (within_row_ == 0 && limit >= rows_.row_size) {
    if (limit < rows_.size()) batch.count = limit / rows_.row_size;
    rows_finished = batch.count;
  } else {
    batch = part_of_row(std::min(limit, rows_.row_size - within_row_));
    within_row_ += batch.row_size;
    if (within_row_ < rows_.row_size) return batch;
    within_row_ = 0;
    rows_finished = 1;
  }
  rows_.count -= rows_finished;
  rows_.address += static_cast<std::uintptr_t>(rows_finished) * rows_.stride;
  return batch;
}

/// Returns as many whole runs as fit in `limit`, or else a piece of one run. The limit must lie within the row.
Batch Cursor::part_of_row(Bytes limit) const {
  const LayoutList* list = rows_.list;
  if (!list) return {.address = rows_.address + within_row_, .count = 1, .row_size = limit};

  const std::size_t first = list->item_at(within_row_);
  const Bytes within_run = within_row_ - list->start_of(first);
  const Bytes rest_of_run = list->size_of(first) - within_run;
  if (within_run != 0 || limit < rest_of_run) {
    const std::uintptr_t address = rows_.address + list->run_offsets[first] + within_run;
    return {.address = address, .count = 1, .row_size = std::min(limit, rest_of_run)};
  }
  const std::size_t end = list->item_at(within_row_ + limit);
  return {rows_.address, 1, 0, list->start_of(end) - within_row_, list, first, end};
}

}  // namespace starling::datatype
