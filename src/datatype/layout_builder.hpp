// Combines layouts and normalises the result: adjacent runs are merged, evenly spaced runs become a stride, and a
// stride that continues another adds no level. Data that is contiguous in type-map order always ends up as one run.
//
// No step looks inside a list of more than a few runs, so the work is proportional to the constructor's arguments. The
// caller has checked that sizes, offsets and the distances between offsets fit in 64 bits.
#pragma once

#include <forward_list>
#include <span>
#include <vector>

#include "datatype/layout.hpp"

namespace starling::datatype {

struct ByteRun {
  Bytes offset;
  Bytes size;
};

/// Owns lists. Each function returns a layout of one body, made of the items given.
class ListStore {
 public:
  Layout list_of(const std::vector<ByteRun>& runs);
  Layout list_of(std::vector<Layout> parts);

  /// The runs have one size. The first is at `first`, from which the offsets count.
  Layout list_of(Bytes first, std::vector<Bytes> run_offsets, Bytes run_size);

 private:
  struct StoredList {
    std::vector<Bytes> run_offsets;
    std::vector<Layout> parts;
    std::vector<Bytes> starts;
    LayoutList list;
  };

  std::forward_list<StoredList> lists_;
};

/// Returns a layout of the same bytes for which continues_at(step) holds. It adds nothing to the store if that already
/// holds for `layout`.
Layout continuing_at(Bytes step, const Layout& layout, ListStore& store);

/// Undoes continuing_at if that made a list of evenly spaced runs, and otherwise returns the layout as it is. A single
/// element of a vector then has no list.
Layout without_needless_list(const Layout& layout);

/// Joins layouts, in type-map order.
class LayoutBuilder {
 public:
  explicit LayoutBuilder(ListStore& store) : store_(store) {}

  /// The layout must not be empty.
  void append(const Layout& layout);
  void append_run(ByteRun run);
  void reserve_runs(std::size_t count) { runs_.reserve(runs_.size() + count); }

  /// Appends a run of `size` bytes at `base + displacement * unit` for each displacement. There is at least one.
  void append_equal_runs(Bytes base, std::span<const Count> displacements, Bytes unit, Bytes size);

  Layout finish() &&;

 private:
  Layout take_runs();

  ListStore& store_;
  std::vector<Layout> parts_;
  std::vector<ByteRun> runs_;  ///< The runs that follow the last part.
};

}  // namespace starling::datatype
