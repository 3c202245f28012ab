// `starling status`: what each of the user's jobs on this host is doing.
#pragma once

#include <optional>
#include <string>

namespace starling::cli {

/// Returns the status of the job that process `only` serves, or else of every job. Throws an Error if
/// `only` names no job.
std::string status_of_jobs(std::optional<int> only);

}  // namespace starling::cli
