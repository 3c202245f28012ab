#include "check/unstarted_requests.hpp"

#include "base/text.hpp"
#include "check/state.hpp"

namespace starling::check {

void note_persistent_request(const request::Request& request, const CallSite& site) {
  auto& unstarted = CheckerState::get().unstarted;
  const std::lock_guard lock(unstarted.mutex);
  unstarted.by_request[&request] = {site};
}

void forget_unstarted(const request::Request* request) {
  auto& unstarted = CheckerState::get().unstarted;
  const std::lock_guard lock(unstarted.mutex);
  unstarted.by_request.erase(request);
}

void note_idle_wait(const request::Request& request, const CallSite& site) {
  auto& unstarted = CheckerState::get().unstarted;
  const std::lock_guard lock(unstarted.mutex);
  const auto found = unstarted.by_request.find(&request);
  if (found != unstarted.by_request.end() && !found->second.wait) found->second.wait = site;
}

void check_was_started(const request::Request& request) {
  auto& unstarted = CheckerState::get().unstarted;
  const std::lock_guard lock(unstarted.mutex);
  const auto found = unstarted.by_request.find(&request);
  if (found == unstarted.by_request.end()) return;
  const UnstartedRequests::Calls& calls = found->second;
  if (!calls.wait) return;
  report(FindingKind::never_started, *calls.wait, [&] {
    return base::format("the request of {} was never started, so this call did nothing. Call MPI_Start first",
                        describe(calls.creation));
  });
}

}  // namespace starling::check
