// How an operation has ended.
#pragma once

#include <memory>
#include <string>

#include "base/error.hpp"
#include "datatype/units.hpp"
#include "request/header_flags.hpp"

namespace starling::request {

// These have the standard ABI's values. Other ABIs translate at their entry points.
inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int no_process = -3;

/// A default-constructed one is the standard's empty status.
struct Status {
  int source = any_source;
  int tag = any_tag;
  Bytes size = 0;
  bool cancelled = false;
  HeaderFlags flags{};
};

/// The error of a receive whose buffer was too small. The receive's status has only the size that fitted.
struct Truncation final : base::Error {
  Truncation(Bytes size, const std::string& sentence) : Error(ErrorClass::truncate, sentence), sent(size) {}
  Bytes sent;
};

/// Whether an error is that of a failed process or a revocation.
inline bool is_fault(const base::Error& error) {
  return error.error_class() == ErrorClass::proc_failed || error.error_class() == ErrorClass::revoked;
}

/// A truncated receive has both a status and an error.
struct Outcome {
  Status status;
  std::unique_ptr<base::Error> error;
};

}  // namespace starling::request
