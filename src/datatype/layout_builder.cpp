#include "datatype/layout_builder.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace starling::datatype {
namespace {

/// A layout of up to this many runs is flattened into its runs, since visiting it would cost the cursor more than the
/// copy.
constexpr Count few_runs = 8;

/// Runs are cut to one size if that leaves no more than this many pieces for each.
constexpr Count pieces_per_run = 3;

bool has_few_runs(const Layout& layout) {
  if (!layout.list) return layout.count <= few_runs;
  return layout.list->flat() && layout.count * std::ssize(layout.list->run_offsets) <= few_runs;
}

void merge_run(std::vector<ByteRun>& runs, Bytes offset, Bytes size) {
  if (!runs.empty() && runs.back().offset + runs.back().size == offset) {
    runs.back().size += size;
  } else {
    runs.push_back({offset, size});
  }
}

void append_runs(std::vector<ByteRun>& runs, const Layout& layout) {
  for (Count body = 0; body < layout.count; ++body) {
    const Bytes offset = layout.offset + body * layout.stride;
    if (!layout.list) {
      merge_run(runs, offset, layout.body_size);
      continue;
    }
    for (std::size_t run = 0; run < layout.list->run_offsets.size(); ++run) {
      merge_run(runs, offset + layout.list->run_offsets[run], layout.list->size_of(run));
    }
  }
}

/// Undoes continuing_at.
Layout unwrapped(const Layout& layout) {
  if (layout.count != 1 || !layout.list || layout.list->parts.size() != 1) return layout;
  Layout part = layout.list->parts.front();
  part.offset = layout.offset;
  return part;
}

/// There must be at least two runs.
bool evenly_spaced(const std::vector<ByteRun>& runs) {
  const Bytes stride = runs[1].offset - runs[0].offset;
  const auto breaks = [&](const ByteRun& run, const ByteRun& next) {
    return next.size != run.size || next.offset - run.offset != stride;
  };
  return std::adjacent_find(runs.begin(), runs.end(), breaks) == runs.end();
}

}  // namespace

Layout ListStore::list_of(const std::vector<ByteRun>& runs) {
  const Bytes first = runs.front().offset;
  Bytes size = 0;
  Bytes common_size = 0;
  for (const ByteRun& run : runs) {
    size += run.size;
    if (run.size != common_size) common_size = std::gcd(common_size, run.size);
  }

  // In a long list of single elements, a few happen to be adjacent and were merged. Splitting them again lets the whole
  // list be copied with no branch on the size.
  const Count pieces = size / common_size;
  const bool one_size = pieces <= std::ssize(runs) * (std::ssize(runs) > few_runs ? pieces_per_run : 1);
  if (one_size) {
    std::vector<Bytes> offsets;
    offsets.reserve(pieces);
    for (const ByteRun& run : runs) {
      for (Bytes at = 0; at < run.size; at += common_size) offsets.push_back(run.offset - first + at);
    }
    return list_of(first, std::move(offsets), common_size);
  }

  StoredList& stored = lists_.emplace_front();
  stored.run_offsets.reserve(runs.size());
  stored.starts.reserve(runs.size() + 1);
  stored.starts.push_back(0);
  for (const ByteRun& run : runs) {
    stored.run_offsets.push_back(run.offset - first);
    stored.starts.push_back(stored.starts.back() + run.size);
  }
  stored.list = {stored.run_offsets, {}, stored.starts, 0, 0};
  return {first, 1, 0, size, &stored.list};
}

Layout ListStore::list_of(Bytes first, std::vector<Bytes> run_offsets, Bytes run_size) {
  StoredList& stored = lists_.emplace_front();
  stored.run_offsets = std::move(run_offsets);
  stored.list = {stored.run_offsets, {}, {}, run_size, 0};
  return {first, 1, 0, std::ssize(stored.run_offsets) * run_size, &stored.list};
}

Layout ListStore::list_of(std::vector<Layout> parts) {
  const Bytes first = parts.front().offset;
  StoredList& stored = lists_.emplace_front();
  stored.parts = std::move(parts);
  stored.starts.reserve(stored.parts.size() + 1);
  stored.starts.push_back(0);
  int depth_below = 0;
  for (Layout& part : stored.parts) {
    part.offset -= first;
    stored.starts.push_back(stored.starts.back() + part.size());
    if (part.list) depth_below = std::max(depth_below, part.list->depth);
  }
  stored.list = {{}, stored.parts, stored.starts, 0, depth_below + 1};
  return {first, 1, 0, stored.starts.back(), &stored.list};
}

Layout continuing_at(Bytes step, const Layout& layout, ListStore& store) {
  if (const Layout inner = unwrapped(layout); inner.continues_at(step)) return inner;
  if (layout.count == 1) return layout;
  if (!has_few_runs(layout)) return store.list_of(std::vector<Layout>{layout});
  std::vector<ByteRun> runs;
  append_runs(runs, layout);
  return store.list_of(runs);
}

Layout without_needless_list(const Layout& layout) {
  if (layout.count != 1 || !layout.list) return layout;
  if (const Layout inner = unwrapped(layout); !inner.list) return inner;
  const std::span<const Bytes> offsets = layout.list->run_offsets;
  if (!has_few_runs(layout) || layout.list->run_size == 0 || offsets.size() < 2) return layout;
  const Bytes stride = offsets[1] - offsets[0];
  const auto breaks = [&](Bytes offset, Bytes next) { return next - offset != stride; };
  if (std::ranges::adjacent_find(offsets, breaks) != offsets.end()) return layout;
  return {layout.offset, std::ssize(offsets), stride, layout.list->run_size, nullptr};
}

void LayoutBuilder::append(const Layout& layout) {
  if (has_few_runs(layout)) return append_runs(runs_, layout);
  if (!runs_.empty()) parts_.push_back(take_runs());
  parts_.push_back(unwrapped(layout));
}

void LayoutBuilder::append_run(ByteRun run) { merge_run(runs_, run.offset, run.size); }

void LayoutBuilder::append_equal_runs(Bytes base, std::span<const Count> displacements, Bytes unit, Bytes size) {
  const Count count = std::ssize(displacements);
  const Bytes first = displacements[0] * unit;
  std::vector<Bytes> offsets(count);
  const Bytes first_step = count > 1 ? displacements[1] * unit - first : 0;
  Count adjacent = 0;
  Count irregular = 0;
  for (Count run = 1, previous = 0; run < count; ++run) {
    const Bytes offset = displacements[run] * unit - first;
    adjacent += offset - previous == size;
    irregular += offset - previous != first_step;
    previous = offsets[run] = offset;
  }

  // If under half of the runs touch their neighbours, merging those and splitting them again would give the same list.
  if (irregular > 0 && count > 2 * few_runs && 2 * adjacent < count) {
    if (!runs_.empty()) parts_.push_back(take_runs());
    parts_.push_back(store_.list_of(base + first, std::move(offsets), size));
    return;
  }
  for (const Bytes offset : offsets) append_run({base + first + offset, size});
}

Layout LayoutBuilder::finish() && {
  if (parts_.empty()) return runs_.empty() ? Layout{} : take_runs();
  if (!runs_.empty()) parts_.push_back(take_runs());
  return parts_.size() == 1 ? parts_.front() : store_.list_of(std::move(parts_));
}

Layout LayoutBuilder::take_runs() {
  const std::vector<ByteRun> runs = std::exchange(runs_, {});
  const Layout first = Layout::run(runs[0].offset, runs[0].size);
  if (runs.size() == 1) return first;
  if (evenly_spaced(runs)) return first.continued(std::ssize(runs), runs[1].offset - runs[0].offset);
  return store_.list_of(runs);
}

}  // namespace starling::datatype
