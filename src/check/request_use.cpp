#include "check/request_use.hpp"

#include <algorithm>

#include "check/checked_call.hpp"
#include "check/sessions.hpp"
#include "check/unstarted_requests.hpp"

namespace starling::check {
namespace {

/// Null unless the request belongs to a communicator or a window.
const job::Group* group_of(const request::Request& request) {
  const base::Object* owner = request.owner();
  if (!owner) return nullptr;
  if (owner->kind() == base::Kind::window) return &static_cast<const rma::Window*>(owner)->comm().group();
  if (owner->kind() != base::Kind::communicator) return nullptr;
  return &static_cast<const pt2pt::PointToPointComm*>(owner)->group();
}

}  // namespace

void check_request_use(std::span<const request::Request* const> requests, RequestUse use) {
  CheckedCall& call = CheckedCall::current();
  const bool is_idle = std::ranges::none_of(requests, &request::Request::active);
  const job::Group* first_group = nullptr;
  for (const request::Request* request : requests) {
    if (base::concurrent() && request->active()) call.exclusive_use().claim_request(*request, call.site());
    if (is_idle && use == RequestUse::completes_all) note_idle_wait(*request, call.site());
    if (is_idle && use == RequestUse::frees) check_was_started(*request);
    if (const job::Group* group = group_of(*request)) {
      if (!first_group) first_group = group;
      check_same_session(*first_group, *group);
    }
  }
}

}  // namespace starling::check
