#include "check/overlap.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <optional>

#include "base/text.hpp"
#include "check/state.hpp"

namespace starling::check {
namespace {

/// A buffer is compared with at most this many pending ones that are interleaved with it, to bound the time of a call.
constexpr int most_interleaved = 16;

std::vector<ByteInterval> sorted_runs(const Buffer& buffer) {
  std::vector<ByteInterval> runs;
  for_each_run(buffer, buffer.size(), most_runs, [&](ByteInterval run) {
    runs.push_back(run);
    return true;
  });
  if (!std::ranges::is_sorted(runs, {}, &ByteInterval::start)) std::ranges::sort(runs, {}, &ByteInterval::start);
  return runs;
}

std::optional<std::uintptr_t> common_byte(const Buffer& first, const Buffer& second) {
  const std::vector<ByteInterval> ones = sorted_runs(first);
  const std::vector<ByteInterval> others = sorted_runs(second);
  for (auto one = ones.begin(), other = others.begin(); one != ones.end() && other != others.end();) {
    const std::uintptr_t start = std::max(one->start, other->start);
    if (start < std::min(one->end, other->end)) return start;
    ++(one->end < other->end ? one : other);
  }
  return std::nullopt;
}

}  // namespace

PendingWrite::WriteRegions& PendingWriteIndex::regions_for(std::uintptr_t length) {
  const auto level = std::bit_width(length - 1) % 64;
  used_levels |= std::uint64_t{1} << level;
  return by_length[level];
}

std::optional<std::uintptr_t> PendingWriteIndex::byte_covered_twice(Buffer buffer) {
  if (buffer.contiguous()) return std::nullopt;
  if (std::abs(buffer.type->extent()) >= buffer.type->true_extent()) buffer.count = 1;
  DisjointType& known = disjoint_types[buffer.type->handle() % disjoint_types.size()];
  if (known.type.get() == buffer.type && known.count >= buffer.count) return std::nullopt;
  const std::vector<ByteInterval> runs = sorted_runs(buffer);
  const auto first =
      std::ranges::adjacent_find(runs, [](ByteInterval one, ByteInterval next) { return next.start < one.end; });
  if (first != runs.end()) return std::next(first)->start;
  known = {*buffer.type, buffer.count};
  return std::nullopt;
}

void PendingWriteIndex::find_overlap(ByteInterval bounds, const Buffer& buffer, auto found) {
  int compared = 0;
  for (std::uint64_t levels = used_levels; levels != 0; levels &= levels - 1) {
    const int level = std::countr_zero(levels);
    const PendingWrite::WriteRegions& regions = by_length[level];
    const std::uintptr_t reach = std::min(bounds.start, std::uintptr_t{1} << level);
    for (auto at = regions.lower_bound(bounds.start - reach); at != regions.end() && at->first < bounds.end; ++at) {
      if (at->second.end <= bounds.start) continue;
      if (const auto address = common_byte(buffer, at->second.buffer)) return found(at->second, *address);
      if (++compared == most_interleaved) return;
    }
  }
}

PendingWrite::PendingWrite(std::span<const Buffer> buffers, const CallSite& its_site, const char* its_name,
                           bool is_readable_early)
    : site(its_site), name(its_name), readable_early(is_readable_early) {
  auto& pending = CheckerState::get().pending_writes;
  const std::lock_guard lock(pending.mutex);
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const Buffer& buffer = buffers[index];
    if (buffer.size() == 0) continue;
    const ByteInterval bounds = bounds_of(buffer);
    const WriteRegion own{buffer, bounds.end, this, index};
    if (const auto address = pending.byte_covered_twice(buffer)) report_overlap(own, own, *address);
    pending.find_overlap(bounds, buffer,
                         [&](const WriteRegion& other, std::uintptr_t at) { report_overlap(own, other, at); });
    regions_.push_back(pending.regions_for(bounds.end - bounds.start).emplace(bounds.start, own));
  }
}

PendingWrite::~PendingWrite() {
  auto& pending = CheckerState::get().pending_writes;
  const std::lock_guard lock(pending.mutex);
  for (const auto region : regions_) pending.regions_for(region->second.end - region->first).erase(region);
}

void PendingWrite::report_overlap(const WriteRegion& own, const WriteRegion& other, std::uintptr_t address) const {
  report(FindingKind::overlap, site, [&] {
    const std::string offset = base::grouped(static_cast<Bytes>(address - own.buffer.address));
    if (other.owner != this) {
      return base::format("the {} overlaps, from its byte {}, that of {}, which is still pending", name, offset,
                          describe(other.owner->site));
    }
    if (other.index != own.index) {
      return base::format("blocks {} and {} of the receive buffer overlap. Check the counts and displacements",
                          other.index, own.index);
    }
    return base::format("the receive's datatype overlaps itself, so byte {} of the buffer would be written twice",
                        offset);
  });
}

void check_not_being_written(std::span<const Buffer> buffers, const CallSite& site, const char* name,
                             const PendingWrite* own) {
  auto& pending = CheckerState::get().pending_writes;
  const std::lock_guard lock(pending.mutex);
  for (const Buffer& buffer : buffers) {
    if (buffer.size() == 0) continue;
    pending.find_overlap(bounds_of(buffer), buffer, [&](const PendingWrite::WriteRegion& region, std::uintptr_t at) {
      const PendingWrite& writer = *region.owner;
      if (writer.readable_early) return;
      report(FindingKind::overlap, site, [&] {
        const std::string whose =
            &writer == own ? "this call, which must be separate" : describe(writer.site) + ", which is still pending";
        return base::format("the {} overlaps, from its byte {}, the {} of {}", name,
                            base::grouped(static_cast<Bytes>(at - buffer.address)), writer.name, whose);
      });
    });
  }
}

}  // namespace starling::check
