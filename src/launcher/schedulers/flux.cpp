#include "launcher/schedulers/flux.hpp"

#include <unistd.h>

#include "job/environment.hpp"
#include "launcher/options/text_file.hpp"
#include "launcher/stdio/helper_command.hpp"

namespace starling::launcher {
namespace {

std::string ask_flux(std::vector<std::string> words) try {
  return output_of(std::move(words));
} catch (const base::Error& error) {
  throw UnreadableAllocation("Flux", error.what());
}

}  // namespace

Allocation read_flux_allocation() {
  // A task of `flux run` is told of the instance that runs it, whose other resources are not the task's.
  if (!job::text_in("FLUX_JOB_ID").empty()) {
    if (job::number_in("FLUX_JOB_NNODES").value_or(1) == 1) return {};
    throw UnreadableAllocation("Flux", "this is a task of a job, and not a script of flux batch or flux alloc");
  }
  // The system's own instance has the whole cluster.
  if (trimmed(ask_flux({"flux", "getattr", "security.owner"})) != std::to_string(::getuid())) {
    throw UnreadableAllocation("Flux", "the instance that FLUX_URI names belongs to another user");
  }
  const std::string resources = ask_flux({"flux", "resource", "R", "--states=up"});
  try {
    return parse_flux_resources(resources);
  } catch (const base::Error& error) {
    throw UnreadableAllocation("Flux", base::format("flux resource R: {}", error.what()));
  }
}

}  // namespace starling::launcher
