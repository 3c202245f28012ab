// The generic resources (GRES), such as GPUs, that a job step must ask for in order to have all of its job's.
//
// Before Slurm 23.11 a step that asks for none inherits the job's request. That is right for a number on each node, but
// a number for each task, or for the whole job, leaves a step of one task on each node with fewer GPUs than the job
// has.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace starling::launcher {

/// The key is a node's name, and the value suits srun's --gres.
using GresByNode = std::map<std::string, std::string>;

/// Asks scontrol. The result is empty if Slurm is new enough to need no request, or if scontrol does not answer.
GresByNode gres_to_request(std::string_view job_id);

/// Parses the output of `scontrol --details show job`, which may describe other jobs too.
GresByNode parse_job_gres(std::string_view text, std::string_view job_id);

}  // namespace starling::launcher
