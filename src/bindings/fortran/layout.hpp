// Where the bytes of an array section are, in the order of its elements: runs of one length, in nested loops.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bindings/fortran/sections.hpp"

namespace starling::fortran {

class SectionLayout {
 public:
  /// Nothing for an array without gaps.
  static std::optional<SectionLayout> with_gaps(const ArrayDescriptor& array);

  /// In bytes.
  [[nodiscard]] MPI_Aint size() const;

  // The section may be on a GPU, so these leave the copying to the C library.
  void gather(std::byte* copy) const;
  void scatter(const std::byte* copy) const;

  /// A new datatype for what `count` of `element` would be in a contiguous copy, from the start of the section.
  /// MPI_DATATYPE_NULL if an element would lie across a gap or past the end.
  [[nodiscard]] MPI_Datatype describe(MPI_Count count, MPI_Datatype element) const;

 private:
  struct Loop {
    MPI_Aint count, stride;
  };

  /// Calls `move(datatype)`, which returns an error code, with a datatype for all the bytes of the section.
  void move_bytes(auto move) const;

  std::byte* start_ = nullptr;
  MPI_Aint run_ = 0;
  std::vector<Loop> loops_;  ///< The innermost first.
};

}  // namespace starling::fortran
