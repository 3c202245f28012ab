// Error codes: the standard's classes, one code for each recent failure, and the classes and codes that users add.
//
// A failure's code always identifies its class. It also identifies the error message, until `remembered_failures` more
// failures have been recorded. The code of a failed process or a revocation is just its class, whose string describes
// the latest such failure. Any thread may call these functions at any thread level.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace starling::comm {

/// Codes are numbered as in the standard ABI. Every class is also a code.
enum class ErrorCode : int {};

inline constexpr int remembered_failures = 224;

constexpr ErrorCode code_of(ErrorClass error_class) { return ErrorCode{static_cast<int>(error_class)}; }

/// An error message of the form "PLACE: SENTENCE".
struct FailureText {
  std::array<char, 512> characters;

  operator std::string_view() const { return characters.data(); }
};

struct RecordedFailure {
  ErrorCode code;
  FailureText text;
};

/// Allocates nothing, so that it can report a lack of memory. A class or code that the user added is returned
/// unchanged.
RecordedFailure record_failure(ErrorClass error_class, const char* place, const char* sentence) noexcept;

bool is_error_code(ErrorCode code);

/// Returns the class of a code that a user's callback returned. A code that is unknown or means success gives class
/// other.
ErrorClass class_or_other(ErrorCode code);

/// Returns the class to throw when a user's callback has returned this code. A code that the user added is kept, so
/// that it reaches the user unchanged.
ErrorClass as_failure(ErrorCode code);

// All of these throw an Error of class arg for a code that does not exist or that they may not change.
ErrorCode error_class(ErrorCode code);
std::string error_string(ErrorCode code);
ErrorCode add_error_class();
ErrorCode add_error_code(ErrorCode error_class);
void add_error_string(ErrorCode code, std::string_view text);
void remove_error_class(ErrorCode error_class);
void remove_error_code(ErrorCode code);
void remove_error_string(ErrorCode code);

/// MPI_Error_string for an ABI that returns a failure's class as its code. The string of a class describes the latest
/// recorded failure of that class, if there is one.
std::string error_string_with_latest(ErrorCode code);

/// MPI_LASTUSEDCODE.
ErrorCode highest_error_class();

}  // namespace starling::comm
