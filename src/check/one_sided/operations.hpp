// The checks of a put, a get or an accumulate at its origin.
#pragma once

#include <memory>

#include "check/buffer_use.hpp"
#include "rma/operations.hpp"

namespace starling::check {

/// Called when the current call has issued an access. `operation` is null unless the call has one, and `pending` is
/// what rma/operations.hpp has returned.
///
/// This waits for any data that the access fetches, so that a later change to the result buffer must be the program's.
void check_access(rma::Window& window, const rma::Target& target, const std::shared_ptr<BufferUse>& buffers,
                  const datatype::Operation* operation, const request::Request* pending);

/// The access has a request, so the program may learn at any time that it has fetched its data.
void complete_with_request(rma::Window& window, int target, const BufferUse& buffers);

}  // namespace starling::check
