#include "tool/profiled_call.hpp"

#include <algorithm>

#include "tool/profile.hpp"

namespace starling::tool::profile {

CallTimer::CallTimer(const char* procedure, const void* /*return_address*/, bool nested) : nested_(nested) {
  site_ = number_of(procedure);
  timed_ = recording();
  if (timed_) started_ = base::Clock::now();
}

CallTimer::~CallTimer() {
  if (timed_) count_call(site_, base::Clock::now() - started_, nested_);
}

void Operation::restart() {
  started = base::Clock::now();
  record_start();
}

void Operation::record_start() const {
  if (receives && !reads) return;
  count_bytes(site, read.size > 0 || (reads && receives) ? read : written, communicates);
}

void Operation::complete(const request::Status& status) const {
  if (receives && !reads) count_bytes(site, {status.size, std::min(status.size, written.on_device)}, false);
}

}  // namespace starling::tool::profile
