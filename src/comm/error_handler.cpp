#include "comm/error_handler.hpp"

#include <algorithm>
#include <array>

#include "base/setting.hpp"
#include "comm/communicator.hpp"
#include "comm/world.hpp"
#include "job/protocol.hpp"

namespace starling::comm {
namespace {

constexpr base::Handle fatal_handle = 321;
constexpr base::Handle abort_handle = 322;
constexpr base::Handle return_handle = 323;

const base::TextSetting initial_handler_setting{
    job::error_handler_variable,
    {"mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
     [](std::string_view name) { return std::ranges::count(job::error_handler_names, name) > 0; },
     job::error_handler_names.front()},
    "The error handler to begin with. `mpiexec -initial-errhandler` sets it."};

class PredefinedHandler final : public ErrorHandler {
 public:
  explicit PredefinedHandler(base::Handle handle) : ErrorHandler(base::Kind::internal, handle) {}

  ErrorCode respond(const base::Object*, ErrorCode code, std::string_view reason) const override {
    if (handle() == return_handle) return code;
    // The exit code is the error class. A class that the user added becomes MPI_ERR_OTHER, because it could be a
    // multiple of 256, which the shell would see as success.
    const ErrorClass its_class = class_or_other(code);
    job::abort_with_stack(static_cast<int>(its_class <= ErrorClass::abi ? its_class : ErrorClass::other), reason);
  }
};

}  // namespace

ErrorHandler& ErrorHandler::fatal() { return *find_predefined(fatal_handle); }

ErrorHandler& ErrorHandler::returning() { return *find_predefined(return_handle); }

ErrorHandler* ErrorHandler::find_predefined(std::uint64_t handle) {
  static auto& handlers = *new std::array<PredefinedHandler, 3>{
      PredefinedHandler(fatal_handle), PredefinedHandler(abort_handle), PredefinedHandler(return_handle)};
  return handle - fatal_handle < handlers.size() ? &handlers[handle - fatal_handle] : nullptr;
}

ErrorHandler& ErrorHandler::initial() {
  // This runs while an error is being handled, so a bad setting must not raise another. Initialisation rejects it.
  const auto& names = job::error_handler_names;
  const auto found = std::ranges::find(names, initial_handler_setting.take());
  return found == names.end() ? fatal() : *find_predefined(fatal_handle + (found - names.begin()));
}

const ErrorHandler& ErrorHandler::checked_for(base::Kind kind) const {
  if (subject_kind_ != base::Kind::internal && subject_kind_ != kind) {
    fail(ErrorClass::errhandler, "errhandler was made for another kind of object");
  }
  return *this;
}

void ErrorSubject::set_error_handler(const ErrorHandler& handler) {
  const base::Lock lock(mutex_);
  handler_ = handler.checked_for(kind_);
  was_set_ = true;
}

ErrorCode call_error_handler(const base::Object* subject, ErrorCode code, std::string_view reason) {
  if (subject && subject->kind() == base::Kind::error_handler) {
    return Ref<const ErrorHandler>(static_cast<const ErrorHandler*>(subject))->respond(nullptr, code, reason);
  }
  if (subject ? !running() : !world_running()) return ErrorHandler::initial().respond(nullptr, code, reason);
  // Before MPI 4.0, an error with no associated object went to MPI_COMM_WORLD's handler, and older programs set only
  // that one.
  if (!subject) subject = self().error_handler_was_set() ? &self() : &world();
  const Ref<const base::Object> keep(subject);  // The user's handler may free the object.
  return dynamic_cast<const ErrorSubject&>(*subject).error_handler()->respond(subject, code, reason);
}

void raise_for_user(const base::Object& subject, ErrorCode code) {
  call_error_handler(&subject, code,
                     base::format("the program raised error code {}{}", static_cast<int>(code),
                                  is_error_code(code) ? ": " + error_string(code) : ""));
}

}  // namespace starling::comm
