#include "tool/profiled_call.hpp"

#include "tool/recorder.hpp"

namespace starling::tool::profile {

CallTimer::CallTimer(const char* procedure, const void* return_address, bool nested) : nested_(nested) {
  Recorder* recorder = Recorder::current;
  if (!recorder) return;
  site_ = recorder->number_of(base::call_site_of(procedure, return_address));
  started_ = base::Clock::now();
  timed_ = recorder->running();
  if (timed_) recorder->enter(site_, recording::host_time(started_), nested_);
}

CallTimer::~CallTimer() {
  if (timed_) Recorder::current.load()->leave(site_, recording::host_time(started_), nested_);
}

void Operation::record_start() const {
  if (site != SiteNumber::none) Recorder::current.load()->start(*this);
}

void Operation::restart() {
  if (site == SiteNumber::none) return;
  started = base::Clock::now();
  record_start();
}

void Operation::complete(const request::Status& status) const {
  if (site != SiteNumber::none) Recorder::current.load()->complete(*this, status);
}

}  // namespace starling::tool::profile
