// The copy for users' contiguous data, which may be long and lie anywhere in a page.
//
// From 2 KiB to the size of a core's cache, glibc's memcpy is `rep movsb`. On AMD's processors that runs at half speed
// if the destination is 16 bytes further into its page than the source, and at a thirtieth if it is 8. A large block
// from malloc starts 16 bytes into a page, so there a vector loop takes over (habits/halo-unaligned-32KiB).
#pragma once

#include <cstddef>
#include <cstring>
#include <span>

namespace starling::datatype {

void copy_many_bytes(std::span<const std::byte> from, std::byte* to);

/// The two ranges do not overlap.
inline void copy_bytes(std::span<const std::byte> from, std::byte* to) {
  constexpr std::size_t longest_for_memcpy = 2048;
  if (from.size() > longest_for_memcpy) return copy_many_bytes(from, to);
  // Where GCC knows a bound on the size, it may copy with `rep movsq`, which is slow to start (stream-8B).
  std::size_t size = from.size();
  if (!__builtin_constant_p(size)) asm("" : "+r"(size));
  std::memcpy(to, from.data(), size);
}

}  // namespace starling::datatype
