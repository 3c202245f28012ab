#include "cli/doctor/analysis/findings.hpp"

#include <array>

namespace starling::cli::doctor {

std::vector<Finding> judge(const Survey& survey) {
  const std::array parts{judge_hosts(survey.hosts), judge_links(survey)};
  std::vector<Finding> findings;
  for (const Severity severity : {Severity::fault, Severity::warning}) {
    for (const std::vector<Finding>& part : parts) {
      for (const Finding& finding : part) {
        if (finding.severity == severity) findings.push_back(finding);
      }
    }
  }
  return findings;
}

}  // namespace starling::cli::doctor
