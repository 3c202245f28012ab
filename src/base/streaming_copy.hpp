// A copy whose stores go to memory without passing through any cache.
#pragma once

#include <cstddef>
#include <span>

namespace starling::base {

#ifdef __x86_64__
inline constexpr bool has_streaming_stores = true;
#else
inline constexpr bool has_streaming_stores = false;  ///< The copy is then an ordinary one.
#endif

/// Bytes. The start of so much data would have left the caches by its end, so it is not put there (pingpong-32MiB,
/// crowd/allreduce-1MiB).
inline constexpr std::ptrdiff_t beyond_caches = 16 << 20;

/// At any alignment. Later stores are ordered after it, as they would be after memcpy.
void streaming_copy(std::span<const std::byte> from, std::byte* to);

/// Has the processor look up the pages that a long copy comes to next. Its own prefetching stops at each of them.
inline void prefetch_pages(const std::byte* start, std::size_t size) {
  constexpr std::size_t smallest_page = 4096;
  for (std::size_t at = 0; at < size; at += smallest_page) __builtin_prefetch(start + at);
}

}  // namespace starling::base
