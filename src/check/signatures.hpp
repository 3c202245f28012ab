// Type signatures, in few enough bits to travel in a message's mark.
#pragma once

#include <cstdint>
#include <string>

#include "datatype/buffer.hpp"

namespace starling::check {

/// A signature that is all of one named datatype keeps that name, and any other is a hash.
class SignatureCode {
 public:
  /// As a mark has it.
  explicit SignatureCode(std::uint32_t bits = 0) : bits_(bits) {}

  /// Of so many bytes from the start of the buffer.
  SignatureCode(const Buffer& buffer, Bytes size);

  [[nodiscard]] std::uint32_t bits() const { return bits_; }

  /// MPI_PACKED agrees with anything. So does MPI_BYTE, as it does in every MPI, and a message that was not checked.
  [[nodiscard]] bool agrees_with(SignatureCode other) const {
    return bits_ == other.bits_ || bits_ == 0 || other.bits_ == 0;
  }

  /// Such as "4 x MPI_INT", for data of this size.
  [[nodiscard]] std::string describe(Bytes size) const;

 private:
  std::uint32_t bits_;
};

/// The elements of that much of a buffer, spelt out even if they are of several datatypes.
std::string spell_signature(const Buffer& buffer, Bytes size);

}  // namespace starling::check
