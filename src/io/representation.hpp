// Data representations, which say how data is stored in a file: as in memory, in external32, or as a user's conversion
// functions define.
//
// Representations are looked up by name, and are never removed or destroyed.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "datatype/buffer.hpp"

namespace starling::io {

using datatype::Datatype;

/// Converts between a buffer in the host's memory and the file's form of its data, which has no gaps. Any method may
/// call a user's function.
class Converter {
 public:
  virtual ~Converter() = default;

  /// Returns the size in the file of a basic datatype (one that has no members).
  [[nodiscard]] virtual Bytes size_of(const Datatype& basic) const = 0;

  virtual void encode(const Buffer& from, std::span<std::byte> to) const = 0;

  /// `from` is long enough for the whole of `to`, but only the first `basic_elements` basic elements are stored in
  /// `to`.
  virtual void decode(std::span<std::byte> from, const Buffer& to, Count basic_elements) const = 0;
};

struct Representation {
  std::string name;
  std::unique_ptr<const Converter> converter;  ///< Null if the file holds the same bytes as memory.
};

/// Throws an Error of class unsupported_datarep if no representation has this name. The standard's names match in any
/// letter case, unless a user has registered that exact spelling.
const Representation& find_representation(std::string_view name);

/// Throws an Error of class dup_datarep if the name is already registered.
void register_representation(std::string_view name, std::unique_ptr<const Converter> converter);

}  // namespace starling::io
