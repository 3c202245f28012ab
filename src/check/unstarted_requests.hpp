// Detects a persistent request that is waited for, but never started.
//
// The standard allows a wait for an inactive request, and a loop may well wait before each start. So a request is
// reported only when it is freed without ever having been started, and only if some wait or test had nothing else to
// do.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "check/findings.hpp"
#include "request/request.hpp"

namespace starling::check {

struct UnstartedRequests {
  struct Calls {
    CallSite creation;
    std::optional<CallSite> wait{};
  };

  std::mutex mutex;
  std::map<const request::Request*, Calls> by_request;
};

void note_persistent_request(const request::Request& request, const CallSite& site);

/// The request has been started, or is being destroyed.
void forget_unstarted(const request::Request* request);

/// A wait or a test has been given this request, and no active one.
void note_idle_wait(const request::Request& request, const CallSite& site);

/// The program is about to free the request.
void check_was_started(const request::Request& request);

}  // namespace starling::check
