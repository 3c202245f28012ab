#include "request/request.hpp"

namespace starling::request {

void Request::start_persistent() {
  if (!persistent_) fail(ErrorClass::request, "the request is not persistent, so it cannot be started");
  if (active()) fail(ErrorClass::request, "the request is still active. Complete it with a wait or a test first");
  if (callback_) callback_->on_start();
  state_.store(State::pending, std::memory_order_relaxed);
  try {
    start();
  } catch (...) {
    state_.store(State::inactive, std::memory_order_relaxed);
    throw;
  }
  progress::retry_refused_frames();
}

void Request::cancel() {
  fail(ErrorClass::request, "only an ordinary send or receive, or a generalized request, can be cancelled");
}

Outcome Request::wait_for_outcome() {
  for (wait_unless_interrupted(); !complete(); wait_unless_interrupted()) fail_if_interrupted();
  return std::move(outcome_);
}

}  // namespace starling::request
