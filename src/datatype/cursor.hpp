// Walks the addresses of a buffer's bytes in type-map order, from any position in its packed form.
//
// The cursor returns batches of runs and not single runs, so that the caller chooses a copy loop once for many runs.
// Seeking to a position takes a division and a binary search on each level of the layout. Nothing here recurses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "datatype/buffer.hpp"
#include "datatype/layout.hpp"

namespace starling::datatype {

/// `count` rows, `stride` bytes apart. If `list` is null, a row is one run at the row's address. Otherwise it is the
/// runs from `first_run` to `end_run` of that flat list, at their offsets from the row's address.
struct Batch {
  std::uintptr_t address = 0;
  Count count = 0;
  Bytes stride = 0;
  Bytes row_size = 0;
  const LayoutList* list = nullptr;
  std::size_t first_run = 0;
  std::size_t end_run = 0;

  [[nodiscard]] Bytes size() const { return count * row_size; }

  /// Calls `visit(address, size)` for each run, until that returns false. True if it never did.
  bool for_each_run(auto visit) const {
    for (Count row = 0; row < count; ++row) {
      const std::uintptr_t start = address + row * stride;
      if (!list && !visit(start, row_size)) return false;
      for (std::size_t run = first_run; list && run < end_run; ++run) {
        if (!visit(start + list->run_offsets[run], list->size_of(run))) return false;
      }
    }
    return true;
  }
};

class Cursor {
 public:
  /// `position` must be the offset of a byte in the packed form, so the buffer cannot be empty.
  Cursor(const Buffer& buffer, Bytes position);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  /// Advances by at least one byte and at most `limit`. The cursor must not be at the end.
  Batch next(Bytes limit);

 private:
  /// The cursor's position within a layout whose body is a list of layouts.
  struct Level {
    const LayoutList* list;
    std::uintptr_t address;  ///< The address of the current body.
    Count bodies_left;       ///< Including the current one.
    Bytes stride;
    std::size_t part;
  };

  void descend(const Layout& top, std::uintptr_t origin, Bytes position);
  void enter_next_part();
  [[nodiscard]] Batch part_of_row(Bytes limit) const;

  Batch rows_;  ///< What is left of the innermost layout, including the row that has been started.
  Bytes within_row_ = 0;
  Level* levels_end_;  ///< Points into one of the two arrays below.
  std::array<Level, 8> shallow_levels_;
  std::vector<Level> deep_levels_;
};

}  // namespace starling::datatype
