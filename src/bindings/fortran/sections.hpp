// Choice buffers of mpi_f08, which may be array sections with gaps. The standard has such a buffer behave as a
// contiguous copy would, for as long as the operation lasts.
//
// A blocking call gets that copy. A nonblocking call gets a datatype that picks the same bytes out of the array,
// if it has a count and a datatype for this buffer alone and the runs of the section hold whole elements. Failing that,
// a copy is attached to the request, and is synchronised by the procedures that start and complete requests.
#pragma once

#include <cstddef>
#include <memory>

#include "bindings/fortran/abi.hpp"

namespace starling::fortran {

/// What GNU Fortran passes for an assumed-rank argument of a procedure that is not BIND(C). None of MPICH's procedures
/// is BIND(C), and a profiler written in Fortran expects this form too.
struct ArrayDescriptor {
  struct Dimension {
    std::ptrdiff_t stride, lower_bound, upper_bound;
  };

  /// The list is not complete.
  enum class Type : signed char { other = 0, integer = 1, logical = 2, real = 3, complex = 4 };

  void* start;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_size;
  int version;
  unsigned char rank;
  Type type;
  short attribute;
  std::ptrdiff_t span;                   ///< The bytes in one step of a stride.
  std::array<Dimension, 15> dimensions;  ///< Only `rank` of them exist.
};

/// Converts a CFI_cdesc_t, which GNU Fortran passes to a BIND(C) procedure, and LLVM flang to any. Only the standard
/// ABI has these. Their layout is that of the compiler that the library was built for.
class FromC {
 public:
  explicit FromC(const void* c_descriptor);

  operator const ArrayDescriptor*() const { return &descriptor_; }

 private:
  ArrayDescriptor descriptor_;
};

/// The address of the first element, or C's constant for a sentinel.
void* start_of(const ArrayDescriptor* buffer);

/// For a buffer that cannot have gaps. `refused` is an address that the C procedure will not accept.
void* contiguous_or(void* refused, const ArrayDescriptor* buffer);

enum class SectionAccess { read, write };

class ArraySection {
 public:
  /// `request` is where the call will have put the request for its operation, if it makes one.
  ArraySection(const ArrayDescriptor* buffer, SectionAccess access, const Integer* request = nullptr);
  ArraySection(const ArraySection&) = delete;
  ~ArraySection();

  /// May point the arguments at a count and a datatype that describe the section where it is.
  template <typename Count>
  void describe(Count*& count, Integer*& datatype);

  void* address();

 private:
  struct Gaps;

  void* start_;
  std::unique_ptr<Gaps> gaps_;  ///< Null if there are none.
};

/// Lives for a call that starts, completes or frees requests, and fills, copies back or detaches their copies.
class RequestCopyGuard {
 public:
  enum class For { start, completion, release };

  RequestCopyGuard(For event, const Integer* requests, int count);
  RequestCopyGuard(const RequestCopyGuard&) = delete;
  ~RequestCopyGuard();

 private:
  struct Pending;

  const Integer* requests_;
  std::unique_ptr<Pending> pending_;  ///< Null unless the call may complete a request that has a copy.
};

}  // namespace starling::fortran
