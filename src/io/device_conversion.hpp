// Converts a buffer in any kind of memory to and from a file's representation.
//
// A converter runs on the CPU, and may be a user's function that expects the datatype's own layout. So a buffer on a
// GPU goes through an image of itself on the host, a slice of whole elements at a time.
#pragma once

#include "io/representation.hpp"

namespace starling::io {

// These are Converter::encode and Converter::decode. They throw a gpu::Error if a driver fails.
void encode_anywhere(const Converter& converter, const Buffer& from, std::span<std::byte> to);
void decode_anywhere(const Converter& converter, std::span<std::byte> from, const Buffer& to, Count basic_elements);

}  // namespace starling::io
