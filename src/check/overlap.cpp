#include "check/overlap.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <optional>

#include "base/lasting.hpp"
#include "base/text.hpp"
#include "datatype/cursor.hpp"

namespace starling::check {
namespace {

using Claim = Reservation::Claim;

// These bound the time that one call takes. What lies beyond them goes unchecked.
constexpr std::size_t most_runs = 1 << 20;
constexpr int most_interleaved = 16;

struct Run {
  std::uintptr_t start;
  std::uintptr_t end;
};

Run stretch_of(const Buffer& buffer) {
  const Bytes to_last = (buffer.count - 1) * buffer.type->extent();
  const std::uintptr_t start = buffer.address + buffer.type->true_lower_bound() + std::min<Bytes>(to_last, 0);
  return {start, start + buffer.type->true_extent() + std::abs(to_last)};
}

std::vector<Run> sorted_runs(const Buffer& buffer) {
  if (buffer.contiguous()) return {stretch_of(buffer)};
  std::vector<Run> runs;
  Bytes left = buffer.size();
  for (datatype::Cursor cursor(buffer, 0); left > 0 && runs.size() < most_runs;) {
    const datatype::Batch batch = cursor.next(left);
    left -= batch.size();
    batch.for_each_run([&](std::uintptr_t address, Bytes size) {
      runs.push_back({address, address + size});
      return runs.size() < most_runs;
    });
  }
  if (!std::ranges::is_sorted(runs, {}, &Run::start)) std::ranges::sort(runs, {}, &Run::start);
  return runs;
}

std::optional<std::uintptr_t> common_byte(const Buffer& first, const Buffer& second) {
  const std::vector<Run> ones = sorted_runs(first);
  const std::vector<Run> others = sorted_runs(second);
  for (auto one = ones.begin(), other = others.begin(); one != ones.end() && other != others.end();) {
    const std::uintptr_t start = std::max(one->start, other->start);
    if (start < std::min(one->end, other->end)) return start;
    ++(one->end < other->end ? one : other);
  }
  return std::nullopt;
}

struct Registry {
  /// So many of the datatype are known not to overlap.
  struct Cleared {
    Ref<const datatype::Datatype> type;
    Count count = 0;
  };

  /// Stretches of about one length go together, so that those which could reach an address start shortly before it.
  Reservation::Claims& claims_for(std::uintptr_t length) {
    const auto level = std::bit_width(length - 1) % 64;
    used_levels |= std::uint64_t{1} << level;
    return by_length[level];
  }

  std::optional<std::uintptr_t> byte_covered_twice(Buffer buffer);
  void find_clash(Run stretch, const Buffer& buffer, auto found);

  std::mutex mutex;  ///< Guards all this.
  std::array<Reservation::Claims, 64> by_length;
  std::uint64_t used_levels = 0;
  std::array<Cleared, 64> cleared;  ///< By handle.
};

std::optional<std::uintptr_t> Registry::byte_covered_twice(Buffer buffer) {
  if (buffer.contiguous()) return std::nullopt;
  if (std::abs(buffer.type->extent()) >= buffer.type->true_extent()) buffer.count = 1;
  Cleared& known = cleared[buffer.type->handle() % cleared.size()];
  if (known.type.get() == buffer.type && known.count >= buffer.count) return std::nullopt;
  const std::vector<Run> runs = sorted_runs(buffer);
  const auto first = std::ranges::adjacent_find(runs, [](Run one, Run next) { return next.start < one.end; });
  if (first != runs.end()) return std::next(first)->start;
  known = {*buffer.type, buffer.count};
  return std::nullopt;
}

void Registry::find_clash(Run stretch, const Buffer& buffer, auto found) {
  int compared = 0;
  for (std::uint64_t levels = used_levels; levels != 0; levels &= levels - 1) {
    const int level = std::countr_zero(levels);
    const Reservation::Claims& claims = by_length[level];
    const std::uintptr_t reach = std::min(stretch.start, std::uintptr_t{1} << level);
    for (auto at = claims.lower_bound(stretch.start - reach); at != claims.end() && at->first < stretch.end; ++at) {
      if (at->second.end <= stretch.start) continue;
      if (const auto address = common_byte(buffer, at->second.buffer)) return found(at->second, *address);
      if (++compared == most_interleaved) return;
    }
  }
}

}  // namespace

Reservation::Reservation(std::span<const Buffer> buffers, const CallSite& site) : site_(site) {
  auto& registry = base::lasting<Registry>();
  const std::lock_guard lock(registry.mutex);
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const Buffer& buffer = buffers[index];
    if (buffer.size() == 0) continue;
    const Run stretch = stretch_of(buffer);
    const Claim own{buffer, stretch.end, this, index};
    if (const auto address = registry.byte_covered_twice(buffer)) report_clash(own, own, *address);
    registry.find_clash(stretch, buffer, [&](const Claim& other, std::uintptr_t at) { report_clash(own, other, at); });
    claims_.push_back(registry.claims_for(stretch.end - stretch.start).emplace(stretch.start, own));
  }
}

Reservation::~Reservation() {
  auto& registry = base::lasting<Registry>();
  const std::lock_guard lock(registry.mutex);
  for (const auto claim : claims_) registry.claims_for(claim->second.end - claim->first).erase(claim);
}

void Reservation::report_clash(const Claim& own, const Claim& other, std::uintptr_t address) const {
  report(Mistake::overlap, site_, [&] {
    const std::string offset = base::grouped(static_cast<Bytes>(address - own.buffer.address));
    if (other.owner != this) {
      return base::format("the receive buffer overlaps, from its byte {}, that of {}, which is still pending", offset,
                          describe(other.owner->site_));
    }
    if (other.index != own.index) {
      return base::format("blocks {} and {} of the receive buffer overlap. Check the counts and displacements",
                          other.index, own.index);
    }
    return base::format("the receive's datatype overlaps itself, so byte {} of the buffer would be written twice",
                        offset);
  });
}

}  // namespace starling::check
