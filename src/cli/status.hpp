// `starling status`: what each of the user's jobs on this host is doing.
#pragma once

#include <optional>
#include <string>

namespace starling::cli {

/// Of the job whose mpiexec has this process id, or of all. An Error if there is no such job.
std::string status_of_jobs(std::optional<int> only);

}  // namespace starling::cli
