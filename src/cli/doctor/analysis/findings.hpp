// What is wrong with a cluster, and what to change.
#pragma once

#include <string>
#include <vector>

#include "cli/doctor/analysis/facts.hpp"

namespace starling::cli::doctor {

/// A fault would stop a job or slow it greatly. A warning is of something that may be intended.
enum class Severity : std::uint8_t { fault, warning };

struct Finding {
  Severity severity;
  std::string check;    ///< A fixed name for the rule, for programs to match. docs/doctor.md lists them.
  std::string subject;  ///< A host list, or a link such as "n1 - n2".
  std::string problem;
  std::string advice;
};

std::vector<Finding> judge_hosts(const std::vector<HostFacts>& hosts);
std::vector<Finding> judge_links(const Survey& survey);

/// Both of those, with the faults first.
std::vector<Finding> judge(const Survey& survey);

}  // namespace starling::cli::doctor
