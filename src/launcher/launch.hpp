// The launch loop, which runs a job from start to end. It passes the messages of the daemon tree to the failure
// tracker, the deadlock detector and the output streams, and acts on what they decide.
//
// However a job ends, it goes through the same stages until its last process has gone: a grace period in which ranks
// may finish by themselves, then SIGTERM, then SIGKILL.
#pragma once

#include "launcher/daemons/job_description.hpp"
#include "launcher/diagnosis/failure_tracker.hpp"
#include "launcher/family/relatives.hpp"

namespace starling::launcher {

/// Returns when nothing of the job is left and its output is written. It takes over the process's signals permanently.
/// `relatives` is given only for a job that the first mpiexec of a family has spawned.
FailureTracker::Outcome launch(JobDescription description, const job::InheritedState& inherited_state,
                               Relatives* relatives = nullptr);

}  // namespace starling::launcher
