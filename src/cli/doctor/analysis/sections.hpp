// The sections of the doctor's output. Each is safe to print whatever the hosts have sent, and has a bounded number of
// lines however many hosts there are.
#pragma once

#include <string>
#include <vector>

#include "cli/doctor/analysis/facts.hpp"
#include "cli/doctor/analysis/findings.hpp"

namespace starling::cli::doctor {

std::string hosts_section(const std::vector<HostFacts>& hosts);
std::string links_section(const Survey& survey);
std::string findings_section(const std::vector<Finding>& findings);

}  // namespace starling::cli::doctor
