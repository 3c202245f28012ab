#include "bindings/fortran/layout.hpp"

#include <array>
#include <span>
#include <string>

namespace starling::fortran {

std::optional<SectionLayout> SectionLayout::with_gaps(const ArrayDescriptor& array) {
  SectionLayout layout;
  layout.start_ = static_cast<std::byte*>(array.start);
  layout.run_ = array.element_size;
  for (const ArrayDescriptor::Dimension& dimension : std::span(array.dimensions.data(), array.rank)) {
    const Loop loop{dimension.upper_bound - dimension.lower_bound + 1, dimension.stride * array.span};
    // The array is empty, or else of assumed size.
    if (loop.count <= 0 || layout.run_ == 0) return std::nullopt;
    if (layout.loops_.empty() && loop.stride == layout.run_) {
      layout.run_ *= loop.count;
    } else if (loop.count > 1) {
      layout.loops_.push_back(loop);
    }
  }
  if (layout.loops_.empty()) return std::nullopt;
  return layout;
}

MPI_Aint SectionLayout::size() const {
  MPI_Aint bytes = run_;
  for (const Loop& loop : loops_) bytes *= loop.count;
  return bytes;
}

void SectionLayout::move_bytes(auto move) const {
  MPI_Datatype type = MPI_BYTE;
  for (const auto [count, stride] : loops_) {
    MPI_Datatype inner = type;
    PMPI_Type_create_hvector_c(count, inner == MPI_BYTE ? run_ : 1, stride, inner, &type);
    if (inner != MPI_BYTE) PMPI_Type_free(&inner);
  }
  PMPI_Type_commit(&type);
  const int code = move(type);
  PMPI_Type_free(&type);
  if (code == MPI_SUCCESS) return;

  // The program's own call cannot be made to return the error, and must not succeed with the wrong data.
  std::array<char, MPI_MAX_ERROR_STRING> sentence{};
  int length = 0;
  PMPI_Error_string(code, sentence.data(), &length);
  explain_refusal((std::string("an array section cannot be copied: ") + sentence.data()).c_str());
  PMPI_Abort(MPI_COMM_WORLD, 1);
}

// Bytes are the same in external32. These procedures need no communicator, which a program that uses only sessions
// would lack, and whose hints could rule a GPU's memory out.

void SectionLayout::gather(std::byte* copy) const {
  move_bytes([&](MPI_Datatype type) {
    MPI_Count position = 0;
    return PMPI_Pack_external_c("external32", start_, 1, type, copy, size(), &position);
  });
}

void SectionLayout::scatter(const std::byte* copy) const {
  move_bytes([&](MPI_Datatype type) {
    MPI_Count position = 0;
    return PMPI_Unpack_external_c("external32", copy, size(), &position, start_, 1, type);
  });
}

MPI_Datatype SectionLayout::describe(MPI_Count count, MPI_Datatype element) const {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Aint true_extent = 0;
  if (PMPI_Type_get_extent(element, &lower, &extent) != MPI_SUCCESS) return MPI_DATATYPE_NULL;
  PMPI_Type_get_true_extent(element, &lower, &true_extent);
  if (extent <= 0 || lower < 0 || lower + true_extent > extent || run_ % extent != 0 || count > size() / extent) {
    return MPI_DATATYPE_NULL;
  }

  // The count is split into mixed-radix digits, one for each loop. A digit is the number of that loop's iterations that
  // follow the last complete iteration of the enclosing loop.
  std::vector<Loop> loops{{run_ / extent, extent}};
  loops.insert(loops.end(), loops_.begin(), loops_.end());
  std::vector<MPI_Datatype> parts(loops.size());
  std::vector<MPI_Aint> places(loops.size());
  MPI_Datatype turn = element;
  for (std::size_t depth = 0; depth < loops.size(); ++depth) {
    const auto [turns, stride] = loops[depth];
    const std::size_t part = loops.size() - 1 - depth;
    const MPI_Count digit = part == 0 ? count : count % turns;
    count /= turns;
    PMPI_Type_create_hvector_c(digit, 1, stride, turn, &parts[part]);
    for (std::size_t later = part + 1; later < loops.size(); ++later) places[later] += digit * stride;
    MPI_Datatype inner = turn;
    if (part > 0) PMPI_Type_create_hvector_c(turns, 1, stride, inner, &turn);
    if (depth > 0) PMPI_Type_free(&inner);
  }

  MPI_Datatype whole = MPI_DATATYPE_NULL;
  const std::vector<int> ones(parts.size(), 1);
  PMPI_Type_create_struct(static_cast<int>(parts.size()), ones.data(), places.data(), parts.data(), &whole);
  for (MPI_Datatype& part : parts) PMPI_Type_free(&part);
  PMPI_Type_commit(&whole);
  return whole;
}

}  // namespace starling::fortran
