#include "bindings/raise.hpp"

#include <new>
#include <stdexcept>

#include "base/resource_limits.hpp"
#include "bindings/abi.hpp"
#include "comm/error_codes.hpp"
#include "comm/error_handler.hpp"
#include "comm/runtime.hpp"
#include "progress/engine.hpp"
#include "progress/faults.hpp"

namespace starling::bindings {
namespace {

/// A call that involves a process known to be dead fails without waiting, and so without making progress. A program may
/// repeat it until a revocation arrives, and the other ranks may need this one's answers meanwhile.
void serve_peers_after(ErrorClass failure) {
  const bool from_fault = failure == ErrorClass::proc_failed || failure == ErrorClass::proc_failed_pending ||
                          failure == ErrorClass::revoked || failure == ErrorClass::in_status;
  if (from_fault && progress::has_faults() && comm::running()) progress::poll();
}

}  // namespace

int raise_error(const char* procedure, const std::exception& exception, const base::Object* subject) {
  ErrorClass error_class = ErrorClass::intern;
  const char* sentence = exception.what();
  if (const auto* error = dynamic_cast<const base::Error*>(&exception)) {
    error_class = error->error_class();
  } else if (dynamic_cast<const std::bad_alloc*>(&exception) || dynamic_cast<const std::length_error*>(&exception)) {
    error_class = ErrorClass::no_mem;
    sentence = base::out_of_memory_message();
  }

  serve_peers_after(error_class);
  auto [code, reason] = comm::record_failure(error_class, procedure, sentence);
  if (const auto* failure = dynamic_cast<const Failure*>(&exception)) {
    subject = failure->subject();
    code = failure->code().value_or(code);
  }
  // The standard has calls return MPI_ERR_IN_STATUS itself, and programs compare the code with it.
  if (error_class == ErrorClass::in_status) code = comm::code_of(error_class);
  return Abi::encode(comm::call_error_handler(subject, code, reason));
}

}  // namespace starling::bindings
