// The arguments of the calls that make, decode and pack datatypes. Arrays are widened to the engine's 64 bits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bindings/handles.hpp"
#include "bindings/outputs.hpp"
#include "datatype/contents.hpp"

namespace starling::bindings {

template <typename Number>
std::vector<Count> to_numbers(Argument<const Number*> numbers, Count length) {
  array_of(numbers, length);
  std::vector<Count> widened(length);
  std::copy_n(numbers.value, length, widened.begin());
  return widened;
}

template <typename Number>
std::vector<Count> to_lengths(Argument<const Number*> lengths, Count length) {
  std::vector<Count> widened = to_numbers(lengths, length);
  for (Count i = 0; i < length; ++i) not_negative(lengths[i]);
  return widened;
}

inline std::span<const int> to_integers(Argument<const int*> integers, Count length) {
  return {array_of(integers, length).value, static_cast<std::size_t>(length)};
}

/// MPI_Type_create_struct. A struct that holds MPI_LB or MPI_UB is resized to them.
Ref<Datatype> make_marked_struct(std::span<const Count> block_lengths, std::span<const Bytes> displacements,
                                 Argument<const MPI_Datatype*> handles, datatype::CountForm form);

std::vector<const Datatype*> to_datatypes(Argument<const MPI_Datatype*> handles, Count length);
std::vector<int> to_distributions(Argument<const int*> distributions, Count length);
std::vector<int> to_distribution_arguments(Argument<const int*> arguments, Count length);

/// A precision or a range, which may be MPI_UNDEFINED.
int to_digits(int digits);

template <typename Number>
void write_envelope(const datatype::Contents& contents, Output<Number> integers, Output<Number> addresses,
                    Output<Number> datatypes, Output<int> combiner) {
  integers = contents.integers.size();
  addresses = contents.addresses.size();
  datatypes = contents.datatypes.size();
  combiner = contents.combiner;
}

/// The arrays must be long enough. The user gets a reference to each of the datatypes.
void write_contents(const datatype::Contents& contents, int* integers, MPI_Aint* addresses, MPI_Count* large_counts,
                    MPI_Datatype* datatypes);

/// The user's position in packed data, widened to 64 bits. It never exceeds the buffer's size, so narrowing it is safe.
template <typename Number>
class Position {
 public:
  explicit Position(Argument<Number*> place) : place_(not_null(place)), value_(*place_) {}
  Position(const Position&) = delete;
  Position& operator=(const Position&) = delete;
  ~Position() { *place_ = static_cast<Number>(value_); }

  operator Bytes&() { return value_; }

 private:
  Number* place_;
  Bytes value_;
};

// Addresses are unsigned, so their arithmetic wraps.
inline MPI_Aint add_addresses(std::uintptr_t first, std::uintptr_t second) {
  return static_cast<MPI_Aint>(first + second);
}
inline MPI_Aint subtract_addresses(std::uintptr_t first, std::uintptr_t second) {
  return static_cast<MPI_Aint>(first - second);
}

}  // namespace starling::bindings
