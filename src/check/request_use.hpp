// The checks of the requests that a call waits for, tests or frees.
#pragma once

#include <cstdint>
#include <span>

#include "request/request.hpp"

namespace starling::check {

enum class RequestUse : std::uint8_t { completes_all, completes_any, frees };

/// For the current call.
void check_request_use(std::span<const request::Request* const> requests, RequestUse use);

}  // namespace starling::check
