// Whether the memory that a program has named is there. Only AddressSanitizer and Memcheck know where objects end, so
// they are asked if the program runs under one. Otherwise the kernel says which pages are mapped.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/call_site.hpp"
#include "datatype/buffer.hpp"

namespace starling::check {

/// Returns words such as "is not mapped, from byte 4,096" for the first buffer that has a byte which the program
/// must not touch. Buffers on a GPU are not examined.
std::optional<std::string> find_unaddressable(std::span<const Buffer> buffers);

/// Follows an object that may be a local variable, to tell when its function has returned.
class StackVariable {
 public:
  /// The object must exist now. It counts as a local variable if it is on this thread's stack.
  explicit StackVariable(std::uintptr_t address);

  /// `site` is this thread's current MPI call. Any other thread than the variable's own gets false.
  [[nodiscard]] bool has_gone(const base::CallSite& site) const;

 private:
  std::uintptr_t address_;
  std::uintptr_t stack_end_ = 0;  ///< Zero unless this is a local variable.
};

}  // namespace starling::check
