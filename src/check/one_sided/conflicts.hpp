// Reports conflicting one-sided accesses, and finds those of passive-target epochs when the origins meet in a barrier.
// origin_accesses.hpp has the reasoning.
#pragma once

#include <span>

#include "check/one_sided/window_state.hpp"
#include "coll/sequence/collective_request.hpp"

namespace starling::check {

/// `site` is the call in which the conflict was found.
void report_conflict(const rma::Window& window, int target, const Conflict& conflict, const CallSite& site);

/// The logs are of concurrent accesses to this rank, each from another origin.
void report_conflicts(const rma::Window& window, std::span<const AccessLog> logs, const CallSite& site);

/// The precheck of a blocking barrier among `group`. It covers each window whose ranks all belong to the group.
Ref<coll::Precheck> make_passive_target_check(const job::Group& group, const CallSite& site);

}  // namespace starling::check
