// Turns a rank's request into the description of a job of the same family.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/spawn_request.hpp"
#include "launcher/daemons/job_description.hpp"
#include "launcher/family/slots.hpp"

namespace starling::launcher {

/// The slot of each rank of a job, if it has one.
using HeldSlots = std::vector<std::optional<int>>;

/// A rank for which the request names no host takes a vacant slot, or else runs unbound on `asking_host`. The slots are
/// added to `held`, even if this then throws an Error because the request is bad.
JobDescription describe_spawned_job(const job::SpawnRequest& request, const std::string& asking_host,
                                    const JobDescription& first_job, Slots& slots, HeldSlots& held);

}  // namespace starling::launcher
