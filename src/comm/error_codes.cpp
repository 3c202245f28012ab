#include "comm/error_codes.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/singleton.hpp"

namespace starling::comm {
namespace {

constexpr std::array class_texts{
    "MPI_SUCCESS: no error",
    "MPI_ERR_BUFFER: a buffer is not valid",
    "MPI_ERR_COUNT: a count is not valid",
    "MPI_ERR_TYPE: a datatype is not valid",
    "MPI_ERR_TAG: a tag is not valid",
    "MPI_ERR_COMM: a communicator is not valid",
    "MPI_ERR_RANK: a rank is not valid",
    "MPI_ERR_REQUEST: a request is not valid",
    "MPI_ERR_ROOT: a root is not valid",
    "MPI_ERR_GROUP: a group is not valid",
    "MPI_ERR_OP: a reduction operation is not valid",
    "MPI_ERR_TOPOLOGY: a topology is not valid",
    "MPI_ERR_DIMS: a dimension is not valid",
    "MPI_ERR_ARG: an argument is not valid",
    "MPI_ERR_UNKNOWN: the cause is not known",
    "MPI_ERR_TRUNCATE: the data is longer than the room for it",
    "MPI_ERR_OTHER: the error has no class of its own",
    "MPI_ERR_INTERN: the MPI library is at fault",
    "MPI_ERR_PENDING: the request has neither failed nor completed",
    "MPI_ERR_IN_STATUS: each request's error code is in its status",
    "MPI_ERR_ACCESS: permission was refused",
    "MPI_ERR_AMODE: a file's access mode is not valid",
    "MPI_ERR_ASSERT: an assertion is not valid",
    "MPI_ERR_BAD_FILE: a file name is not valid",
    "MPI_ERR_BASE: the memory is not from MPI_Alloc_mem",
    "MPI_ERR_CONVERSION: a user's data conversion function failed",
    "MPI_ERR_DISP: a displacement is not valid",
    "MPI_ERR_DUP_DATAREP: the data representation is registered already",
    "MPI_ERR_FILE_EXISTS: the file exists already",
    "MPI_ERR_FILE_IN_USE: some process has the file open",
    "MPI_ERR_FILE: a file handle is not valid",
    "MPI_ERR_INFO_KEY: an info key is empty or too long",
    "MPI_ERR_INFO_NOKEY: the info key is not set",
    "MPI_ERR_INFO_VALUE: an info value is not valid",
    "MPI_ERR_INFO: an info object is not valid",
    "MPI_ERR_IO: reading or writing failed",
    "MPI_ERR_KEYVAL: an attribute key is not valid",
    "MPI_ERR_LOCKTYPE: a lock type is not valid",
    "MPI_ERR_NAME: no such service name is published",
    "MPI_ERR_NO_MEM: there is not enough memory",
    "MPI_ERR_NOT_SAME: the ranks disagree on a collective call or its arguments",
    "MPI_ERR_NO_SPACE: the storage is full",
    "MPI_ERR_NO_SUCH_FILE: the file does not exist",
    "MPI_ERR_PORT: a port name is not valid",
    "MPI_ERR_QUOTA: the storage quota is used up",
    "MPI_ERR_READ_ONLY: the file or its file system is read-only",
    "MPI_ERR_RMA_ATTACH: the memory cannot be attached to the window",
    "MPI_ERR_RMA_CONFLICT: accesses to a window conflict",
    "MPI_ERR_RMA_RANGE: an access lies outside the target's window",
    "MPI_ERR_RMA_SHARED: the memory cannot be shared",
    "MPI_ERR_RMA_SYNC: a one-sided call is wrongly synchronised",
    "MPI_ERR_SERVICE: the service name cannot be unpublished",
    "MPI_ERR_SIZE: a size is not valid",
    "MPI_ERR_SPAWN: the processes could not be started",
    "MPI_ERR_UNSUPPORTED_DATAREP: the data representation is not supported",
    "MPI_ERR_UNSUPPORTED_OPERATION: the operation is not supported",
    "MPI_ERR_WIN: a window is not valid",
    "MPI_ERR_RMA_FLAVOR: the window is of the wrong flavour",
    "MPI_ERR_PROC_ABORTED: a peer has aborted",
    "MPI_ERR_VALUE_TOO_LARGE: a value is too large to store",
    "MPI_ERR_SESSION: a session is not valid",
    "MPI_ERR_ERRHANDLER: an error handler is not valid",
    "MPI_ERR_ABI: the ABI's properties cannot be set like that",
};
constexpr int standard_classes = static_cast<int>(class_texts.size());
static_assert(standard_classes == static_cast<int>(ErrorClass::abi) + 1);

/// Programs compare a call's result with these classes, so such a failure's code is its class.
constexpr int first_fault_class = static_cast<int>(ErrorClass::proc_failed);
constexpr std::array fault_class_texts{
    "MPIX_ERR_PROC_FAILED: a process has failed",
    "MPIX_ERR_PROC_FAILED_PENDING: a process that could have sent the message has failed, and the receive is still "
    "active",
    "MPIX_ERR_REVOKED: the communicator has been revoked",
};
static_assert(first_fault_class + fault_class_texts.size() == static_cast<int>(ErrorClass::revoked) + 1);

/// MPI_T's return codes are classes too.
constexpr int first_tool_class = 1001;
constexpr std::array tool_class_texts{
    "MPI_T_ERR_CANNOT_INIT: the tool interface cannot be initialised",
    "MPI_T_ERR_NOT_ACCESSIBLE: this cannot be reached now",
    "MPI_T_ERR_NOT_INITIALIZED: the tool interface is not initialised",
    "MPI_T_ERR_NOT_SUPPORTED: this is not supported",
    "MPI_T_ERR_MEMORY: there is not enough memory",
    "MPI_T_ERR_INVALID: an argument is not valid",
    "MPI_T_ERR_INVALID_INDEX: an index is not valid",
    "MPI_T_ERR_INVALID_ITEM: an enumeration has no such item",
    "MPI_T_ERR_INVALID_SESSION: a performance experiment session is not valid",
    "MPI_T_ERR_INVALID_HANDLE: a handle is not valid",
    "MPI_T_ERR_INVALID_NAME: nothing has this name",
    "MPI_T_ERR_OUT_OF_HANDLES: there are no more handles",
    "MPI_T_ERR_OUT_OF_SESSIONS: there are no more performance experiment sessions",
    "MPI_T_ERR_CVAR_SET_NOT_NOW: the control variable cannot be set now",
    "MPI_T_ERR_CVAR_SET_NEVER: the control variable can never be set",
    "MPI_T_ERR_PVAR_NO_WRITE: the performance variable cannot be written or reset",
    "MPI_T_ERR_PVAR_NO_STARTSTOP: the performance variable cannot be started or stopped",
    "MPI_T_ERR_PVAR_NO_ATOMIC: the performance variable cannot be read and reset at once",
};

// A failure's code is first_failure + slot * class_span + class, which is above MPI_T's codes and at most
// MPI_ERR_LASTCODE.
constexpr int first_failure = 2048;
constexpr int class_span = 64;
constexpr int last_standard_code = 16383;
static_assert(standard_classes <= class_span);
static_assert(first_failure + remembered_failures * class_span - 1 == last_standard_code);

/// Guards the recorded failures and the user's codes. Callers of the functions in this namespace must hold it.
constinit std::mutex registry_mutex;

struct FailureSlot {
  int code;  ///< Zero if the slot has never been used.
  FailureText text;
};
std::array<FailureSlot, remembered_failures> failures;
int next_slot = 0;

struct UserCode {
  ErrorCode error_class;
  std::optional<std::string> text;
};

/// The classes and codes that the user has added. The one instance is created on first use and never destroyed, because
/// the error procedures may be called before MPI_Init, after MPI_Finalize and from exit handlers.
struct UserCodes {
  std::map<ErrorCode, UserCode> by_code;
};

std::map<ErrorCode, UserCode>& added() { return base::singleton<UserCodes>().by_code; }

int number(ErrorCode code) { return static_cast<int>(code); }

bool is_tool_class(ErrorCode code) {
  return number(code) >= first_tool_class && number(code) < first_tool_class + std::ssize(tool_class_texts);
}

bool is_fault_class(ErrorCode code) {
  return number(code) >= first_fault_class && number(code) < first_fault_class + std::ssize(fault_class_texts);
}

/// Replaces the description in a class's text with the message of the latest failure of that class, if one is
/// remembered.
std::string with_latest_failure(ErrorCode error_class, const std::string& text) {
  for (int age = 1; age <= remembered_failures; ++age) {
    const FailureSlot& failure = failures[(next_slot + remembered_failures - age) % remembered_failures];
    const bool has_own_code = failure.code >= first_failure && failure.code <= last_standard_code;
    if (has_own_code ? failure.code % class_span == number(error_class)
                     : is_fault_class(error_class) && failure.code == number(error_class)) {
      return base::format("{}, most recently in {}", text.substr(0, text.find(':')), failure.text.characters.data());
    }
  }
  return text;
}

const FailureSlot* slot_of(ErrorCode code) {
  if (number(code) < first_failure || number(code) > last_standard_code) return nullptr;
  const FailureSlot& failure = failures[(number(code) - first_failure) / class_span];
  return failure.code != 0 && number(code) % class_span < standard_classes ? &failure : nullptr;
}

std::optional<ErrorCode> find_class(ErrorCode code) {
  if (number(code) >= 0 && number(code) < standard_classes) return code;
  if (slot_of(code)) return ErrorCode{number(code) % class_span};
  if (number(code) == last_standard_code || is_tool_class(code) || is_fault_class(code)) return code;
  const auto found = added().find(code);
  if (found == added().end()) return std::nullopt;
  return found->second.error_class;
}

ErrorCode class_of(ErrorCode code) {
  const auto found = find_class(code);
  if (!found) fail(ErrorClass::arg, "errorcode is {}, which is not an error code", number(code));
  return *found;
}

UserCode& added_by_user(ErrorCode code, const char* name) {
  const auto found = added().find(code);
  if (found == added().end()) {
    fail(ErrorClass::arg, "{} is {}, which is not a class or code that the program has added", name, number(code));
  }
  return found->second;
}

void remove_added(ErrorCode code, const char* name) {
  if (added().at(code).text) {
    fail(ErrorClass::arg, "{} is {}, which still has a string. Call MPI_Remove_error_string first", name, number(code));
  }
  added().erase(code);
}

ErrorCode unused_code() {
  return ErrorCode{(added().empty() ? last_standard_code : number(added().rbegin()->first)) + 1};
}

}  // namespace

RecordedFailure record_failure(ErrorClass error_class, const char* place, const char* sentence) noexcept {
  const std::lock_guard lock(registry_mutex);
  const int slot = std::exchange(next_slot, (next_slot + 1) % remembered_failures);
  const int class_number = static_cast<int>(error_class);
  FailureSlot& failure = failures[slot];
  failure.code = class_number < standard_classes ? first_failure + slot * class_span + class_number : class_number;
  std::snprintf(failure.text.characters.data(), failure.text.characters.size(), "%s: %s", place, sentence);
  return {ErrorCode{failure.code}, failure.text};
}

bool is_error_code(ErrorCode code) {
  const std::lock_guard lock(registry_mutex);
  return find_class(code).has_value();
}

ErrorClass class_or_other(ErrorCode code) {
  const std::lock_guard lock(registry_mutex);
  const int found = number(find_class(code).value_or(ErrorCode{}));
  return found == 0 ? ErrorClass::other : static_cast<ErrorClass>(found);
}

ErrorClass as_failure(ErrorCode code) {
  return is_error_code(code) && number(code) > last_standard_code ? static_cast<ErrorClass>(code)
                                                                  : class_or_other(code);
}

ErrorCode error_class(ErrorCode code) {
  const std::lock_guard lock(registry_mutex);
  return class_of(code);
}

std::string error_string(ErrorCode code) {
  const std::lock_guard lock(registry_mutex);
  const ErrorCode its_class = class_of(code);
  if (number(code) > last_standard_code) return added().at(code).text.value_or("");
  if (number(its_class) == last_standard_code) return "MPI_ERR_LASTCODE: the highest of the library's error codes";
  if (is_tool_class(code)) return tool_class_texts[number(code) - first_tool_class];
  if (is_fault_class(code)) return with_latest_failure(code, fault_class_texts[number(code) - first_fault_class]);
  const FailureSlot* failure = slot_of(code);
  return failure && failure->code == number(code) ? failure->text.characters.data() : class_texts[number(its_class)];
}

std::string error_string_with_latest(ErrorCode code) {
  std::string text = error_string(code);
  const std::lock_guard lock(registry_mutex);
  return is_fault_class(code) ? text : with_latest_failure(code, text);
}

ErrorCode add_error_class() {
  const std::lock_guard lock(registry_mutex);
  const ErrorCode code = unused_code();
  added()[code].error_class = code;
  return code;
}

ErrorCode add_error_code(ErrorCode error_class) {
  const std::lock_guard lock(registry_mutex);
  if (number(error_class) == 0 || find_class(error_class) != error_class) {
    fail(ErrorClass::arg, "errorclass is {}, which is not an error class", number(error_class));
  }
  const ErrorCode code = unused_code();
  added()[code].error_class = error_class;
  return code;
}

void add_error_string(ErrorCode code, std::string_view text) {
  const std::lock_guard lock(registry_mutex);
  added_by_user(code, "errorcode").text = text;
}

void remove_error_class(ErrorCode error_class) {
  const std::lock_guard lock(registry_mutex);
  if (added_by_user(error_class, "errorclass").error_class != error_class) {
    fail(ErrorClass::arg, "errorclass is {}, which is a code. Call MPI_Remove_error_code", number(error_class));
  }
  for (const auto& [code, entry] : added()) {
    if (code != error_class && entry.error_class == error_class) {
      fail(ErrorClass::arg, "errorclass is {}, which still has the code {}. Remove that first", number(error_class),
           number(code));
    }
  }
  remove_added(error_class, "errorclass");
}

void remove_error_code(ErrorCode code) {
  const std::lock_guard lock(registry_mutex);
  if (added_by_user(code, "errorcode").error_class == code) {
    fail(ErrorClass::arg, "errorcode is {}, which is a class. Call MPI_Remove_error_class", number(code));
  }
  remove_added(code, "errorcode");
}

void remove_error_string(ErrorCode code) {
  const std::lock_guard lock(registry_mutex);
  std::optional<std::string>& text = added_by_user(code, "errorcode").text;
  if (!text) fail(ErrorClass::arg, "errorcode is {}, which has no string", number(code));
  text.reset();
}

ErrorCode highest_error_class() {
  const std::lock_guard lock(registry_mutex);
  ErrorCode highest{last_standard_code};
  for (const auto& [code, entry] : added()) highest = std::max(highest, entry.error_class);
  return highest;
}

}  // namespace starling::comm
